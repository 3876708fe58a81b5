//! Queries.

use hawser_core::{ErrorCode, JsonObject, ToolError, suggest};
use serde_json::{Value, json};

use super::Workspace;
use super::socket_task::rows_in;
use crate::Result;
use crate::model::Doc;

/// The rows in one reply of [`Workspace::find_every`].
const BATCH_ROWS: usize = 2_500;

#[derive(Clone)]
pub(crate) struct Find {
    pub(crate) class: String,
    pub(crate) query: Value,
    options: Value,
}

impl Find {
    pub(crate) fn new(class: &str, query: Value) -> Self {
        Self { class: class.to_owned(), query, options: json!({}) }
    }

    pub(crate) fn by_id(class: &str, id: &str) -> Self {
        Self::new(class, json!({"_id": id}))
    }

    /// The objects that are attached to `parent`.
    pub(crate) fn attached(class: &str, parent: &Doc) -> Self {
        Self::new(class, json!({"attachedTo": parent.id()})).with_archived()
    }

    /// Adds a condition.
    pub(crate) fn and(mut self, field: &str, condition: impl Into<Value>) -> Self {
        self.query[field] = condition.into();
        self
    }

    /// Fetches only these fields, besides id, class and space. Huly may filter the rows by their
    /// space after the projection, and then drops every row that lacks it.
    pub(crate) fn fields(self, fields: &[&str]) -> Self {
        let wanted: JsonObject =
            fields.iter().chain(&["space"]).map(|field| ((*field).to_owned(), 1.into())).collect();
        self.option("projection", wanted)
    }

    /// Sorts by `field`, smallest first, and ties by id.
    pub(crate) fn ascending(self, field: &str) -> Self {
        self.option("sort", json!({field: 1, "_id": 1}))
    }

    /// Sorts by `field`, largest first, and ties by id, so that pages neither overlap nor skip.
    pub(crate) fn descending(self, field: &str) -> Self {
        self.option("sort", json!({field: -1, "_id": -1}))
    }

    pub(crate) fn limit(self, most: usize) -> Self {
        self.option("limit", most)
    }

    pub(crate) fn with_archived(self) -> Self {
        self.option("showArchived", true)
    }

    fn option(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options[name] = value.into();
        self
    }

    fn params(&self) -> Value {
        json!([self.class, self.query, self.options])
    }

    fn matches_nothing(&self) -> bool {
        self.query.as_object().into_iter().flatten().any(|(_, it)| it["$in"] == json!([]))
    }
}

/// One page of a list that runs from newest to oldest.
pub(crate) struct Page {
    pub(crate) rows: Vec<Doc>,
    /// The number of these rows and all older ones.
    pub(crate) total: usize,
    time_field: &'static str,
}

impl Page {
    /// The cursor for the rows after these, if there are any.
    pub(crate) fn cursor(&self) -> Option<String> {
        let last = self.rows.last().filter(|_| self.total > self.rows.len())?;
        Some(format!("{}-{}", last.integer(self.time_field), last.id()))
    }
}

impl Workspace {
    pub(crate) async fn find(&self, find: Find) -> Result<Vec<Doc>> {
        Ok(self.run(find).await?.0)
    }

    /// All that `find` finds, by id, in replies of a bounded size.
    pub(crate) async fn find_every(&self, find: Find) -> Result<Vec<Doc>> {
        let mut find = find.ascending("_id").limit(BATCH_ROWS);
        let mut all = Vec::new();
        loop {
            let batch = self.find(find.clone()).await?;
            let next = batch.get(BATCH_ROWS - 1).map(|last| last.id().to_owned());
            all.extend(batch);
            match next {
                Some(id) => find.query["_id"]["$gt"] = id.into(),
                None => return Ok(all),
            }
        }
    }

    pub(crate) async fn find_one(&self, find: Find) -> Result<Option<Doc>> {
        Ok(self.find(find.limit(1)).await?.pop())
    }

    /// Whether `find` finds anything. It is asked once, for a caller that paces its own tries.
    pub(crate) async fn exists(&self, find: Find) -> Result<bool> {
        let params = find.fields(&["_id"]).limit(1).params();
        Ok(!take_rows(&mut self.request("findAll", &params).await?)?.is_empty())
    }

    /// The object that the caller named by `id`, which must exist.
    pub(crate) async fn require(&self, kind: &str, id: &str, find: Find) -> Result<Doc> {
        self.find_one(find.and("_id", id)).await?.ok_or_else(|| {
            let id = suggest::excerpt(id);
            let workspace = self.slug();
            ToolError::new(
                ErrorCode::NotFound,
                format!("No {kind} has the id '{id}' in {workspace}."),
            )
        })
    }

    /// The rows, and how many there are without the limit.
    pub(crate) async fn find_counted(&self, find: Find) -> Result<(Vec<Doc>, usize)> {
        self.run(find.option("total", true)).await
    }

    /// One page of what `find` finds, newest first by `time_field`. Huly cannot skip rows, so a
    /// page starts from the time and id at which the last one ended.
    pub(crate) async fn page(
        &self,
        find: Find,
        time_field: &'static str,
        limit: usize,
        cursor: Option<&str>,
    ) -> Result<Page> {
        let find = find.descending(time_field).limit(limit);
        let Some(cursor) = cursor else {
            let (rows, total) = self.find_counted(find).await?;
            return Ok(Page { rows, total, time_field });
        };
        let (time, id) = (cursor.split_once('-'))
            .and_then(|(time, id)| Some((time.parse::<i64>().ok()?, id)))
            .ok_or_else(|| {
                ToolError::validation("'cursor' must be one that an earlier page gave.")
            })?;
        let mut tied = find.clone().and(time_field, time);
        tied.query["_id"]["$lt"] = id.into();
        // Added to the condition, since a filter may have set other bounds on the time.
        let mut older = find;
        older.query[time_field]["$lt"] = time.into();
        let ((mut rows, tied), (more, older)) =
            tokio::try_join!(self.find_counted(tied), self.find_counted(older))?;
        rows.extend(more);
        rows.truncate(limit);
        Ok(Page { rows, total: tied + older, time_field })
    }

    async fn run(&self, find: Find) -> Result<(Vec<Doc>, usize)> {
        if find.matches_nothing() {
            return Ok((Vec::new(), 0));
        }
        let mut result = self.read("findAll", find.params()).await?;
        let mut rows = take_rows(&mut result)?;
        // Huly leaves out each field that the query matched with a plain value.
        for (field, value) in find.query.as_object().into_iter().flatten() {
            for row in rows.iter_mut().filter(|_| !value.is_object()) {
                row.0.entry(field).or_insert_with(|| value.clone());
            }
        }
        let total = result["total"].as_u64().unwrap_or_default() as usize;
        let total = total.max(rows.len());
        Ok((rows, total))
    }
}

fn take_rows(result: &mut Value) -> Result<Vec<Doc>> {
    let rows = rows_in(result).map(|rows| Doc::all(std::mem::take(rows).into()));
    rows.ok_or_else(|| ToolError::invalid_state("Huly answered a query with no list."))
}
