//! Serves stand-ins for both Hashlock APIs on loopback. It prints their addresses as one line of
//! JSON, and runs until its input ends.

use std::io;

use hawser_testkit::hashlock::Fake;

fn main() -> io::Result<()> {
    let fake = Fake::start()?;
    let variables = serde_json::json!({
        "HASHLOCK_ENDPOINT": fake.graphql_url(),
        "HASHLOCK_V1_URL": fake.v1_url(),
    });
    println!("{variables}");
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
