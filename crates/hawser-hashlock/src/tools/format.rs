//! The format of Hashlock's results: JSON, which on paper says that it is simulated.

use hawser_core::{Format, Json, List, ListItem, Output};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::Result;

/// JSON results. If `IS_PAPER`, each result, or each item of a list, has `"venue": "paper"`.
pub(super) struct Results<const IS_PAPER: bool>;

/// A result that is an array. Core's [`List`] cannot be used directly: an implementation for it
/// here would overlap with the one for objects.
pub(super) struct Array<T>(pub(super) Vec<T>);

// This has no doc comment, so that its schema keeps the description of `T`.
#[derive(Serialize, JsonSchema)]
struct OnPaper<T> {
    #[serde(flatten)]
    result: T,
    /// Says that the result is simulated, and that no funds moved.
    venue: PaperVenue,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PaperVenue {
    Paper,
}

impl<T> OnPaper<T> {
    fn new(result: T) -> Self {
        Self { result, venue: PaperVenue::Paper }
    }
}

impl<T: ListItem> ListItem for OnPaper<T> {
    const KEY: &'static str = T::KEY;
}

impl<T: Serialize + JsonSchema, const IS_PAPER: bool> Format<T> for Results<IS_PAPER> {
    fn output(result: T) -> Result<Output> {
        if IS_PAPER { Json::output(OnPaper::new(result)) } else { Json::output(result) }
    }

    fn schema() -> Option<Value> {
        if IS_PAPER {
            <Json as Format<OnPaper<T>>>::schema()
        } else {
            <Json as Format<T>>::schema()
        }
    }
}

impl<T: ListItem, const IS_PAPER: bool> Format<Array<T>> for Results<IS_PAPER> {
    fn output(Array(items): Array<T>) -> Result<Output> {
        if IS_PAPER {
            Json::output(List(items.into_iter().map(OnPaper::new).collect()))
        } else {
            Json::output(List(items))
        }
    }

    fn schema() -> Option<Value> {
        if IS_PAPER {
            <Json as Format<List<OnPaper<T>>>>::schema()
        } else {
            <Json as Format<List<T>>>::schema()
        }
    }
}
