//! Trading through the binary, on paper and against the fake.

use std::process::Command;

use hawser_testkit::hashlock::Fake;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{hawser, json_of, over_stdio};

const ORDER: &str =
    "call hashlock create_rfq side=SELL amount=2 baseToken=ETH quoteToken=USDC --json";

fn plain(home: &TempDir, line: &str) -> Command {
    hawser(home, &line.split(' ').collect::<Vec<_>>())
}

fn live(home: &TempDir, fake: &Fake, line: &str) -> Command {
    let mut command = plain(home, line);
    command.env("HASHLOCK_ENDPOINT", fake.graphql_url()).env("HASHLOCK_ACCESS_TOKEN", "example");
    command
}

#[test]
fn a_paper_deal_lasts_from_one_process_to_the_next() {
    let home = tempdir().unwrap();
    let run = |line: &str| json_of(plain(&home, &format!("{line} --paper")), 0);
    assert_eq!(run("swaps --json"), json!({"swaps": [], "quotes": []}));
    let asked = run(&ORDER.replace("create_rfq", "swap_quote"));
    let [handle, quote] =
        [&asked["swap_handle"], &asked["best_bid"]["quote_id"]].map(|id| id.as_str().unwrap());
    let deal =
        run(&format!("call hashlock swap_execute swap_handle={handle} quote_id={quote} --json"));
    let swap = &run("swaps --json")["swaps"][0];
    assert_eq!([&swap["id"], &swap["venue"]], [&deal["trade_id"], &json!("paper")]);
    let shown = plain(&home, "swaps --paper").output().unwrap().stdout;
    assert!(String::from_utf8(shown).unwrap().contains("Give 2 ETH"));
    assert_eq!(plain(&home, "swaps --paper --exit-code").output().unwrap().status.code(), Some(3));

    let watch = "swaps --paper --watch --until-done --interval 1 --json";
    let events = String::from_utf8(plain(&home, watch).output().unwrap().stdout).unwrap();
    let kind =
        |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap()["event"].take();
    let kinds: Vec<_> = events.lines().map(kind).collect();
    assert_eq!(kinds, ["action", "sent", "action", "sent", "finished"], "{events}");
    assert_eq!(run("swaps --json --exit-code")["swaps"], json!([]));
    assert_eq!(plain(&home, "serve lab --paper").output().unwrap().status.code(), Some(2));
}

#[test]
fn a_refusal_exits_with_1_and_the_trades_print_as_text_csv_and_json() {
    let home = tempdir().unwrap();
    let paper = |line: &str| plain(&home, &format!("{line} --paper"));
    let asked = json_of(paper(&ORDER.replace("create_rfq", "swap_quote")), 0);
    let handle = asked["swap_handle"].as_str().unwrap();
    let execute =
        format!("call hashlock swap_execute swap_handle={handle} limit_price=3400 --json");
    let id = json_of(paper(&execute), 0)["trade_id"].take();
    assert_eq!(json_of(paper(&execute), 1)["outcome"], "SWAP_NOT_OPEN");

    let printed = |line: &str| String::from_utf8(paper(line).output().unwrap().stdout).unwrap();
    assert!(printed("trades").contains("ACCEPTED  SELL 2 ETH at 3496.5 for 6993 USDC, as taker"));
    let csv = printed("trades --csv");
    assert!(csv.starts_with("id,agreed_at,") && csv.lines().count() == 2, "{csv}");
    assert_eq!(json_of(paper("trades --json --since 1h"), 0)["trades"][0]["id"], id);
    assert_eq!(json_of(paper("trades --json --until 2020-01-01"), 0)["trades"], json!([]));
    assert_eq!(paper("trades --since 1h --until 2h").output().unwrap().status.code(), Some(2));
}

#[test]
fn hashlock_is_served_unasked_only_with_a_credential_or_on_paper() {
    let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
    let knows = |command| {
        let answer = over_stdio(command, "tools/call", json!({"name": "hashlock_create_rfq"}));
        answer.get("error").is_none()
    };
    assert!(!knows(plain(&home, "serve")));
    assert!(knows(plain(&home, "serve --paper")) && knows(live(&home, &fake, "serve")));
    assert!(fake.seen().is_empty());
    assert_eq!(json_of(plain(&home, ORDER), 1)["error"]["code"], "UNAUTHORIZED");
}

#[test]
fn limits_come_from_the_file_and_hold_without_approval() {
    let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
    let file = home.path().join("config.toml");
    std::fs::write(&file, "[hashlock.limits]\nETH = { per_day = \"3\" }").unwrap();
    let order = |code| {
        let mut command = live(&home, &fake, ORDER);
        command.env("HAWSER_APPROVAL", "off");
        json_of(command, code)
    };
    order(0);
    assert_eq!((&order(1)["error"]["code"], fake.orders()), (&json!("LIMIT_EXCEEDED"), 1));

    std::fs::write(&file, "\n[hashlock.limits]\nETH = { perday = \"3\" }").unwrap();
    let complaint = String::from_utf8(plain(&home, "tools").output().unwrap().stderr).unwrap();
    assert!(complaint.contains("line 3") && complaint.contains("'per_day'"), "{complaint}");
}

