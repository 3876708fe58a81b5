//! The compact listing over every service, and how well its search finds tools.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{hawser, over_stdio, stateless};

const EVERYTHING: [&str; 5] = ["serve", "lab", "hashlock", "huly", "--paper"];

#[test]
fn the_listing_and_the_instructions_stay_small() {
    let home = tempdir().unwrap();
    let listing = over_stdio(hawser(&home, &EVERYTHING), "tools/list", json!({}));
    assert_eq!(listing["result"]["tools"].as_array().unwrap().len(), 4);
    assert!(listing.to_string().len() < 4000);
    for listing in ["full", "compact"] {
        let mut server = hawser(&home, &EVERYTHING);
        server.args(["--listing", listing]);
        let answer = over_stdio(server, "server/discover", json!({}));
        assert!(answer["result"]["instructions"].as_str().unwrap().len() < 2000);
    }
}

#[test]
fn the_right_tool_is_in_the_first_three_for_95_in_100_requests() {
    assert!(percent_found(include_str!("requests.tsv")) >= 95);
}

#[test]
fn the_search_gets_no_worse_on_requests_that_it_was_not_tuned_on() {
    assert!(percent_found(include_str!("requests-unseen.tsv")) >= 50);
}

/// How often the right tool is among the first three. `--nocapture` shows the misses.
fn percent_found(requests: &str) -> usize {
    let lines = requests.lines().filter(|line| !line.starts_with('#'));
    let cases: Vec<_> = lines.map(|line| line.split_once('\t').unwrap()).collect();
    let (home, piped) = (tempdir().unwrap(), Stdio::piped);
    let mut server = hawser(&home, &EVERYTHING).stdin(piped()).stdout(piped()).spawn().unwrap();
    let mut requests = String::new();
    for (id, (query, _)) in cases.iter().enumerate() {
        let params = json!({"name": "find_tools", "arguments": {"query": query, "limit": 3}});
        let mut request = stateless("tools/call", params);
        request["id"] = id.into();
        requests += &format!("{request}\n");
    }
    server.stdin.take().unwrap().write_all(requests.as_bytes()).unwrap();

    let (mut first, mut among_three) = (0, 0);
    for line in String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap().lines() {
        let answer: Value = serde_json::from_str(line).unwrap();
        let (query, wanted) = cases[answer["id"].as_u64().unwrap() as usize];
        let found = answer["result"]["structuredContent"]["tools"].as_array().unwrap();
        let found: Vec<_> = found.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
        let rank = found.iter().position(|name| wanted.split(' ').any(|it| it == *name));
        first += usize::from(rank == Some(0));
        among_three += usize::from(rank.is_some());
        if rank.is_none() {
            println!("'{query}' wants {wanted}, and found {found:?}");
        }
    }
    println!("Of {}: {first} first, {among_three} among the first three.", cases.len());
    among_three * 100 / cases.len()
}
