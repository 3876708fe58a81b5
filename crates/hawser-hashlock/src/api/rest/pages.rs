//! Follows the cursors of a list.

use std::collections::HashSet;

use hawser_core::{ErrorCode, ToolError};
use serde_json::{Value, json};

use crate::Result;
use crate::api::Client;
use crate::model::fields::{Fields, without_nulls};

/// The most items on a page.
pub(crate) const PAGE_SIZE: usize = 100;
/// The most pages of one list, which is 100,000 items.
const MAX_PAGES: usize = 1000;

/// The pages of a list, each as long as the API allows.
pub(crate) struct Pages<'a> {
    client: &'a Client,
    path: &'a str,
    /// The field that holds a page's items.
    key: &'static str,
    query: Value,
    cursors: HashSet<String>,
    is_finished: bool,
}

impl<'a> Pages<'a> {
    pub(crate) fn new(client: &'a Client, path: &'a str, key: &'static str) -> Self {
        let query = json!({"limit": PAGE_SIZE});
        Self { client, path, key, query, cursors: HashSet::new(), is_finished: false }
    }

    /// Adds the fields of `filter` to the query of every page.
    pub(crate) fn filtered(mut self, filter: Value) -> Self {
        for (name, value) in without_nulls(filter).as_object().into_iter().flatten() {
            self.query[name] = value.clone();
        }
        self
    }

    pub(crate) fn has_more(&self) -> bool {
        !self.is_finished
    }

    /// The next page's items, or `None` after the last.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Value>>> {
        if self.is_finished {
            return Ok(None);
        }
        let page = super::get(self.client, self.path, self.query.clone()).await?;
        match page.optional_text("nextCursor") {
            None => self.is_finished = true,
            Some(cursor)
                if self.cursors.len() < MAX_PAGES && self.cursors.insert(cursor.into()) =>
            {
                self.query["cursor"] = cursor.into();
            }
            Some(_) => {
                let message = format!(
                    "Hashlock's list of {} repeats itself or has over {MAX_PAGES} pages.",
                    self.key
                );
                return Err(ToolError::new(ErrorCode::InvalidState, message));
            }
        }
        Ok(Some(page.list(self.key)?.to_vec()))
    }

    /// Reads until there are more than `enough` items, or no more.
    pub(crate) async fn read_more_than(&mut self, enough: usize) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        while items.len() <= enough
            && let Some(page) = self.next().await?
        {
            items.extend(page);
        }
        Ok(items)
    }
}
