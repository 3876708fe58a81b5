//! The journal's writes and approvals, and the limits in `config.toml` that count them.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use hawser_testkit::hashlock::Fake;
use serde_json::{Value, json};

use super::{assert_keeps, recorded, released_home};
use crate::client::{Home, with};

/// Where the release found the venue. An approval holds for that address only.
const VENUE: &str = "127.0.0.1:24637";

/// Passes connections to [`VENUE`] on to `fake`, until the tests end.
fn serve_at_recorded_address(fake: &Fake) {
    let target = fake.graphql_url().split('/').nth(2).unwrap().to_owned();
    // A run of these tests in another checkout may have the port for a while.
    let mut attempts = (0..600).map(|_| {
        TcpListener::bind(VENUE).inspect_err(|_| thread::sleep(Duration::from_millis(200)))
    });
    let listener = attempts.find_map(Result::ok).expect(VENUE);
    let pipe = |from: &TcpStream, to: &TcpStream| {
        let mut from = from.try_clone().unwrap();
        let mut to = to.try_clone().unwrap();
        thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write)));
    };
    thread::spawn(move || {
        for client in listener.incoming().map(Result::unwrap) {
            let server = TcpStream::connect(&target).unwrap();
            pipe(&client, &server);
            pipe(&server, &client);
        }
    });
}

fn trading_home() -> Home {
    released_home()
        .with("HASHLOCK_ENDPOINT", format!("http://{VENUE}/graphql"))
        .with("HASHLOCK_ACCESS_TOKEN", "example")
}

fn sell(eth: &str) -> Value {
    json!({"side": "SELL", "amount": eth, "baseToken": "ETH", "quoteToken": "USDC"})
}

#[test]
fn the_log_and_what_waits_for_a_person_are_listed() {
    let home = released_home();
    let recorded = recorded();
    assert_keeps(&home.json("log")["writes"], &recorded["writes"], "writes");
    let waiting = json!({
        "approvals": [{"id": recorded["waiting"]}],
        "unknown_outcomes": [{"id": recorded["unknownWrite"]}],
    });
    assert_keeps(&home.json("approvals"), &waiting, "approvals");
}

#[test]
fn replays_decisions_and_limits_still_hold() {
    let fake = Fake::start().unwrap();
    serve_at_recorded_address(&fake);
    let home = trading_home();
    let recorded = recorded();
    let mut venue = home.serve("hashlock");

    let repeat = with(&sell("2"), json!({"client_request_id": "order"}));
    assert_keeps(&venue.ok("create_rfq", repeat), &recorded["order"], "create_rfq");
    let waiting = venue.error("create_rfq", sell("0.5"));
    assert_eq!(waiting["details"]["approval_id"], recorded["waiting"]);
    assert_eq!(venue.error("create_rfq", sell("0.25"))["code"], "APPROVAL_DENIED");
    assert_eq!(venue.error("create_rfq", sell("0.1"))["code"], "OUTCOME_UNKNOWN");
    assert_eq!(fake.orders(), 0);

    assert_eq!(venue.error("create_rfq", sell("2.5"))["code"], "LIMIT_EXCEEDED");
    venue.ok("create_rfq", sell("1.5"));
    assert_eq!(fake.orders(), 1);

    // Of 2.55 ETH, the stored order takes 2 and the write of unknown outcome 0.1.
    let home = trading_home();
    let limits = "[hashlock.limits]\nETH = { per_day = '2.55' }";
    std::fs::write(home.path().join("config.toml"), limits).unwrap();
    let mut venue = home.serve("hashlock");
    assert_eq!(venue.error("create_rfq", sell("0.48"))["code"], "LIMIT_EXCEEDED");
    assert_eq!(venue.error("create_rfq", sell("0.44"))["code"], "APPROVAL_REQUIRED");
}
