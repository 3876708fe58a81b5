use std::time::Duration;

use futures_util::future::join_all;
use hawser_core::ToolError;
use hawser_core::journal::{
    Approval, Decision, Durability, Filter, Hold, Journal, Outcome, Record, Scope,
};
use jiff::Timestamp;
use serde_json::json;

use super::{Place, within};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn scope() -> Scope {
    Scope::new("shop", ["here"])
}

fn record(id: &str, second: i64) -> Record {
    let stored = json!({
        "id": id, "at": at(second), "caller": "ann", "service": "shop", "place": "here",
        "tool": "buy", "arguments": {"z": 0.1, "a": u64::MAX}, "fingerprint": "f",
        "outcome": "done", "owner": "", "memo": null,
    });
    serde_json::from_value(stored).unwrap()
}

async fn save(journal: &Journal, records: Vec<Record>) {
    within(journal, move |tx| records.iter().try_for_each(|record| tx.save_record(record))).await;
}

async fn ids(journal: &Journal, filter: Filter) -> String {
    journal.log(filter).await.unwrap().into_iter().map(|record| record.id).collect()
}

pub(super) async fn every_filter_selects_its_records(place: Place) {
    let (journal, all) = (place.server(), Filter::default);
    let hold = |is_released| Some(Hold { deal: None, amounts: [].into(), is_released });
    let records = vec![
        Record { caller: "bo".into(), hold: hold(false), ..record("c", 3) },
        Record { scope: Scope::new("bank", ["there"]), hold: hold(true), ..record("a", 1) },
        Record { tool: "sell".into(), request_id: Some("r".into()), ..record("b", 2) },
        Record { fingerprint: "g".into(), outcome: Outcome::Failed, ..record("d", 4) },
    ];
    save(&journal, records).await;
    for (filter, expected) in [
        (all(), "dcba"),
        (Filter { id: Some("b".into()), ..all() }, "b"),
        (Filter { caller: Some("bo".into()), ..all() }, "c"),
        (Filter { service: Some("bank".into()), ..all() }, "a"),
        (Filter { place: Some("there".into()), ..all() }, "a"),
        (Filter { tool: Some("sell".into()), ..all() }, "b"),
        (Filter { request_id: Some("r".into()), ..all() }, "b"),
        (Filter { fingerprint: Some("g".into()), ..all() }, "d"),
        (Filter { outcomes: vec![Outcome::Failed, Outcome::Unknown], ..all() }, "d"),
        (Filter { since: Some(at(3)), ..all() }, "dc"),
        (Filter { until: Some(at(2)), ..all() }, "ba"),
        (Filter { other_than_place: Some("there".into()), ..all() }, "dcb"),
        (Filter { may_mention: "SELL 'ann%".into(), ..all() }, "b"),
        (Filter { only_held: true, ..all() }, "c"),
        (Filter { limit: Some(3), ..all() }, "dcb"),
        (Filter::within("ann", &scope()), "db"),
    ] {
        assert_eq!(ids(&journal, filter.clone()).await, expected, "{filter:?}");
    }
    assert_eq!(journal.tools().await.unwrap(), ["buy", "sell"]);

    let replaced = Record { outcome: Outcome::Unknown, hold: hold(false), ..record("a", 9) };
    save(&journal, vec![replaced]).await;
    within(&journal, |tx| tx.remove_record("b")).await;
    assert_eq!(ids(&place.server(), all()).await, "adc");
    let changed = Filter { outcomes: vec![Outcome::Unknown], only_held: true, ..all() };
    assert_eq!(ids(&journal, changed).await, "a");
}

