//! How a handler's typed result becomes an [`Output`], and the JSON Schema that describes it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Output, schema};
use crate::ToolError;

/// The form in which a service gives results of type `T`. A [`Registry`](crate::Registry) names
/// one format for all its tools, so that handlers return their plain structs.
pub trait Format<T>: 'static {
    /// The result as callers get it.
    fn output(result: T) -> Result<Output, ToolError>;

    /// The JSON Schema of the structured result, if there is one.
    fn schema() -> Option<Value>;
}

/// A JSON object in which a field with no value is `null`. It also takes a [`List`].
pub struct Json;

/// A JSON object in which a field with no value is left out, at any depth.
pub struct SparseJson;

/// Markdown text, from a `String`. A tool that may answer with an image gives its own [`Output`].
pub struct Markdown;

/// A result that is an array. See [`Output::List`].
pub struct List<T>(pub Vec<T>);

/// An item of a [`List`].
pub trait ListItem: Serialize + JsonSchema {
    /// The key under which structured content holds the array.
    const KEY: &'static str;
}

impl<T: Serialize + JsonSchema> Format<T> for Json {
    fn output(result: T) -> Result<Output, ToolError> {
        object(to_value(result)?)
    }

    fn schema() -> Option<Value> {
        Some(schema::of_object::<T>().into())
    }
}

impl<T: ListItem> Format<List<T>> for Json {
    fn output(List(items): List<T>) -> Result<Output, ToolError> {
        let items = items.into_iter().map(to_value).collect::<Result<_, _>>()?;
        Ok(Output::List { key: T::KEY.to_owned(), items })
    }

    fn schema() -> Option<Value> {
        Some(schema::of_list::<T>(T::KEY).into())
    }
}

impl<T: Serialize + JsonSchema> Format<T> for SparseJson {
    fn output(result: T) -> Result<Output, ToolError> {
        let mut value = to_value(result)?;
        drop_null_fields(&mut value);
        object(value)
    }

    fn schema() -> Option<Value> {
        Some(schema::without_null_fields(schema::of_object::<T>()).into())
    }
}

impl Format<String> for Markdown {
    fn output(text: String) -> Result<Output, ToolError> {
        Ok(Output::Markdown(text))
    }

    fn schema() -> Option<Value> {
        None
    }
}

impl Format<Output> for Markdown {
    fn output(output: Output) -> Result<Output, ToolError> {
        Ok(output)
    }

    fn schema() -> Option<Value> {
        None
    }
}

fn to_value(result: impl Serialize) -> Result<Value, ToolError> {
    serde_json::to_value(result)
        .map_err(|cause| ToolError::internal(format!("The tool's result is not JSON: {cause}.")))
}

fn object(value: Value) -> Result<Output, ToolError> {
    match value {
        Value::Object(fields) => Ok(Output::Json(fields)),
        _ => Err(ToolError::internal("The tool's result is not a JSON object.")),
    }
}

fn drop_null_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_null_fields),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_null_fields(field);
            !field.is_null()
        }),
        _ => {}
    }
}
