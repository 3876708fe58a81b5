//! Reads the plain values out of a stored Yjs document (update format 1).
//!
//! Inline comments need no more than that: no merging, no order and no tree. The `yrs` crate, which
//! has all of those, would add eight crates to the build.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

/// The deepest nesting of a value, which keeps recursion shallow.
const MAX_DEPTH: usize = 32;

// The flags in the first byte of an item. Its other five bits are the kind of its content.
const HAS_LEFT: u8 = 0x80;
const HAS_RIGHT: u8 = 0x40;
const HAS_KEY: u8 = 0x20;

/// The values in the document's maps, arrays and attributes that are neither deleted nor
/// overwritten. `None` if the bytes are no such document.
pub(crate) fn live_values(update: &[u8]) -> Option<Vec<Value>> {
    let mut reader = Reader(update);
    // Each value has an id: the client that wrote it, and that client's clock.
    let mut values = Vec::new();
    for _ in 0..reader.number()? {
        let (items, client, mut clock) = (reader.number()?, reader.number()?, reader.number()?);
        for _ in 0..items {
            let (length, own) = reader.item()?;
            let end = clock.checked_add(length)?;
            values.extend((clock..end).zip(own).map(|(clock, value)| (client, clock, value)));
            clock = end;
        }
    }
    // The ranges of a client are in order and do not overlap.
    let mut deleted: HashMap<u64, Vec<Range<u64>>> = HashMap::new();
    for _ in 0..reader.number()? {
        let ranges = deleted.entry(reader.number()?).or_default();
        for _ in 0..reader.number()? {
            let start = reader.number()?;
            ranges.push(start..start.checked_add(reader.number()?)?);
        }
    }
    values.retain(|(client, clock, _)| {
        let ranges = deleted.get(client).map_or(&[][..], Vec::as_slice);
        let next = ranges.get(ranges.partition_point(|range| range.end <= *clock));
        !next.is_some_and(|range| range.contains(clock))
    });
    Some(values.into_iter().map(|(.., value)| value).collect())
}

/// The bytes that are yet to be read. Every loop takes at least one, so a false count ends early.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const LENGTH: usize>(&mut self) -> Option<[u8; LENGTH]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    /// An unsigned number, seven bits to a byte, lowest first.
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..63).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?.try_into().ok()?;
        let (first, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(first)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn skip_id(&mut self) -> Option<()> {
        self.number().and(self.number()).map(drop)
    }

    /// One item: how far it advances its client's clock, and its values.
    fn item(&mut self) -> Option<(u64, Vec<Value>)> {
        let [head] = self.array()?;
        let kind = head & 0x1f;
        // A range that was collected as garbage, or left out.
        if matches!(kind, 0 | 10) {
            return Some((self.number()?, Vec::new()));
        }
        self.skip_place(head)?;
        let length = match kind {
            // Deleted content.
            1 => self.number()?,
            // Values as JSON text, which Yjs no longer writes.
            2 => (0..self.number()?).try_fold(0, |count, _| self.bytes().map(|_| count + 1))?,
            // Bytes, or an embedded object.
            3 | 5 => self.bytes().map(|_| 1)?,
            4 => self.text()?.encode_utf16().count() as u64,
            // The start or end of a mark: its name and its attributes.
            6 => self.bytes().and(self.bytes()).map(|_| 1)?,
            // A nested type. An XML element and an XML hook have a name.
            7 if matches!(self.number()?, 3 | 5) => self.bytes().map(|_| 1)?,
            7 => 1,
            8 => {
                let values = self.values(0)?;
                return Some((values.len() as u64, values));
            }
            // A nested document: its id and its options.
            9 => self.bytes().and(self.value(0)).map(|_| 1)?,
            _ => return None,
        };
        Some((length, Vec::new()))
    }

    /// Passes over an item's neighbours, or else its parent and its key there.
    fn skip_place(&mut self, head: u8) -> Option<()> {
        for neighbour in [HAS_LEFT, HAS_RIGHT] {
            if head & neighbour != 0 {
                self.skip_id()?;
            }
        }
        if head & (HAS_LEFT | HAS_RIGHT) == 0 {
            let is_named = self.number()? == 1;
            if is_named { self.bytes().map(drop) } else { self.skip_id() }?;
            if head & HAS_KEY != 0 {
                self.bytes()?;
            }
        }
        Some(())
    }

    fn values(&mut self, depth: usize) -> Option<Vec<Value>> {
        (0..self.number()?).map(|_| self.value(depth)).collect()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let [kind] = self.array().filter(|_| depth < MAX_DEPTH)?;
        Some(match kind {
            // Bytes, which JSON has no form for.
            116 => self.bytes().map(|_| Value::Null)?,
            117 => self.values(depth + 1)?.into(),
            118 => {
                let count = self.number()?;
                let field = |_| Some((self.text()?.to_owned(), self.value(depth + 1)?));
                Value::Object((0..count).map(field).collect::<Option<_>>()?)
            }
            119 => self.text()?.into(),
            120 | 121 => (kind == 120).into(),
            122 => i64::from_be_bytes(self.array()?).into(),
            123 => f64::from_be_bytes(self.array()?).into(),
            124 => f32::from_be_bytes(self.array()?).into(),
            125 => self.signed()?.into(),
            126 | 127 => Value::Null,
            _ => return None,
        })
    }

    /// As [`Self::number`], but the first byte has a sign and only six bits.
    fn signed(&mut self) -> Option<i64> {
        let [first] = self.array()?;
        let high = if first < 0x80 { 0 } else { i64::try_from(self.number()?).ok()? };
        let size = high.checked_mul(0x40)? | i64::from(first & 0x3f);
        Some(if first & 0x40 == 0 { size } else { -size })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Written by Yjs 13.6: a text with an emoji, then one value of each kind, of which `"gone"` was
    /// deleted.
    const UPDATE: &str = "\
        01040100040101740561f09f8ea808010161037dec047c3fc000007b3fb999999999999a880105017704676f\
        6e6588010604787e7702c3a97601046c6973747502797d070101010601";

    #[test]
    fn each_kind_of_value_is_read_but_for_deleted_ones() {
        let expected = json!([-300, 1.5, 0.1, true, null, "é", {"list": [false, 7]}]);
        assert_eq!(json!(live_values(&hex::decode(UPDATE).unwrap())), expected);
    }

    #[test]
    fn a_cut_document_is_refused_and_no_changed_byte_panics() {
        let update = hex::decode(UPDATE).unwrap();
        for at in 0..update.len() {
            assert_eq!(live_values(&update[..at]), None, "{at}");
            for byte in 0..=u8::MAX {
                live_values(&[&update[..at], &[byte], &update[at + 1..]].concat());
            }
        }
    }
}