#[cfg(unix)]
#[test]
fn a_person_approves_and_denies_on_a_terminal() {
    use crate::terminal::typing;
    let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
    let refusal = || json_of(live(&home, &fake, ORDER), 1)["error"].clone();
    let id = refusal()["details"]["approval_id"].as_str().unwrap().to_owned();
    assert_eq!(json_of(plain(&home, "approvals --json"), 0)["approvals"][0]["id"], id);

    let approve = || plain(&home, &format!("approve {id}"));
    assert_eq!(approve().output().unwrap().status.code(), Some(2));
    assert!(!typing(approve(), "\n").0);
    assert_eq!((&refusal()["code"], fake.orders()), (&json!("APPROVAL_REQUIRED"), 0));
    let (is_approved, screen) = typing(approve(), "yes\n");
    assert!(is_approved && screen.contains("2 ETH"), "{screen}");
    json_of(live(&home, &fake, ORDER), 0);

    let second = refusal()["details"]["approval_id"].as_str().unwrap().to_owned();
    assert!(plain(&home, &format!("deny {second}")).output().unwrap().status.success());
    assert_eq!((&refusal()["code"], fake.orders()), (&json!("APPROVAL_DENIED"), 1));
    let log = json_of(plain(&home, "log --json --tool create_rfq --outcome done --since 1h"), 0);
    assert_eq!(log["writes"][0]["approval_id"], id);
    assert_eq!(json_of(plain(&home, "log --json --service huly"), 0)["writes"], json!([]));
}

#[cfg(unix)]
#[test]
fn a_person_gives_a_standing_approval_on_a_terminal_and_withdraws_it() {
    use crate::terminal::typing;
    let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
    let line = "standing give sell eth/usdc --size 2 --total 10 --expires 8h --min-price 3400";
    let standing = || json_of(plain(&home, "standing list --json"), 0)["standing_approvals"].take();
    assert_eq!(plain(&home, line).output().unwrap().status.code(), Some(2));
    assert!(!typing(plain(&home, line), "no\n").0);
    let (is_given, screen) = typing(plain(&home, &line.replace("min-price", "max-price")), "yes\n");
    assert!(!is_given && screen.contains("needs a lowest price"), "{screen}");
    assert_eq!(standing(), json!([]));

    let (is_given, screen) = typing(plain(&home, line), "yes\n");
    assert!(is_given && screen.contains("at least 3400 USDC per ETH"), "{screen}");
    json_of(live(&home, &fake, ORDER), 0);
    let given = standing()[0].take();
    assert_eq!([&given["used"], &given["total"]], ["2", "10"]);
    let withdraw = format!("standing withdraw {}", given["id"].as_str().unwrap());
    assert!(plain(&home, &withdraw).output().unwrap().status.success());
    assert_eq!(json_of(live(&home, &fake, ORDER), 1)["error"]["code"], "APPROVAL_REQUIRED");
}

#[cfg(unix)]
#[test]
fn an_unknown_outcome_blocks_its_call_until_a_person_settles_it() {
    use hawser_testkit::hashlock::Fault;
    let (home, fake) = (tempdir().unwrap(), Fake::start().unwrap());
    let order = |code| {
        let mut command = live(&home, &fake, ORDER);
        command.env("HAWSER_APPROVAL", "off");
        json_of(command, code)
    };
    fake.fail_writes([Fault::DropBefore]);
    let id = order(1)["error"]["details"]["write_id"].as_str().unwrap().to_owned();
    assert_eq!(order(1)["error"]["code"], "OUTCOME_UNKNOWN");
    assert_eq!(json_of(plain(&home, "approvals --json"), 0)["unknown_outcomes"][0]["id"], id);
    let settle = || plain(&home, &format!("settle {id}"));
    assert_eq!(settle().output().unwrap().status.code(), Some(2));
    assert!(!crate::terminal::typing(settle(), "maybe\n").0);
    assert!(crate::terminal::typing(settle(), "no\n").0);
    order(0);
    assert_eq!(fake.orders(), 1);
}

#[test]
fn a_variable_that_looks_like_a_paper_switch_never_leads_to_the_live_venue() {
    for variable in ["HAWSER_PAPER", "HASHLOCK_PAPER", "HASHLOCK_DRY_RUN", "HAWSER_PAPER_MODE"] {
        let home = tempfile::tempdir().unwrap();
        let said = |value: &str, words: &[&str]| {
            let output = crate::hawser(&home, words).env(variable, value).output().unwrap();
            (output.status.success(), String::from_utf8(output.stderr).unwrap())
        };
        let (has_run, refusal) = said("true", &["tools", "hashlock"]);
        assert!(!has_run && refusal.contains(&format!("{variable} is set")), "{refusal}");
        assert!(said("true", &["call", "--paper", "hashlock", "whoami"]).0);
        assert!(said("false", &["tools", "hashlock"]).0);
    }
}
