//! The paths and the range of an output descriptor.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use crate::json_rpc::RpcError;

const MAX_PATHS: usize = 16;

fn invalid(cause: impl ToString) -> RpcError {
    RpcError::new(INVALID_ADDRESS_OR_KEY, format!("{:.300}", cause.to_string()))
}

/// One text for each choice of the steps in angle brackets.
pub(super) fn expand_paths(body: &str) -> Result<Vec<String>, RpcError> {
    let mut pieces = body.split('<');
    let start = pieces.next().unwrap_or_default();
    let mut paths = Vec::new();
    for piece in pieces {
        let (choices, rest) =
            piece.split_once('>').ok_or_else(|| invalid("Multipath step has no '>'"))?;
        let choices: Vec<_> = choices.split(';').collect();
        if !(2..=MAX_PATHS).contains(&choices.len()) {
            return Err(invalid(format!("A multipath step has 2 to {MAX_PATHS} items")));
        } else if paths.is_empty() {
            paths = vec![start.to_owned(); choices.len()];
        } else if paths.len() != choices.len() {
            return Err(invalid("Multipath derivation paths have mismatched lengths"));
        }
        paths.iter_mut().zip(choices).for_each(|(path, choice)| path.extend([choice, rest]));
    }
    Ok(if paths.is_empty() { vec![start.to_owned()] } else { paths })
}

/// The indices of a `range`, which is its end, or its beginning and its end.
pub(super) fn parse_range(range: &Value) -> Result<RangeInclusive<u32>, RpcError> {
    let invalid = |message| RpcError::new(INVALID_PARAMETER, message);
    let bounds = match range.as_array().map(Vec::as_slice) {
        Some([begin, end]) => begin.as_i64().zip(end.as_i64()),
        _ => range.as_i64().map(|end| (0, end)),
    };
    let (begin, end) =
        bounds.ok_or_else(|| invalid("Range must be specified as end or as [begin,end]"))?;
    if range.is_array() && begin > end {
        return Err(invalid("Range specified as [begin,end] must not have begin after end"));
    } else if begin < 0 {
        return Err(invalid("Range should be greater or equal than 0"));
    }
    let index = |value: i64| u32::try_from(value).ok().filter(|index| *index < 1 << 31);
    let (begin, end) =
        index(begin).zip(index(end)).ok_or_else(|| invalid("End of range is too high"))?;
    Ok(begin..=end)
}
