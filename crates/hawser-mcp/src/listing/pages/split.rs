//! Cuts a JSON value or a text into parts of a bounded size, with nothing lost.

use std::collections::VecDeque;
use std::io;

use hawser_core::JsonObject;
use hawser_core::text::bytes_within;
use serde::Serialize;
use serde_json::Value;

/// The least room in which a value is begun. With less, it waits for the next part.
const LEAST_ROOM: usize = 200;

/// What was cut from the end of a list, a text or an object.
pub(super) struct Part {
    /// The JSON Pointer of the value that it continues.
    pub(super) continues: String,
    /// More of that value's items, characters or fields.
    pub(super) with: Value,
    /// The index, in the whole list, of the first item of `with`.
    first_index: usize,
}

/// Cuts `object` down to about `room` bytes, and gives the rest in parts of that size. Adding each
/// part in turn to the value that it continues makes the object whole again.
pub(super) fn json(object: &mut JsonObject, room: usize) -> Vec<Part> {
    let mut waiting = VecDeque::from(trim_object(object, "", room));
    let mut parts = Vec::new();
    while let Some(mut part) = waiting.pop_front() {
        let rest = trim(&mut part.with, &part.continues, part.first_index, room);
        parts.push(part);
        rest.into_iter().rev().for_each(|it| waiting.push_front(it));
    }
    parts
}

/// `text` in parts of at most `room` bytes, each ending with a line where one ends in it.
pub(super) fn text(mut text: &str, room: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let most = bytes_within(text.chars(), room);
        let line_end = text[..most].rfind('\n').filter(|_| most < text.len());
        let (part, rest) = text.split_at(line_end.map_or(most, |at| at + 1));
        parts.push(part);
        text = rest;
    }
    parts
}

