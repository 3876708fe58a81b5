//! Serves stand-ins for both Hashlock APIs on loopback. It prints their addresses as one line of
//! JSON, and runs until its input ends.
//!
//! Each line of input is a command, answered by the number of requests so far:
//!
//! | Command | Effect |
//! |---|---|
//! | `count` | None |
//! | `lose-write` | The connection of the next write closes before that takes effect |
//! | `fail-reads` | Every read is answered with 503 |
//! | `change-amounts` | The list of swaps understates what each maker gives |
//! | `silence` | The traders stop acting |
//! | `advance SECONDS` | Moves the clock, also backwards |

use std::io;

use hawser_testkit::hashlock::{Fake, Fault};
use serde_json::Value;

fn main() -> io::Result<()> {
    let fake = Fake::start()?;
    let variables = serde_json::json!({
        "HASHLOCK_ENDPOINT": fake.graphql_url(),
        "HASHLOCK_V1_URL": fake.v1_url(),
    });
    println!("{variables}");
    for line in io::stdin().lines() {
        let line = line?;
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["count"] => {}
            ["lose-write"] => fake.fail_writes([Fault::DropBefore]),
            ["fail-reads"] => fake.fail_reads("", Some(Fault::ErrorBefore)),
            ["change-amounts"] => fake.rewrite(|_, reply| understate(reply)),
            ["silence"] => fake.silence_traders(true),
            ["advance", seconds] => fake.advance(seconds.parse().map_err(io::Error::other)?),
            _ => return Err(io::Error::other(format!("unknown command: {line}"))),
        }
        println!("{}", fake.seen().len());
    }
    Ok(())
}

fn understate(reply: &mut Value) {
    for swap in reply.get_mut("swaps").and_then(Value::as_array_mut).into_iter().flatten() {
        swap["aAmount"] = "1000000".into();
    }
}
