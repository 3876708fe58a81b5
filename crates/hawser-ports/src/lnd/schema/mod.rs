//! Declaring LND's messages as plain Rust types, without protoc.
//!
//! [`messages!`] gives each type a description of itself and conversions to and from
//! prost-reflect's dynamic messages, which do the protobuf and the JSON encoding.

mod descriptors;
mod fields;
mod macros;

use prost_reflect::{DynamicMessage, MessageDescriptor};

pub(crate) use self::descriptors::{Declaration, FieldDeclaration, Shape, describe};
pub(crate) use self::fields::{
    FieldType, message_from_value, message_into_value, set_field, take_field, undeclared_value,
};
pub(crate) use self::macros::messages;
use super::status::Status;

/// A protobuf message, as [`messages!`] declares one.
pub(crate) trait Message: Default + Send + 'static {
    /// Its name and fields.
    fn declaration() -> Declaration;

    /// Moves its fields into `message`.
    fn write(self, message: &mut DynamicMessage);

    /// Takes its fields out of `message`.
    fn read(message: &mut DynamicMessage) -> Result<Self, Status>;

    /// The same message in dynamic form. `descriptor` must describe this type.
    fn into_dynamic(self, descriptor: MessageDescriptor) -> DynamicMessage {
        let mut message = DynamicMessage::new(descriptor);
        self.write(&mut message);
        message
    }

    /// Reads a request, and refuses one that sets a field or an enum value that is not declared.
    fn from_dynamic(mut message: DynamicMessage) -> Result<Self, Status> {
        fields::refuse_undeclared(&message)?;
        Self::read(&mut message)
    }
}
