//! An output schema reduced to what a reader needs: fields, types and descriptions.

use serde_json::Value;

use super::markdown::{literal, text};

/// The type of a value in a result.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Shape {
    /// A type without parts, by its name: `string`, `integer`, `null`, `any`.
    Scalar(String),
    /// One fixed value, as Markdown, and what it means.
    Constant {
        value: String,
        meaning: String,
    },
    List(Box<Shape>),
    /// An object whose keys are data.
    Map(Box<Shape>),
    Object(Vec<Field>),
    /// Two or more alternatives, of which at most one is an object.
    Union(Vec<Shape>),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) shape: Shape,
    pub(super) is_always_present: bool,
    pub(super) description: String,
}

impl Shape {
    pub(super) fn of(schema: &Value) -> Self {
        Parser { root: schema, open_references: vec!["#"] }.shape(schema)
    }

    /// The alternatives of a union, or else just this shape.
    pub(super) fn alternatives(&self) -> &[Self] {
        match self {
            Self::Union(alternatives) => alternatives,
            single => std::slice::from_ref(single),
        }
    }

    /// A value that has any one of `shapes`. Objects are merged into one, whose table is easier to
    /// read than a table for each variant.
    fn union(shapes: impl IntoIterator<Item = Self>) -> Self {
        let mut merged: Vec<Self> = Vec::new();
        for shape in shapes.into_iter().flat_map(|shape| shape.alternatives().to_vec()) {
            let object = merged.iter_mut().find(|known| matches!(known, Self::Object(_)));
            if let (Some(Self::Object(known)), Self::Object(fields)) = (object, &shape) {
                merge_variant(known, fields);
            } else if !merged.contains(&shape) {
                merged.push(shape);
            }
        }
        match <[Self; 1]>::try_from(merged) {
            Ok([only]) => only,
            Err(none) if none.is_empty() => Self::Scalar("any".to_owned()),
            Err(several) => Self::Union(several),
        }
    }
}

/// Adds a variant's fields to `known`. A field is always present only if every variant requires it.
fn merge_variant(known: &mut Vec<Field>, variant: &[Field]) {
    for field in known.iter_mut() {
        let same = variant.iter().find(|other| other.name == field.name);
        field.is_always_present &= same.is_some_and(|same| same.is_always_present);
        if let Some(same) = same {
            field.shape = Shape::union([field.shape.clone(), same.shape.clone()]);
            if field.description.is_empty() {
                field.description.clone_from(&same.description);
            }
        }
    }
    for field in variant {
        if known.iter().all(|other| other.name != field.name) {
            known.push(Field { is_always_present: false, ..field.clone() });
        }
    }
}

struct Parser<'a> {
    root: &'a Value,
    /// The `$ref`s that are being expanded. Meeting one again means that the type is recursive.
    open_references: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn shape(&mut self, schema: &'a Value) -> Shape {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.referenced(reference);
        }
        if let Some(value) = schema.get("const") {
            return constant(value, text(&schema["description"]));
        }
        if let Some(values) = schema["enum"].as_array() {
            return Shape::union(values.iter().map(|value| constant(value, "")));
        }
        let variants = self.variants(schema);
        let names = match &schema["type"] {
            Value::Array(names) => names.as_slice(),
            Value::Null => return variants.unwrap_or_else(|| Shape::union([])),
            name => std::slice::from_ref(name),
        };
        let typed = |name| self.typed(text(name), schema, variants.as_ref());
        Shape::union(names.iter().map(typed).collect::<Vec<_>>())
    }

    fn referenced(&mut self, reference: &'a str) -> Shape {
        if self.open_references.contains(&reference) {
            return Shape::Scalar("the same shape, nested".to_owned());
        }
        let target = self.root.pointer(reference.trim_start_matches('#')).unwrap_or(&Value::Null);
        self.open_references.push(reference);
        let shape = self.shape(target);
        self.open_references.pop();
        shape
    }

    /// The union of `oneOf` or `anyOf`, if `schema` has either.
    fn variants(&mut self, schema: &'a Value) -> Option<Shape> {
        let variants = schema["oneOf"].as_array().or(schema["anyOf"].as_array())?;
        Some(Shape::union(variants.iter().map(|it| self.shape(it)).collect::<Vec<_>>()))
    }

    fn typed(&mut self, name: &str, schema: &'a Value, variants: Option<&Shape>) -> Shape {
        match name {
            "array" => Shape::List(Box::new(self.shape(&schema["items"]))),
            "object" => self.object(schema, variants),
            scalar => Shape::Scalar(scalar.to_owned()),
        }
    }

    /// An object's own fields, and then those of its variants, which come from a flattened enum.
    fn object(&mut self, schema: &'a Value, variants: Option<&Shape>) -> Shape {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut fields: Vec<_> = properties
            .map(|(name, field)| Field {
                name: name.clone(),
                shape: self.shape(field),
                is_always_present: required.iter().any(|it| it == name),
                description: text(&field["description"]).to_owned(),
            })
            .collect();
        for variant in variants.map_or(&[][..], Shape::alternatives) {
            if let Shape::Object(more) = variant {
                fields.extend_from_slice(more);
            }
        }
        match &schema["additionalProperties"] {
            _ if !fields.is_empty() => Shape::Object(fields),
            values @ Value::Object(_) => Shape::Map(Box::new(self.shape(values))),
            _ => Shape::Scalar("object".to_owned()),
        }
    }
}

fn constant(value: &Value, meaning: &str) -> Shape {
    match value {
        Value::Null => Shape::Scalar("null".to_owned()),
        _ => Shape::Constant { value: literal(value), meaning: meaning.to_owned() },
    }
}
