//! Building protobuf descriptors from declarations.

use std::collections::HashSet;

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, EnumValueDescriptorProto, FieldDescriptorProto,
    FileDescriptorProto, MessageOptions, OneofDescriptorProto,
};
use prost_reflect::{DescriptorPool, MessageDescriptor};

use crate::lnd::status::Status;

/// A message as it was declared.
pub(crate) struct Declaration {
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
    pub(crate) fields: &'static [FieldDeclaration],
}

pub(crate) struct FieldDeclaration {
    pub(crate) tag: i32,
    pub(crate) name: &'static str,
    pub(crate) shape: fn() -> Shape,
    /// The oneof that it is a member of.
    pub(crate) oneof: Option<&'static str>,
}

/// The protobuf type of a field.
pub(crate) enum Shape {
    Scalar(Type),
    Enum { module: &'static str, name: &'static str, values: &'static [(&'static str, i32)] },
    Message(Declaration),
    Optional(Box<Shape>),
    Repeated(Box<Shape>),
    Map { key: fn() -> Shape, value: fn() -> Shape },
}

/// The descriptor of a message, in a pool of just the types that it uses.
pub(crate) fn describe(declaration: &Declaration) -> Result<MessageDescriptor, Status> {
    let mut types = Types::default();
    let name = types.add_message(declaration);
    let file = FileDescriptorProto {
        name: Some("declared".into()),
        syntax: Some("proto3".into()),
        message_type: types.scopes,
        ..Default::default()
    };
    let mut pool = DescriptorPool::new();
    let invalid = |cause| Status::internal(format!("{name} is declared wrongly: {cause}"));
    pool.add_file_descriptor_proto(file).map_err(|cause| invalid(cause.to_string()))?;
    pool.get_message_by_name(&name).ok_or_else(|| invalid("it is missing".into()))
}

/// The types met so far. Each is nested in a message of its own, as a scope: types of two modules
/// may share a name, and protobuf puts an enum's values in the scope around it.
#[derive(Default)]
struct Types {
    scopes: Vec<DescriptorProto>,
    scope_names: HashSet<String>,
}

impl Types {
    /// Adds a type's scope as `fill` makes it, unless it is there, and gives the type's full name.
    fn add(
        &mut self,
        module: &str,
        name: &str,
        fill: impl FnOnce(&mut Self, &mut DescriptorProto),
    ) -> String {
        let scope_name = format!("{}_{name}", module.replace("::", "_"));
        if self.scope_names.insert(scope_name.clone()) {
            let mut scope = named(&scope_name);
            fill(self, &mut scope);
            self.scopes.push(scope);
        }
        format!(".{scope_name}.{name}")
    }

    fn add_message(&mut self, declaration: &Declaration) -> String {
        self.add(declaration.module, declaration.name, |types, scope| {
            scope.nested_type.push(types.message(declaration.name, declaration.fields));
        })
    }

    fn message(&mut self, name: &str, fields: &[FieldDeclaration]) -> DescriptorProto {
        let mut message = named(name);
        for declared in fields {
            let mut field = FieldDescriptorProto {
                name: Some(declared.name.trim_start_matches("r#").into()),
                number: Some(declared.tag),
                label: Some(Label::Optional.into()),
                oneof_index: declared.oneof.map(|oneof| oneof_index(&mut message, oneof)),
                ..Default::default()
            };
            self.set_type(&mut message, &mut field, (declared.shape)());
            message.field.push(field);
        }
        message
    }

    fn set_type(
        &mut self,
        message: &mut DescriptorProto,
        field: &mut FieldDescriptorProto,
        shape: Shape,
    ) {
        match shape {
            Shape::Scalar(scalar) => field.set_type(scalar),
            Shape::Enum { module, name, values } => {
                field.set_type(Type::Enum);
                let fill = |_: &mut Self, scope: &mut DescriptorProto| {
                    scope.enum_type.push(enumeration(name, values));
                };
                field.type_name = Some(self.add(module, name, fill));
            }
            Shape::Message(declaration) => {
                field.set_type(Type::Message);
                field.type_name = Some(self.add_message(&declaration));
            }
            Shape::Optional(inner) => {
                // Protobuf gives a scalar presence by making it the only member of a oneof.
                if !matches!(*inner, Shape::Message(_)) {
                    field.proto3_optional = Some(true);
                    field.oneof_index = Some(oneof_index(message, &format!("_{}", field.name())));
                }
                self.set_type(message, field, *inner);
            }
            Shape::Repeated(item) => {
                field.set_label(Label::Repeated);
                self.set_type(message, field, *item);
            }
            Shape::Map { key, value } => {
                let name = format!("Entry{}", field.number());
                let fields = [
                    FieldDeclaration { tag: 1, name: "key", shape: key, oneof: None },
                    FieldDeclaration { tag: 2, name: "value", shape: value, oneof: None },
                ];
                let mut entry = self.message(&name, &fields);
                entry.options =
                    Some(MessageOptions { map_entry: Some(true), ..Default::default() });
                message.nested_type.push(entry);
                field.set_label(Label::Repeated);
                field.set_type(Type::Message);
                field.type_name = Some(name);
            }
        }
    }
}

fn named(name: &str) -> DescriptorProto {
    DescriptorProto { name: Some(name.into()), ..Default::default() }
}

/// The index of the oneof called `name`, which is added if it is not the last one declared.
fn oneof_index(message: &mut DescriptorProto, name: &str) -> i32 {
    if message.oneof_decl.last().is_none_or(|last| last.name() != name) {
        message.oneof_decl.push(OneofDescriptorProto { name: Some(name.into()), options: None });
    }
    message.oneof_decl.len() as i32 - 1
}

fn enumeration(name: &str, values: &[(&str, i32)]) -> EnumDescriptorProto {
    let values = values.iter().map(|(variant, number)| EnumValueDescriptorProto {
        name: Some(screaming_snake_case(variant)),
        number: Some(*number),
        options: None,
    });
    EnumDescriptorProto { name: Some(name.into()), value: values.collect(), ..Default::default() }
}

fn screaming_snake_case(variant: &str) -> String {
    let mut name = String::new();
    for letter in variant.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}
