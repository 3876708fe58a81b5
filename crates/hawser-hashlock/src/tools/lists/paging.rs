//! The two ways in which lists are paged: by number, and by cursor.

use hawser_core::{Id, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;

pub(super) const DEFAULT_PAGE_SIZE: u32 = 20;
/// The most that a page's items may take of a result, which must stay under 50 kB.
pub(crate) const MAX_ITEM_BYTES: usize = 46_000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Paging {
    /// From 1, the default.
    #[schemars(range(min = 1))]
    page: Option<u32>,
    /// Default 20.
    #[schemars(range(min = 1, max = 100))]
    page_size: Option<u32>,
}

impl Paging {
    pub(super) fn number(&self) -> u32 {
        self.page.unwrap_or(1)
    }

    pub(super) fn size(&self) -> u32 {
        self.page_size.unwrap_or(DEFAULT_PAGE_SIZE)
    }

    /// How many items are on the page or before it.
    pub(super) fn end(&self) -> usize {
        (self.number() as usize).saturating_mul(self.size() as usize)
    }

    /// The items of `all` that are on the page.
    pub(super) fn select<T>(&self, all: Vec<T>) -> impl Iterator<Item = T> + use<T> {
        let size = self.size() as usize;
        all.into_iter().skip(self.end() - size).take(size)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Cursor {
    /// How many. Default 20.
    #[schemars(range(min = 1, max = 100))]
    pub(super) limit: Option<u32>,
    /// The nextCursor of the page before.
    pub(super) cursor: Option<Id>,
}

impl Cursor {
    /// The cursor of a list that Hawser numbers itself.
    pub(super) fn position(&self, tool: &str) -> Result<Option<usize>> {
        let position = self.cursor.as_deref().map(str::parse).transpose();
        position
            .map_err(|_| ToolError::validation(format!("'cursor' is not a nextCursor of {tool}.")))
    }
}

/// The first of `items` whose JSON fits in `bytes`, and always the very first.
pub(crate) fn fitting<T: Serialize>(items: impl Iterator<Item = T>, bytes: usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        let is_first = used == 0;
        used += serde_json::to_vec(item).map_or(0, |json| json.len()) + 1;
        is_first || used <= bytes
    };
    items.take_while(fits).collect()
}