pub(super) async fn any_text_is_kept_whole_and_apart(place: Place) {
    let texts =
        ["", "a\0b", r"a\0b", r"a\\0b", "A", "a", "a ", "'); --", "$1 ? %", "é", "e\u{301}"];
    let (writer, reader) = (place.server(), place.server());
    let with = |index: usize, text: &str| Record {
        caller: text.into(),
        request_id: Some(text.into()),
        memo: json!(text),
        ..record(&index.to_string(), 1)
    };
    for (index, text) in texts.into_iter().enumerate() {
        save(&writer, vec![with(index, text)]).await;
        within(&writer, move |tx| tx.save_note("ann", &scope(), text, &json!([text]))).await;
    }
    for (index, text) in texts.into_iter().enumerate() {
        let filter = Filter { request_id: Some(text.into()), ..Filter::default() };
        assert_eq!(reader.log(filter).await.unwrap(), [with(index, text)]);
        let notes = within(&reader, move |tx| {
            let elsewhere = tx.note("ann", &Scope::new("shop", ["there"]), text)?;
            Ok([tx.note("ann", &scope(), text)?, tx.note("bo", &scope(), text)?, elsewhere])
        });
        assert_eq!(notes.await, [Some(json!([text])), None, None]);
    }
}

pub(super) async fn approvals_keep_their_tickets_until_they_expire(place: Place) {
    let approval = |id: &str, expiry| Approval {
        id: id.into(),
        caller: "ann".into(),
        scope: scope(),
        tool: "buy".into(),
        arguments: Default::default(),
        is_rehearsal: false,
        limit_problem: None,
        summary: "Buy.".into(),
        hold: None,
        limit_shares: Vec::new(),
        fingerprint: "f".into(),
        decision: Decision::Waiting,
        expires_at: at(expiry),
        ticket: format!("ticket of {id}"),
    };
    let [asker, judge] = [(); 2].map(|()| place.server().with_clock(|| at(10)));
    for (id, expiry) in [("late", 30), ("expired", 10), ("soon", 20)] {
        within(&asker, move |tx| tx.save_approval(&approval(id, expiry))).await;
    }
    let waiting = judge.waiting_approvals().await.unwrap();
    assert_eq!(waiting, [approval("soon", 20), approval("late", 30)]);
    judge.decide("soon", true).await.unwrap();
    let approved = Approval { decision: Decision::Approved, ..approval("soon", 20) };
    assert_eq!(asker.approval("soon").await.unwrap(), approved);
}

pub(super) async fn a_failed_or_panicking_transaction_leaves_nothing(place: Place) {
    let journal = place.server();
    for panics in [false, true] {
        let outcome = journal.transact(Durability::Crash, move |tx| {
            tx.save_record(&record("a", 1))?;
            assert!(!panics, "midway");
            Err::<(), _>(ToolError::validation("no"))
        });
        outcome.await.unwrap_err();
        assert_eq!(ids(&place.server(), Filter::default()).await, "");
        assert_eq!(ids(&journal, Filter::default()).await, "");
    }
}

pub(super) async fn transactions_of_many_servers_take_turns(place: Place) {
    let count = async |journal: Journal| {
        let mut seen = Vec::new();
        for _ in 0..10 {
            let next = journal.transact(Durability::Crash, |tx| {
                let last = tx.note("ann", &scope(), "count")?.and_then(|note| note.as_u64());
                std::thread::sleep(Duration::from_millis(1));
                let next = last.unwrap_or(0) + 1;
                tx.save_note("ann", &scope(), "count", &json!(next)).map(|()| next)
            });
            seen.push(next.await.unwrap());
        }
        seen
    };
    let mut seen = join_all((0..4).map(|_| count(place.server()))).await.concat();
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(1..=40));
}

pub(super) async fn only_a_dead_servers_writes_become_unknown(place: Place) {
    let (dying, living) = (place.server(), place.server());
    for (journal, id, second, outcome) in [
        (&dying, "a", 1, Outcome::Sending),
        (&dying, "b", 2, Outcome::Checking),
        (&living, "c", 3, Outcome::Sending),
    ] {
        let owner = within(journal, |tx| Ok(tx.owner().to_owned())).await;
        save(journal, vec![Record { owner, outcome, ..record(id, second) }]).await;
    }
    assert_eq!(living.unknown_outcomes().await.unwrap(), []);
    drop(dying);
    // A database learns of a closed connection a moment later.
    for _ in 0..3000 {
        if ids(&living, Filter::default()).await == "ca" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let log = living.log(Filter::default()).await.unwrap();
    let outcomes: Vec<_> = log.iter().map(|record| record.outcome).collect();
    assert_eq!(outcomes, [Outcome::Sending, Outcome::Unknown]);
}
