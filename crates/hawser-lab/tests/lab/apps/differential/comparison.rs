//! Compares two runs of the script, field by field.

use std::collections::{BTreeMap, BTreeSet};

use super::runner::Answer;
use super::*;

/// Each value that is no list or object, or is an empty one, by its path.
fn leaves(value: &Value, path: &str, found: &mut BTreeMap<String, Value>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => {
            // Wallets shuffle a transaction's outputs. Other lists lack this field, and stay as they are.
            let mut items: Vec<_> = items.iter().collect();
            items.sort_by_key(|item| item["is_our_address"].as_bool());
            items.into_iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        _ => Vec::new(),
    };
    if children.is_empty() {
        found.insert(path.to_owned(), value.clone());
    }
    children.iter().for_each(|(name, child)| leaves(child, &format!("{path}/{name}"), found));
}

/// A value with each key, hash and txid in it reduced to its length.
fn without_hashes(value: &Value) -> String {
    let text = value.to_string();
    let runs =
        text.as_bytes().chunk_by(|one, other| one.is_ascii_hexdigit() == other.is_ascii_hexdigit());
    let runs = runs.map(|run| match run {
        [first, ..] if first.is_ascii_hexdigit() && run.len() >= 40 => {
            format!("<{} hex>", run.len())
        }
        _ => String::from_utf8_lossy(run).into_owned(),
    });
    runs.collect()
}

/// What can be compared of a value that varies between runs: its type, and whether it is set.
fn form(value: &Value) -> String {
    let form = match value {
        Value::Number(_) => "a number",
        Value::String(text) if text.is_empty() || text == "0" => text,
        Value::String(text) if text.parse::<i128>().is_ok() => "a number as text",
        Value::String(_) => "text",
        other => return other.to_string(),
    };
    form.to_owned()
}

/// The words after `command` on the lines that start with it.
fn listed<'a>(lines: impl Iterator<Item = &'a str>, command: &str) -> BTreeSet<&'a str> {
    lines
        .filter_map(|line| line.trim().strip_prefix(command))
        .flat_map(str::split_whitespace)
        .collect()
}

/// Which of `names` is on this path.
fn named<'a>(names: &BTreeSet<&'a str>, path: &str) -> Option<&'a str> {
    path.rsplit('/').find_map(|segment| names.get(segment).copied())
}

/// Each difference that the script does not list, and each that it lists and that did not occur.
pub(super) fn faults(script: &str, lnd: &[Answer], built_in: &[Answer]) -> Vec<String> {
    let varying = listed(script.lines(), "always varies ");
    let always = listed(script.lines(), "always differs ");
    let mut unseen_anywhere = always.clone();
    let mut faults = Vec::new();
    for (theirs, ours) in lnd.iter().zip(built_in) {
        let mut lines = script.lines().skip(theirs.line - 1);
        let step = format!("line {}: {:.90}", theirs.line, lines.next().unwrap());
        let notes = lines.take_while(|line| line.starts_with(' '));
        let varying = &varying | &listed(notes.clone(), "varies ");
        let ignored =
            &listed(script.lines(), "always ignores ") | &listed(notes.clone(), "ignores ");
        let expected = listed(notes, "differs ");
        let mut unseen = expected.clone();

        let [theirs, ours] = [theirs, ours].map(|answer| {
            let mut found = BTreeMap::new();
            leaves(&answer.value, "", &mut found);
            found.retain(|path, _| named(&ignored, path).is_none());
            found
        });
        let mut unlisted = Vec::new();
        for path in theirs.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
            let reduce = if named(&varying, path).is_some() { form } else { without_hashes };
            let [left, right] =
                [&theirs, &ours].map(|side| side.get(path).map_or("missing".into(), reduce));
            match (left == right, named(&expected, path), named(&always, path)) {
                (true, ..) => {}
                (_, Some(name), _) => drop(unseen.remove(name)),
                (_, _, Some(name)) => drop(unseen_anywhere.remove(name)),
                _ => unlisted.push(format!("    {path}: {left:.200} | {right:.200}")),
            }
        }
        unlisted.extend(unseen.iter().map(|name| format!("    {name} no longer differs")));
        if !unlisted.is_empty() {
            faults.push(format!("{step}\n{}", unlisted.join("\n")));
        }
    }
    faults.extend(unseen_anywhere.iter().map(|name| format!("{name} no longer differs anywhere")));
    faults
}

#[test]
fn only_listed_differences_pass_and_each_must_occur() {
    let script = "always varies time\nGET /one\n  differs fee\nGET /two\n  differs fee";
    let run = |fee: u8, time: &str, state: &str| {
        let answer =
            |line, fee| Answer { line, value: json!({"fee": fee, "time": time, "state": [state]}) };
        [answer(2, fee), answer(4, 1)]
    };
    let expected = [
        "line 2: GET /one\n    /state/0: \"OPEN\" | \"SETTLED\"",
        "line 4: GET /two\n    /state/0: \"OPEN\" | \"SETTLED\"\n    fee no longer differs",
    ];
    assert_eq!(faults(script, &run(1, "5", "OPEN"), &run(2, "6", "SETTLED")), expected);
    assert!(faults(script, &run(1, "5", "OPEN"), &run(2, "0", "OPEN"))[0].contains("/time"));
}
