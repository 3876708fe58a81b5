//! Serves a stand-in for Huly on loopback. It prints the variables that log Ada in as one line of
//! JSON, and runs until its input ends.

use std::io;

use hawser_testkit::huly::{ADA, FakeHuly};

fn main() -> io::Result<()> {
    let fake = FakeHuly::start()?;
    println!(
        "{}",
        serde_json::json!({"HULY_URL": fake.url(), "HULY_TOKEN": fake.token(ADA, None)})
    );
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
