//! The result of a write, in the form that the journal stores.

use std::borrow::Cow;
use std::marker::PhantomData;

use hawser_core::{Format, Json, JsonObject, Output};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::Result;

/// A result of type `T` that has been through the journal. It is kept as JSON and never parsed, so
/// that a repeat gets exactly what the first call got, whichever version of Hawser stored it.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Recorded<T> {
    fields: JsonObject,
    #[serde(skip)]
    shape: PhantomData<fn() -> T>,
}

impl<T> Recorded<T> {
    pub(super) fn new(output: Output) -> Self {
        Self { fields: output.structured().unwrap_or_default(), shape: PhantomData }
    }

    /// The result's `field`, if it has one that is text.
    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }
}

impl<T: Serialize + JsonSchema> Recorded<T> {
    /// The same form for a result that needed no write.
    pub(crate) fn of(result: T) -> Result<Self> {
        Json::output(result).map(Self::new)
    }
}

impl<T: JsonSchema> JsonSchema for Recorded<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
