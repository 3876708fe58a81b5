//! The syntax in which messages are declared.

/// Declares protobuf messages and enums, with LND's tags and field names.
///
/// ```text
/// messages! {
///     struct Example {
///         1 memo: String,                      // also bool, i32, i64, u32, u64, f32, f64
///         2 r_hash: Vec<u8>,                   // bytes
///         3 r#type: AddressType,               // an enum
///         4 chan_point: Option<ChannelPoint>,  // a message; without Option it is always sent
///         5 htlc_id: Option<u64>,              // `optional uint64`
///         6 hops: Vec<Hop>,                    // repeated
///         7 records: BTreeMap<u64, Vec<u8>>,   // a map
///         // After the other fields. This declares the enum `Limit` and `limit: Option<Limit>`.
///         oneof limit: Limit {
///             8 fixed: Fixed(i64),
///             9 percent: Percent(i64),
///         }
///     }
///
///     // The first value is 0 and the default. `WitnessPubkeyHash` is `WITNESS_PUBKEY_HASH`.
///     enum AddressType {
///         WitnessPubkeyHash = 0,
///         TaprootPubkey = 4,
///     }
/// }
/// ```
///
/// A type's own name is never sent, so it may differ from LND's. A request declares only the
/// fields and enum values that are honoured: one that sets any other is refused before its handler
/// runs. It declares each enum field, if only with its default value, since REST clients send that
/// by name. A response declares every field that LND's REST emits.
macro_rules! messages {
    ($($(#[$attribute:meta])* $keyword:ident $name:ident { $($body:tt)* })*) => {
        $($crate::lnd::schema::messages!(@$keyword $(#[$attribute])* $name { $($body)* });)*
    };

    (@struct $(#[$attribute:meta])* $name:ident {
        $($(#[$field_attribute:meta])* $tag:literal $field:ident: $type:ty,)*
        $(oneof $oneof:ident: $choice:ident {
            $($member_tag:literal $member:ident: $variant:ident($member_type:ty),)+
        })*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(crate) struct $name {
            $($(#[$field_attribute])* pub(crate) $field: $type,)*
            $(pub(crate) $oneof: Option<$choice>,)*
        }

        $(
            #[derive(Clone, Debug, PartialEq)]
            #[allow(clippy::enum_variant_names, clippy::large_enum_variant)]
            pub(crate) enum $choice {
                $($variant($member_type),)+
            }
        )*

        // A message may have no fields, or no oneof.
        #[allow(unused_imports, unused_variables)]
        const _: () = {
            use prost_reflect::{DynamicMessage, Kind, Value};
            use $crate::lnd::schema::{self, Declaration, FieldDeclaration, FieldType, Shape};
            use $crate::lnd::status::Status as Refusal;

            impl schema::Message for $name {
                fn declaration() -> Declaration {
                    const FIELDS: &[FieldDeclaration] = &[
                        $(FieldDeclaration {
                            tag: $tag,
                            name: stringify!($field),
                            shape: <$type as FieldType>::shape,
                            oneof: None,
                        },)*
                        $($(FieldDeclaration {
                            tag: $member_tag,
                            name: stringify!($member),
                            shape: <$member_type as FieldType>::shape,
                            oneof: Some(stringify!($oneof)),
                        },)+)*
                    ];
                    Declaration { module: module_path!(), name: stringify!($name), fields: FIELDS }
                }

                fn write(self, message: &mut DynamicMessage) {
                    $(schema::set_field(message, $tag, self.$field);)*
                    $(match self.$oneof {
                        $(Some($choice::$variant(value)) => {
                            schema::set_field(message, $member_tag, value)
                        })+
                        None => {}
                    })*
                }

                fn read(message: &mut DynamicMessage) -> Result<Self, Refusal> {
                    Ok(Self {
                        $($field: schema::take_field(message, $tag)?.unwrap_or_default(),)*
                        $($oneof: None$(
                            .or(schema::take_field(message, $member_tag)?.map($choice::$variant))
                        )+,)*
                    })
                }
            }

            impl FieldType for $name {
                fn shape() -> Shape {
                    Shape::Message(<Self as schema::Message>::declaration())
                }

                fn into_value(self, kind: &Kind) -> Option<Value> {
                    schema::message_into_value(self, kind)
                }

                fn from_value(value: Value) -> Result<Self, Refusal> {
                    schema::message_from_value(value)
                }
            }
        };
    };

    (@enum $(#[$attribute:meta])* $name:ident {
        $(#[$first_attribute:meta])* $first:ident = 0,
        $($(#[$variant_attribute:meta])* $variant:ident = $number:literal,)*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names)]
        pub(crate) enum $name {
            $(#[$first_attribute])*
            #[default]
            $first = 0,
            $($(#[$variant_attribute])* $variant = $number,)*
        }

        const _: () = {
            use prost_reflect::{Kind, Value};
            use $crate::lnd::schema::{self, FieldType, Shape};
            use $crate::lnd::status::Status as Refusal;

            impl FieldType for $name {
                fn shape() -> Shape {
                    Shape::Enum {
                        module: module_path!(),
                        name: stringify!($name),
                        values: &[(stringify!($first), 0), $((stringify!($variant), $number),)*],
                    }
                }

                fn into_value(self, _: &Kind) -> Option<Value> {
                    Some(Value::EnumNumber(self as i32))
                }

                fn from_value(value: Value) -> Result<Self, Refusal> {
                    match value.as_enum_number().unwrap_or_default() {
                        0 => Ok(Self::$first),
                        $($number => Ok(Self::$variant),)*
                        other => Err(schema::undeclared_value(other, stringify!($name))),
                    }
                }
            }
        };
    };
}

pub(crate) use messages;