/// The bytes of `value` as JSON, if they are at most `limit`. It reads no further than that, so
/// that cutting a long list costs no more than its length.
pub(super) fn size_within(value: &impl Serialize, limit: usize) -> Option<usize> {
    struct Room(usize);

    impl io::Write for Room {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut room = Room(limit);
    serde_json::to_writer(&mut room, value).ok().map(|()| limit - room.0)
}

/// Cuts the value at `pointer` down to `room`, and gives what was cut, in reading order.
fn trim(value: &mut Value, pointer: &str, first_index: usize, room: usize) -> Vec<Part> {
    if size_within(value, room).is_some() {
        return Vec::new();
    }
    match value {
        Value::String(text) => {
            let rest = text.split_off(bytes_within(text.chars(), room.saturating_sub(2)));
            vec![Part { continues: pointer.to_owned(), with: rest.into(), first_index: 0 }]
        }
        Value::Array(items) => trim_list(items, pointer, first_index, room),
        Value::Object(fields) => trim_object(fields, pointer, room),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// Keeps whole items. Only an item that does not fit by itself is cut.
fn trim_list(items: &mut Vec<Value>, pointer: &str, first_index: usize, room: usize) -> Vec<Part> {
    let mut left = room.saturating_sub(2);
    let mut whole = 0;
    while let Some(size) = items.get(whole).and_then(|item| size_within(item, left)) {
        left = left.saturating_sub(size + 1);
        whole += 1;
    }
    let kept = if whole == 0 && room >= LEAST_ROOM { 1 } else { whole };
    let rest = items.split_off(kept.min(items.len()));
    let mut parts = match items.first_mut().filter(|_| whole == 0) {
        Some(item) => trim(item, &format!("{pointer}/{first_index}"), 0, room - 2),
        None => Vec::new(),
    };
    if !rest.is_empty() {
        let first_index = first_index + kept;
        parts.push(Part { continues: pointer.to_owned(), with: rest.into(), first_index });
    }
    parts
}

/// Keeps small fields whole, wherever they stand, and shares the remaining room among large ones.
/// An id or a status is thus never pushed out by a long list that comes before it.
fn trim_object(fields: &mut JsonObject, pointer: &str, room: usize) -> Vec<Part> {
    let rest = split_off_surplus(fields, room);
    let mut sized: Vec<_> = fields
        .iter_mut()
        .enumerate()
        .map(|(place, (name, value))| {
            (size_within(value, room).unwrap_or(room), place, name, value)
        })
        .collect();
    sized.sort_by_key(|(size, ..)| *size);
    let names: usize = sized.iter().map(|(_, _, name, _)| name_size(name)).sum();
    let mut left = room.saturating_sub(names + 2);
    let mut cut = Vec::new();
    for (to_come, (_, place, name, value)) in (1..=sized.len()).rev().zip(sized) {
        let pointer = format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
        cut.push((place, trim(value, &pointer, 0, left / to_come)));
        left = left.saturating_sub(size_within(value, room).unwrap_or(room));
    }
    cut.sort_by_key(|(place, _)| *place);
    let rest = (!rest.is_empty()).then(|| Part {
        continues: pointer.to_owned(),
        with: rest.into(),
        first_index: 0,
    });
    cut.into_iter().flat_map(|(_, parts)| parts).chain(rest).collect()
}

/// Removes the last fields of an object that has too many to begin each within `room`, as a map by
/// name may. A field that fills a part's whole room stays, so that each part makes progress.
fn split_off_surplus(fields: &mut JsonObject, room: usize) -> JsonObject {
    let mut needed = 2;
    let fits = |(name, value): &(&String, &Value)| {
        needed += name_size(name) + size_within(value, LEAST_ROOM).unwrap_or(LEAST_ROOM);
        needed <= room
    };
    let kept = fields.iter().take_while(fits).count().max(usize::from(room > 2 * LEAST_ROOM));
    let mut all = std::mem::take(fields).into_iter();
    *fields = all.by_ref().take(kept).collect();
    all.collect()
}

/// The bytes that a field takes besides its value.
fn name_size(name: &str) -> usize {
    Value::from(name).to_string().len() + 2
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const ROOM: usize = 1000;

    fn any_value() -> impl Strategy<Value = Value> {
        let letters = prop::sample::select(vec!['a', '"', '\u{1}', 'é', '💥', '/', '~', '\n']);
        let text =
            |most| prop::collection::vec(letters.clone(), 0..most).prop_map(String::from_iter);
        let leaf = prop_oneof![
            any::<i64>().prop_map(Value::from),
            text(10).prop_map(Value::from),
            text(900).prop_map(Value::from),
        ];
        let name = text(5).boxed();
        leaf.prop_recursive(4, 300, 30, move |inner| {
            let fields = prop::collection::vec((name.clone(), inner.clone()), 0..30);
            prop_oneof![
                prop::collection::vec(inner, 0..30).prop_map(Value::from),
                fields.prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_part_fits_and_together_they_are_the_whole(value in any_value()) {
            let whole = json!({"value": value, "id": 7});
            let mut first = whole.as_object().unwrap().clone();
            let parts = json(&mut first, ROOM);
            let mut joined = Value::from(first);
            prop_assert!(joined.to_string().len() <= ROOM);
            prop_assert_eq!(&joined["id"], 7);
            for Part { continues, with, .. } in parts {
                prop_assert!(with.to_string().len() <= ROOM);
                match (joined.pointer_mut(&continues).unwrap(), with) {
                    (Value::String(text), Value::String(more)) => text.push_str(&more),
                    (Value::Array(items), Value::Array(more)) => items.extend(more),
                    (Value::Object(fields), Value::Object(more)) => fields.extend(more),
                    unlike => panic!("{unlike:?}"),
                }
            }
            prop_assert_eq!(joined, whole);
        }
    }

    #[test]
    fn a_text_is_cut_after_a_line_where_it_has_one() {
        assert_eq!(text("ab\ncd\néééé\nx", 7), ["ab\n", "cd\n", "ééé", "é\nx"]);
    }
}
