use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::config::Config;
use crate::fixture::DESCRIPTORS;

fn parse(line: &str) -> Command {
    CommandLine::parse_from(["hawser"].into_iter().chain(line.split(' '))).command
}

/// Stdout, stderr and exit code, with Ctrl-C pressed after 150 seconds.
async fn hawser(line: &str) -> (String, String, u8) {
    let config = Config::default();
    let ctrl_c = tokio::time::sleep(Duration::from_secs(150));
    let outcome = match parse(line) {
        Command::Call(call) => call.run_until(DESCRIPTORS, &config, ctrl_c).await,
        Command::Tools(tools) => tools.run(DESCRIPTORS, &config),
        _ => served(line, &config).map(|names| names.join(" ")),
    };
    let (stdout, stderr, code) =
        outcome.map_or_else(|f| f.output(), |text| (text, String::new(), 0));
    let plain = |text: &str| anstream::adapter::strip_str(text).to_string();
    (plain(&stdout), plain(&stderr), code)
}

async fn json_of(line: &str, expected_code: u8) -> Value {
    let (stdout, stderr, code) = hawser(line).await;
    assert_eq!((stderr.as_str(), code), ("", expected_code));
    serde_json::from_str(&stdout).unwrap()
}

fn served(line: &str, config: &Config) -> Result<Vec<String>, Failure> {
    let Command::Serve(serve) = parse(line) else { panic!("{line}") };
    Ok(serve
        .tool_listing(DESCRIPTORS, config)?
        .catalogue()
        .entries()
        .map(|entry| entry.name.clone())
        .collect())
}

#[test]
fn names_are_bare_only_when_exactly_one_service_is_named() {
    let names = |line| served(line, &Config::default()).unwrap();
    assert_eq!(names("serve spare"), ["echo"]);
    assert_eq!(names("serve spare spare"), ["echo"]);
    assert_eq!(names("serve --read-only"), ["toy_echo", "toy_slow_read"]);
    assert_eq!(
        names("serve spare toy --toolsets quick"),
        ["toy_echo", "toy_blow_up", "spare_echo"]
    );
}

#[test]
fn flags_beat_the_file() {
    let mut config = Config::default();
    config.serve.read_only = true;
    config.serve.toolsets = vec!["slow".into()];
    assert_eq!(served("serve toy", &config).unwrap(), ["slow_read"]);
    assert_eq!(served("serve toy --toolsets quick,slow", &config).unwrap(), ["echo", "slow_read"]);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_name_is_wrong_usage_and_names_the_nearest() {
    for (line, nearest) in [
        ("serve toys", "toy"),
        ("serve --toolsets quik", "quick"),
        ("call spar echo", "spare"),
        ("call toy ecko --json", "echo"),
        ("tools toy ecko", "echo"),
    ] {
        let (stdout, stderr, code) = hawser(line).await;
        assert_eq!((stdout.as_str(), code), ("", 2), "{line}");
        assert!(stderr.contains(&format!("Did you mean '{nearest}'?")), "{stderr}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_prints_its_result_for_a_person_or_a_program() {
    assert_eq!(hawser("call toy echo text=007").await, ("said: 007\n".into(), String::new(), 0));
    assert_eq!(json_of("call toy slow_write --json steps=2", 0).await, json!({"counted": 2}));
}

#[tokio::test(start_paused = true)]
async fn a_tool_error_exits_with_1() {
    let (stdout, stderr, code) = hawser("call toy echo \u{1b}c=1").await;
    assert_eq!((stdout.as_str(), code), ("", 1));
    assert!(stderr.contains(r"'\u001bc' is not known") && stderr.contains("VALIDATION_ERROR"));
    assert_eq!(json_of("call toy blow_up --json", 1).await["error"]["code"], "INTERNAL");
}

#[tokio::test(start_paused = true)]
async fn ctrl_c_cancels_and_prints_the_tools_own_answer() {
    let answer = json_of("call toy slow_write steps=9 --json", 1).await;
    assert_eq!(answer["error"]["message"], "Stopped at 3.");
}

#[tokio::test(start_paused = true)]
async fn the_json_listing_adds_service_toolset_and_effect() {
    assert_eq!(json_of("tools --json", 0).await["tools"][4]["name"], "spare_echo");
    let listing = json_of("tools toy blow_up --json", 0).await;
    let [tool] = listing["tools"].as_array().unwrap().as_slice() else { panic!("{listing}") };
    let keys: Vec<_> = tool.as_object().unwrap().keys().collect();
    assert_eq!(keys[..4], ["name", "description", "inputSchema", "annotations"]);
    assert_eq!(
        [&tool["service"], &tool["toolset"], &tool["effect"]],
        ["toy", "quick", "destructive"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_json_listing_gives_the_schema_of_a_typed_result() {
    let listing = json_of("tools toy echo --json", 0).await;
    let said = &listing["tools"][0]["outputSchema"]["properties"]["said"];
    assert_eq!(said, &json!({"description": "What was said.", "type": ["string", "null"]}));
}

#[tokio::test(start_paused = true)]
async fn tools_are_grouped_by_toolset_and_each_has_a_page() {
    let overview = "toy: quick
  echo        read         Serves a test.
  blow_up     destructive  Serves a test.

toy: slow
  slow_read   read         Serves a test.
  slow_write  write        Serves a test.
";
    assert_eq!(hawser("tools toy").await.0, overview);
    let page = "slow_write  write, in toolset slow

Serves a test. Nothing more.

Arguments
  steps  integer, required, at least 0
      How many minutes to take.
";
    assert_eq!(hawser("tools toy slow_write").await.0, page);
}

#[cfg(all(feature = "hashlock", feature = "huly", feature = "lab", feature = "polar"))]
#[test]
fn the_releases_copy_of_the_variables_is_current() {
    let copy: Value = include_str!("../../../../xtask/variables.json").parse().unwrap();
    let declared: Value = variables_json(services::ALL).parse().unwrap();
    assert_eq!(copy, declared, "Run `cargo xtask dist --refresh`.");
}
