//! Reads YAML as JSON, and remembers the line of every value.

use std::collections::HashMap;

use hawser_core::JsonObject;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value;

/// Aliases can multiply a small file into a huge value.
const MOST_VALUES: usize = 500_000;
const DEEPEST: usize = 32;
const NOT_YAML: &str = "not YAML";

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
    // JSON is YAML, except that other programs escape an emoji in it as two halves.
    parse(text).or_else(|fault| match serde_json::from_str(text) {
        Ok(value) if fault.1.starts_with(NOT_YAML) => Ok((value, Lines::default())),
        _ => Err(misplaced_no_break_space(text).unwrap_or(fault)),
    })
}

/// The first no-break space in a line's indentation or after a colon or a dash. A page that is
/// copied brings them, and YAML takes them for letters, so its own error comes lines later.
fn misplaced_no_break_space(text: &str) -> Option<Fault> {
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
    let mut reader = Reader { parser, lines: Lines::default(), anchors: HashMap::new(), values: 0 };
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
    /// Each anchored value, and how many values it holds.
    anchors: HashMap<usize, (Value, usize)>,
    values: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Fault> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                Err((error.marker().line(), format!("{NOT_YAML}: {}", error.info())))
            }
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    fn value(
        &mut self,
        event: Event<'a>,
        line: usize,
        path: &str,
        depth: usize,
    ) -> Result<Value, Fault> {
        if depth > DEEPEST || self.values > MOST_VALUES {
            return Err((line, "the scenario is too large or too deeply nested".into()));
        }
        self.lines.0.entry(path.to_owned()).or_insert(line);
        let before = self.values;
        let (value, anchor) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain(&text), anchor),
            Event::Scalar(text, _, anchor, _) => (text.into(), anchor),
            Event::SequenceStart(anchor, _) => (self.sequence(path, depth)?.into(), anchor),
            Event::MappingStart(anchor, _) => (self.mapping(path, depth)?.into(), anchor),
            Event::Alias(anchor) => {
                let (value, size) = self
                    .anchors
                    .get(&anchor)
                    .ok_or((line, "an alias is inside its own anchor".into()))?;
                self.values += size;
                (value.clone(), 0)
            }
            _ => return Err((line, "a value is missing".into())),
        };
        self.values += 1;
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.values - before));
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
        let (value, _) = read(r#"{"name": "\ud83d\udca5"}"#).unwrap();
        assert_eq!(value["name"], "💥");
    }

    #[test]
    fn a_pasted_no_break_space_is_named_with_its_line() {
        let (line, cause) = read("name: a\nseed:\u{a0}7\nnodes: [alice]\n").err().unwrap();
        assert!(line == 2 && cause.contains("no-break space"), "{line}: {cause}");
    }
}
