//! The console's actions on the journal: approvals, unknown outcomes and the log.

use hawser_core::journal::{Durability, Journal, Record, Scope};
use hawser_testkit::hashlock::{Fake, Fault};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::console::Console;
use crate::{hawser, json_of};

impl Console {
    fn order(&self, fake: &Fake, approval: &str, code: i32) -> Value {
        let line =
            "call hashlock create_rfq side=SELL amount=2 baseToken=ETH quoteToken=USDC --json";
        let mut command = hawser(&self.home, &line.split(' ').collect::<Vec<_>>());
        command
            .env("HASHLOCK_ENDPOINT", fake.graphql_url())
            .env("HASHLOCK_ACCESS_TOKEN", "example");
        command.env("HAWSER_APPROVAL", approval);
        json_of(command, code)
    }
}

#[test]
fn a_deal_is_shown_with_its_share_of_the_limit_and_an_approval_can_be_withdrawn() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    let limits = "[hashlock.limits]\nETH = { per_day = '5' }";
    std::fs::write(console.home.path().join("config.toml"), limits).unwrap();
    let id = console.order(&fake, "outside", 1)["error"]["details"]["approval_id"].take();
    let deal = &console.ask("waiting", json!({}))["result"]["approvals"][0];
    assert_eq!(
        deal["limit_shares"],
        json!([{"token": "ETH", "used": "2", "limit": "5", "is_over": false}])
    );
    assert!(deal["id"] == id && deal.get("ticket").is_none(), "{deal}");
    for (approved, decision) in [(true, "approved"), (false, "denied")] {
        let decided = console.ask("decide", json!({"id": id, "approved": approved}));
        assert_eq!(decided["result"]["decision"], decision);
    }
    assert_eq!(console.order(&fake, "outside", 1)["error"]["code"], "APPROVAL_DENIED");
    assert_eq!(fake.orders(), 0);
}

#[test]
fn a_waiting_deals_share_follows_the_day_and_one_that_no_longer_fits_is_marked() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    let limit = |most: &str| {
        let limits = format!("[hashlock.limits]\nETH = {{ per_day = '{most}' }}");
        std::fs::write(console.home.path().join("config.toml"), limits).unwrap();
    };
    let shown = |words: &str, fits: bool| {
        let deal = console.ask("waiting", json!({}))["result"]["approvals"][0].take();
        assert_eq!([&deal["limit_use"], &deal["fits"]], [&json!([words]), &json!(fits)]);
        assert!(String::from_utf8(console.run("approvals").stdout).unwrap().contains(words));
    };
    limit("5");
    let id = console.order(&fake, "outside", 1)["error"]["details"]["approval_id"].take();
    shown("With it, 2 of the daily limit of 5 ETH is used.", true);
    console.order(&fake, "off", 0);
    shown("With it, 4 of the daily limit of 5 ETH is used.", true);
    console.order(&fake, "off", 0);
    shown("It no longer fits: it would make 6 ETH, over the daily limit of 5.", false);
    limit("6");
    console.order(&fake, "outside", 1);
    shown("With it, 6 of the daily limit of 6 ETH is used.", true);
    console.order(&fake, "off", 0);

    #[cfg(unix)]
    {
        let approve = hawser(&console.home, &["approve", id.as_str().unwrap()]);
        let (_, screen) = crate::terminal::typing(approve, "yes\n");
        let before = screen.split_once("Approve this deal?").unwrap().0;
        assert!(before.contains("it would make 8 ETH"), "{screen}");
    }
    assert_eq!(console.ask("decide", json!({"id": id, "approved": true}))["result"]["fits"], false);
    assert_eq!(console.order(&fake, "outside", 1)["error"]["code"], "LIMIT_EXCEEDED");
    assert_eq!(fake.orders(), 3);
}

