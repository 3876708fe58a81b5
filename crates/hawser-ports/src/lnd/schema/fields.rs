//! The Rust types that a field can have, and their conversions to and from dynamic values.

use std::collections::BTreeMap;
use std::fmt::Display;

use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::{DynamicMessage, Kind, ReflectMessage, UnknownField, Value};

use super::{Message, Shape};
use crate::lnd::status::Status;

/// A type that a message's field can have.
pub(crate) trait FieldType: Sized {
    /// Its protobuf type.
    fn shape() -> Shape;

    /// Its value for a field of this `kind`, or `None` to leave the field unset.
    fn into_value(self, kind: &Kind) -> Option<Value>;

    /// Reads the value of a field that was described by [`shape`](Self::shape).
    fn from_value(value: Value) -> Result<Self, Status>;
}

/// The error for a value of another type than its descriptor promised.
fn mistyped() -> Status {
    Status::internal("A field's value does not match its declaration.")
}

macro_rules! scalars {
    ($($rust:ty: $protobuf:ident, $variant:ident;)*) => {$(
        #[allow(clippy::useless_conversion)]
        impl FieldType for $rust {
            fn shape() -> Shape {
                Shape::Scalar(Type::$protobuf)
            }

            fn into_value(self, _: &Kind) -> Option<Value> {
                Some(Value::$variant(self.into()))
            }

            fn from_value(value: Value) -> Result<Self, Status> {
                let Value::$variant(value) = value else { return Err(mistyped()) };
                Ok(value.into())
            }
        }
    )*};
}

scalars! {
    bool: Bool, Bool;
    i32: Int32, I32;
    i64: Int64, I64;
    u32: Uint32, U32;
    u64: Uint64, U64;
    f32: Float, F32;
    f64: Double, F64;
    String: String, String;
    Vec<u8>: Bytes, Bytes;
}

impl<T: FieldType> FieldType for Option<T> {
    fn shape() -> Shape {
        Shape::Optional(Box::new(T::shape()))
    }

    fn into_value(self, kind: &Kind) -> Option<Value> {
        self?.into_value(kind)
    }

    fn from_value(value: Value) -> Result<Self, Status> {
        T::from_value(value).map(Some)
    }
}

impl<T: FieldType> FieldType for Vec<T> {
    fn shape() -> Shape {
        Shape::Repeated(Box::new(T::shape()))
    }

    fn into_value(self, kind: &Kind) -> Option<Value> {
        Some(Value::List(self.into_iter().filter_map(|item| item.into_value(kind)).collect()))
    }

    fn from_value(value: Value) -> Result<Self, Status> {
        let Value::List(items) = value else { return Err(mistyped()) };
        items.into_iter().map(T::from_value).collect()
    }
}

impl<K: FieldType + Ord, V: FieldType> FieldType for BTreeMap<K, V> {
    fn shape() -> Shape {
        Shape::Map { key: K::shape, value: V::shape }
    }

    fn into_value(self, kind: &Kind) -> Option<Value> {
        let entry = kind.as_message()?;
        let key_kind = entry.map_entry_key_field().kind();
        let value_kind = entry.map_entry_value_field().kind();
        let entries = self.into_iter().filter_map(|(key, value)| {
            Some((key.into_value(&key_kind)?.into_map_key()?, value.into_value(&value_kind)?))
        });
        Some(Value::Map(entries.collect()))
    }

    fn from_value(value: Value) -> Result<Self, Status> {
        let Value::Map(entries) = value else { return Err(mistyped()) };
        let entries = entries.into_iter();
        entries
            .map(|(key, value)| Ok((K::from_value(key.into())?, V::from_value(value)?)))
            .collect()
    }
}

pub(crate) fn message_into_value(message: impl Message, kind: &Kind) -> Option<Value> {
    Some(Value::Message(message.into_dynamic(kind.as_message()?.clone())))
}

pub(crate) fn message_from_value<M: Message>(value: Value) -> Result<M, Status> {
    let Value::Message(message) = value else { return Err(mistyped()) };
    M::from_dynamic(message)
}

pub(crate) fn set_field(message: &mut DynamicMessage, tag: u32, value: impl FieldType) {
    if let Some(field) = message.descriptor().get_field(tag)
        && let Some(value) = value.into_value(&field.kind())
    {
        message.set_field(&field, value);
    }
}

/// The value of a field, or `None` if it is not set.
pub(crate) fn take_field<T: FieldType>(
    message: &mut DynamicMessage,
    tag: u32,
) -> Result<Option<T>, Status> {
    message.take_field_by_number(tag).map(T::from_value).transpose()
}

pub(crate) fn undeclared_value(value: impl Display, enum_name: &str) -> Status {
    Status::unsupported(format_args!("the value {value} of {enum_name}"))
}

/// Refuses a message that sets a field which its declaration lacks.
pub(super) fn refuse_undeclared(message: &DynamicMessage) -> Result<(), Status> {
    let Some(field) = message.unknown_fields().find(|field| !is_zero(field)) else { return Ok(()) };
    let descriptor = message.descriptor();
    Err(Status::unsupported(format_args!("field {} of {}", field.number(), descriptor.name())))
}

/// Whether a field is zero or empty, which means unset. Some clients send such fields anyway.
fn is_zero(field: &UnknownField) -> bool {
    let mut encoded = Vec::new();
    field.encode(&mut encoded);
    // The key is a varint, so its last byte is the first without the high bit.
    encoded.iter().skip_while(|byte| **byte >= 0x80).skip(1).all(|byte| *byte == 0)
}
