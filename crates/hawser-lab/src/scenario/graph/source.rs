//! Reading JSON piece by piece, so that each node, channel and fault has its line.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use hawser_core::{ToolError, suggest};
use rust_decimal::Decimal;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Room for twice the public network with all its nodes' features.
const MOST_VALUES: usize = 10_000_000;
const BLOCK_BYTES: usize = 512;

/// Where something is in the file. The path tells it in a file that is one long line.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) line: usize,
    pub(super) path: String,
}

impl Place {
    /// The error for a file with this fault here.
    pub(super) fn refusal(&self, cause: impl Display) -> ToolError {
        refusal(self.line, format!("{}: {cause}", self.path))
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, {}", self.line, self.path)
    }
}

pub(super) fn refusal(line: usize, cause: impl Display) -> ToolError {
    let cause = format!("{:.600}", cause.to_string());
    let cause = cause.trim_end_matches('.');
    ToolError::validation(format!("The graph file is not valid:\nline {line}: {cause}."))
        .hint(
            "Correct that line, or save the file again as its program wrote it. Nothing was built.",
        )
        .detail("lines", vec![line])
}

/// The text of a graph file.
pub(super) struct Source<'a> {
    text: &'a str,
    /// The line at the start of each block of its bytes.
    block_lines: Vec<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let starts = text
            .as_bytes()
            .chunks(BLOCK_BYTES)
            .scan(1, |line, block| Some(std::mem::replace(line, *line + line_breaks(block))));
        Self { text, block_lines: starts.collect() }
    }

    pub(super) fn whole<T: Deserialize<'a>>(&self) -> Result<T, ToolError> {
        if hawser_http::has_more_values(self.text.as_bytes(), MOST_VALUES) {
            return Err(refusal(1, format!("it has more than {MOST_VALUES} keys and values")));
        }
        serde_json::from_str(self.text).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            let cause = match error.is_eof() {
                true => "the file ends in the middle of its JSON, so it is cut short".to_owned(),
                false if error.is_syntax() => {
                    let text = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
                    let rest = text.get(column.saturating_sub(1)..).unwrap_or_default();
                    let near = suggest::excerpt(rest.trim());
                    let problem = match rest.starts_with('\u{a0}') {
                        true => "a no-break space (U+00A0) is not a space here".to_owned(),
                        false => without_position(&error),
                    };
                    format!("not JSON at column {column}, near '{near}': {problem}")
                }
                false => without_position(&error),
            };
            refusal(line, cause)
        })
    }

    /// The place of `piece`, which must be a part of this text.
    pub(super) fn place(&self, piece: &RawValue, path: String) -> Place {
        let offset = piece.get().as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        let block = offset / BLOCK_BYTES;
        let before = self.text.as_bytes().get(block * BLOCK_BYTES..offset).unwrap_or_default();
        Place { line: self.block_lines.get(block).unwrap_or(&1) + line_breaks(before), path }
    }

    /// Reads the part of this text that is at `path`.
    pub(super) fn read<T: Deserialize<'a>>(
        &self,
        piece: &'a RawValue,
        path: String,
    ) -> Result<(Place, T), ToolError> {
        let place = self.place(piece, path);
        let mut json = serde_json::Deserializer::from_str(piece.get());
        match serde_path_to_error::deserialize(&mut json) {
            Ok(value) => Ok((place, value)),
            Err(error) => {
                let path = match error.path().iter().next() {
                    Some(_) => format!("{}.{}", place.path, error.path()),
                    None => place.path,
                };
                let line = place.line + error.inner().line().saturating_sub(1);
                Err(Place { line, path }.refusal(without_position(error.inner())))
            }
        }
    }

    /// Reads each item of the list at `path`.
    pub(super) fn items<T: Deserialize<'a>>(
        &self,
        list: &'a RawValue,
        path: &str,
    ) -> Result<impl Iterator<Item = Result<(Place, T), ToolError>>, ToolError> {
        let (_, items): (_, Vec<&RawValue>) = self.read(list, path.to_owned())?;
        let items = items.into_iter().enumerate();
        Ok(items.map(move |(index, item)| self.read(item, format!("{path}[{index}]"))))
    }
}

fn line_breaks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// The fields of an object that its reader does not know.
pub(super) type OtherFields = BTreeMap<String, IgnoredAny>;

/// A whole number. Protocol Buffers' JSON and Polar write large ones as text.
#[derive(Clone, Copy, Default)]
pub(super) struct Whole<T = u64>(pub(super) T);

impl<'de, T: TryFrom<i128>> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Box::<RawValue>::deserialize(deserializer)?;
        let written = written.get();
        let number = match written.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
            Some(text) => text.parse::<i128>().ok(),
            // `1.000` is a thousand to some. Programs write `1.0` or `1e3`.
            None if written.split_once('.').is_some_and(|(_, end)| end == "000") => None,
            None => {
                let exact = Decimal::from_str_exact(written);
                let exact = exact.or_else(|_| Decimal::from_scientific(written)).ok();
                exact.filter(Decimal::is_integer).and_then(|exact| exact.try_into().ok())
            }
        };
        let shown = || suggest::excerpt(written);
        let number = number.ok_or_else(|| {
            D::Error::custom(format!("{} is not a whole number in plain digits", shown()))
        })?;
        let fault = if number < 0 { "negative" } else { "too large" };
        T::try_from(number)
            .map(Self)
            .map_err(|_| D::Error::custom(format!("{} is {fault}", shown())))
    }
}

/// A node's public key, in lower case. It only tells nodes apart, so need not be a valid point.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key(pub(super) String);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.len() == 66 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        let shown = suggest::excerpt(&text);
        Err(D::Error::custom(format!("'{shown}' is not a public key of 66 hex digits")))
    }
}

#[cfg(test)]
mod tests {
    use super::Whole;

    #[test]
    fn a_number_is_read_unless_it_may_have_a_thousands_separator() {
        let read = |json| serde_json::from_str::<Whole>(json).ok().map(|whole| whole.0);
        for json in ["2000", "\"2000\"", "2000.0", "2e3", "2.0E+3"] {
            assert_eq!(read(json), Some(2000), "{json}");
        }
        for json in ["2.000", "500.000", "\"2.000\"", "2.5", "-1", "null", "[2]"] {
            assert_eq!(read(json), None, "{json}");
        }
    }
}