#[test]
fn an_unknown_outcome_waits_until_it_is_settled_and_the_log_is_filtered() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    fake.fail_writes([Fault::DropBefore]);
    let id = console.order(&fake, "off", 1)["error"]["details"]["write_id"].take();
    let unknown = || console.ask("waiting", json!({}))["result"]["unknown_outcomes"].take();
    assert_eq!(unknown()[0]["id"], id);
    console.ask("settle", json!({"id": id, "happened": false}));
    assert_eq!(unknown(), json!([]));
    console.order(&fake, "off", 0);
    assert_eq!(console.ask("tools", json!({}))["result"]["tools"], json!(["create_rfq"]));
    for (filter, count, has_more) in [
        (json!({"limit": 9, "service": "hashlock", "tool": "create_rfq"}), 2, false),
        (json!({"limit": 9, "outcome": "failed"}), 1, false),
        (json!({"limit": 9, "service": "huly"}), 0, false),
        (json!({"limit": 1}), 1, true),
    ] {
        let page = &console.ask("log", filter)["result"];
        assert_eq!(
            (page["writes"].as_array().unwrap().len(), &page["has_more"]),
            (count, &json!(has_more))
        );
    }
}

#[test]
fn a_waiting_deal_is_also_shown_under_the_limits_that_the_file_has_now() {
    let (console, fake) = (Console::start(), Fake::start().unwrap());
    let by_file = |limit: &str| {
        let limits = format!("[hashlock.limits]\nETH = {{ {limit} }}");
        std::fs::write(console.home.path().join("config.toml"), limits).unwrap();
        console.ask("waiting", json!({}))["result"]["approvals"][0]["by_config_file"].take()
    };
    console.order(&fake, "outside", 1);
    for (limit, words, fits) in [
        ("per_day = '5'", "With it, 2 of the daily limit of 5 ETH is used.", true),
        ("per_trade = '1'", "2 ETH is over the per_trade limit of 1 ETH.", false),
    ] {
        let shown = by_file(limit);
        assert_eq!([&shown["limit_use"], &shown["fits"]], [&json!([words]), &json!(fits)]);
        assert!(String::from_utf8(console.run("approvals").stdout).unwrap().contains(words));
    }
    assert_eq!(console.order(&fake, "outside", 1)["error"]["code"], "LIMIT_EXCEEDED");
    assert_eq!(by_file("per_trade = '1'"), Value::Null, "the agent has met these limits");
    assert_eq!(by_file("per_trade = 'not a number'"), Value::Null);
}

/// Writes 2,500 rows, a second apart. Row 0 is the oldest, and every tenth is on paper.
async fn fill_journal(console: &Console) {
    let record = |number: i64| {
        let place = if number % 10 == 0 { "paper" } else { "v1" };
        let at = Timestamp::from_second(1_000_000 + number).unwrap();
        let title =
            if number == 3 { "Größe \"100%\" memo".to_owned() } else { format!("row {number}") };
        Record {
            id: number.to_string(),
            arguments: [("title".to_owned(), title.into())].into_iter().collect(),
            ..Record::new("local", Scope::new("hashlock", [place]), "create_rfq", at).unwrap()
        }
    };
    let journal = Journal::in_home(console.home.path());
    let save = journal.transact(Durability::Crash, move |tx| {
        (0..2500).try_for_each(|number| tx.save_record(&record(number)))
    });
    save.await.unwrap();
}

#[tokio::test]
async fn paging_a_filter_or_a_search_reaches_each_matching_write() {
    let console = Console::start();
    fill_journal(&console).await;
    let ids = |mut query: Value| {
        let mut ids = Vec::<u32>::new();
        query["limit"] = 700.into();
        loop {
            let mut page = console.ask("log", query.clone())["result"].take();
            let writes = page["writes"].as_array().unwrap();
            ids.extend(writes.iter().map(|it| it["id"].as_str().unwrap().parse::<u32>().unwrap()));
            if page["has_more"] == false {
                return ids;
            }
            query["until"] = page["older"].take();
        }
    };
    let newest_first = |keeps: fn(&u32) -> bool| Vec::from_iter((0..2500).rev().filter(keeps));
    assert_eq!(ids(json!({})), newest_first(|_| true));
    assert_eq!(ids(json!({"paper": true})), newest_first(|id| id % 10 == 0));
    assert_eq!(ids(json!({"paper": false})), newest_first(|id| id % 10 != 0));
    // `memo` is also a key of every stored row, so that search looks through them all.
    for search in ["GRÖßE", "\"100%\"", "title=grö  CREATE_RFQ", "memo"] {
        assert_eq!(ids(json!({"search": search})), [3], "{search}");
    }
    assert!(ids(json!({"search": "fingerprint"})).is_empty());
    let long = console.ask("log", json!({"search": "a".repeat(201), "limit": 1}));
    assert_eq!(long["error"]["code"], "VALIDATION_ERROR");
}
