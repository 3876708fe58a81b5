//! The keys and JSON types of values, without the values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

/// All that was seen at one place in some JSON values.
#[derive(Default)]
pub(super) struct Shape {
    types: BTreeSet<&'static str>,
    /// How many values were seen here.
    values: usize,
    /// How many of them were objects. A field that was seen less often is optional.
    objects: usize,
    fields: BTreeMap<String, Shape>,
    items: Option<Box<Shape>>,
}

impl Shape {
    pub(super) fn add(&mut self, value: &Value) {
        self.values += 1;
        self.types.insert(match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "float",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.items.get_or_insert_default().add(item));
                "array"
            }
            Value::Object(fields) => {
                self.objects += 1;
                for (key, field) in fields {
                    self.fields.entry(key.clone()).or_default().add(field);
                }
                "object"
            }
        });
    }

    fn type_names(&self) -> String {
        let name = |name: &&str| match (*name, &self.items) {
            ("array", Some(items)) => format!("[{}]", items.type_names()),
            ("array", None) => "[]".to_owned(),
            _ => (*name).to_owned(),
        };
        self.types.iter().map(name).collect::<Vec<_>>().join("|")
    }

    /// Writes one line for each object at or below `path`.
    fn write_objects(&self, path: &str, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.fields.is_empty() {
            write!(out, "  {path}")?;
            for (key, field) in &self.fields {
                let mark = if field.values < self.objects { "?" } else { "" };
                write!(out, " {key}{mark}:{}", field.type_names())?;
            }
            writeln!(out)?;
        }
        for (key, field) in &self.fields {
            field.write_objects(&format!("{path}.{key}"), out)?;
        }
        self.items.iter().try_for_each(|items| items.write_objects(&format!("{path}[]"), out))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.type_names() != "object" {
            writeln!(out, "  $ is {}", self.type_names())?;
        }
        self.write_objects("$", out)
    }
}

#[test]
fn a_shape_tells_absent_from_null_and_whole_numbers_from_floats() {
    let mut shape = Shape::default();
    shape.add(&json!({"fee": 1, "hops": [{"node": "bob"}], "memo": null}));
    shape.add(&json!({"fee": 1.0, "hops": []}));
    let expected = "  $ fee:float|integer hops:[object] memo?:null\n  $.hops[] node:string\n";
    assert_eq!(shape.to_string(), expected);
}
