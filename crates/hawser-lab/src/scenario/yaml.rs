//! Reads YAML as JSON, and remembers the line of every value.

use std::collections::HashMap;

use hawser_core::JsonObject;
use regex_lite::{Captures, Regex};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value;

/// Aliases can multiply a small file into a huge value, and so can a long key, which is part of
/// the path of everything under it.
const MOST_BYTES: usize = 64 << 20;
/// What a value takes besides its text.
const VALUE_BYTES: usize = 100;
const DEEPEST: usize = 32;

/// Something wrong with a scenario, and its line.
pub(super) type Fault = (usize, String);

/// Lines by path, written as the argument check writes them: `steps[0].call`.
#[derive(Default)]
pub(super) struct Lines(HashMap<String, usize>);

impl Lines {
    pub(super) fn insert(&mut self, path: String, line: usize) {
        self.0.insert(path, line);
    }

    /// The line of `path`, or of the nearest thing around it that is in the file.
    pub(super) fn of(&self, mut path: &str) -> usize {
        loop {
            match (self.0.get(path), path.rfind(['.', '['])) {
                (Some(line), _) => return *line,
                (None, Some(end)) => path = &path[..end],
                (None, None) => return 1,
            }
        }
    }
}

pub(super) fn read(text: &str) -> Result<(Value, Lines), Fault> {
    let parsed = parse(text).or_else(|fault| match join_escaped_halves(text) {
        Some(joined) => parse(&joined),
        None => Err(fault),
    });
    parsed.map_err(|fault| misplaced_no_break_space(text).unwrap_or(fault))
}

/// `text` with YAML's one escape for each character that JSON escapes in two halves, as it does an
/// emoji. `None` if there is no such character.
fn join_escaped_halves(text: &str) -> Option<String> {
    // An escaped backslash is matched too, so that it is not taken for the start of an escape.
    let escapes = Regex::new(r"\\\\|\\u[dD][89abAB]\w\w\\u\w{4}").ok()?;
    let joined = escapes.replace_all(text, |found: &Captures<'_>| {
        match serde_json::from_str::<char>(&format!("\"{}\"", &found[0])) {
            Ok(whole) if whole != '\\' => format!("\\U{:08x}", u32::from(whole)),
            _ => found[0].to_owned(),
        }
    });
    (joined != text).then(|| joined.into_owned())
}

/// The first no-break space in a line's indentation or after a colon or a dash. A page that is
/// copied brings them, and YAML takes them for letters, so the error is about something else.
pub(super) fn misplaced_no_break_space(text: &str) -> Option<Fault> {
    let is_misplaced = |line: &str| {
        line.trim_start_matches(' ').starts_with('\u{a0}')
            || line.contains(":\u{a0}")
            || line.contains("-\u{a0}")
    };
    let line = text.lines().position(is_misplaced)? + 1;
    Some((line, "this line has a no-break space (U+00A0) where YAML needs a plain one".into()))
}

fn parse(text: &str) -> Result<(Value, Lines), Fault> {
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { parser, lines: Lines::default(), anchors: HashMap::new(), spent: 0 };
    let mut document = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok((document.unwrap_or_default(), reader.lines)),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, line) => match reader.value(event, line, "", 0)? {
                Value::Null => {}
                value if document.is_none() => document = Some(value),
                _ => return Err((line, "a file holds one scenario, and this is a second".into())),
            },
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines: Lines,
    /// Each anchored value, and the bytes that it took.
    anchors: HashMap<usize, (Value, usize)>,
    /// How many bytes have been taken.
    spent: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Fault> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err((error.marker().line(), format!("not YAML: {}", error.info()))),
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    /// Counts memory that is about to be taken.
    fn spend(&mut self, bytes: usize, line: usize) -> Result<(), Fault> {
        self.spent += bytes;
        if self.spent > MOST_BYTES {
            let most = MOST_BYTES >> 20;
            let cause =
                format!("the scenario is too large: written out, it takes more than {most} MiB");
            return Err((line, cause));
        }
        Ok(())
    }

    fn value(
        &mut self,
        event: Event<'a>,
        line: usize,
        path: &str,
        depth: usize,
    ) -> Result<Value, Fault> {
        if depth > DEEPEST {
            return Err((line, "the scenario is too deeply nested".into()));
        }
        let before = self.spent;
        let text_bytes = if let Event::Scalar(text, ..) = &event { text.len() } else { 0 };
        self.spend(VALUE_BYTES + path.len() + text_bytes, line)?;
        self.lines.0.entry(path.to_owned()).or_insert(line);
        let (value, anchor) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain(&text), anchor),
            Event::Scalar(text, _, anchor, _) => (text.into(), anchor),
            Event::SequenceStart(anchor, _) => (self.sequence(path, depth)?.into(), anchor),
            Event::MappingStart(anchor, _) => (self.mapping(path, depth)?.into(), anchor),
            Event::Alias(anchor) => {
                self.spend(self.anchors.get(&anchor).map_or(0, |(_, size)| *size), line)?;
                let inside = || (line, "an alias is inside its own anchor".into());
                (self.anchors.get(&anchor).ok_or_else(inside)?.0.clone(), 0)
            }
            _ => return Err((line, "a value is missing".into())),
        };
        if anchor != 0 {
            let size = self.spent - before;
            self.spend(size, line)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn sequence(&mut self, path: &str, depth: usize) -> Result<Vec<Value>, Fault> {
        let mut items = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if event == Event::SequenceEnd {
                return Ok(items);
            }
            items.push(self.value(event, line, &format!("{path}[{}]", items.len()), depth + 1)?);
        }
    }

    fn mapping(&mut self, path: &str, depth: usize) -> Result<JsonObject, Fault> {
        let (mut fields, mut merged) = (JsonObject::new(), JsonObject::new());
        loop {
            let (key, line) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, ..), line) => (key.into_owned(), line),
                (_, line) => return Err((line, "a key must be text".into())),
            };
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            let (event, _) = self.next()?;
            match self.value(event, line, &path, depth + 1)? {
                Value::Object(defaults) if key == "<<" => merged.extend(defaults),
                _ if fields.contains_key(&key) => {
                    return Err((line, format!("'{key}' is given twice")));
                }
                value => drop(fields.insert(key, value)),
            }
        }
        merged.extend(fields);
        Ok(merged)
    }
}

/// A number only where nothing is lost, so a hash of digits, or `007`, stays text. The argument
/// check converts text wherever a number is wanted.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => {
            let number = text.parse::<serde_json::Number>().ok();
            number
                .filter(|number| number.to_string() == text)
                .map_or_else(|| text.into(), Value::Number)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_may_escape_an_emoji_in_halves() {
        let json = r#"{"name": "\ud83d\udca5 \\ud83d",
            "amount": 10.000}"#;
        let (value, lines) = read(json).unwrap();
        assert_eq!(value, serde_json::json!({"name": "💥 \\ud83d", "amount": "10.000"}));
        assert_eq!(lines.of("amount"), 2);
    }

    #[test]
    fn json_may_be_laid_out_in_any_way() {
        for json in ["{\n\t\"a\":\t[\n\t\t1\n\t]\n}", "{\"a\"\r\n:[1]}", "\t{\"a\":[1]}\t\n"] {
            assert_eq!(read(json).unwrap().0, serde_json::json!({"a": [1]}), "{json:?}");
        }
    }

    #[test]
    fn a_pasted_no_break_space_is_named_with_its_line() {
        let (line, cause) = read("name: a\nseed:\u{a0}7\nnodes: [alice]\n").err().unwrap();
        assert!(line == 2 && cause.contains("no-break space"), "{line}: {cause}");
    }
}
