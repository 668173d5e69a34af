//! The catalog's messages, as descriptors.

use std::sync::LazyLock;

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, EnumValueDescriptorProto, FieldDescriptorProto,
    FileDescriptorProto, MessageOptions,
};
use prost_reflect::{DescriptorPool, MessageDescriptor};
use tf2kcc_catalog::grpc::GRPC_APIS;

/// One file of proto2, in which a value is there only if it was sent.
static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut pool = DescriptorPool::global();
    let file = FileDescriptorProto {
        name: Some("catalog.proto".into()),
        dependency: pool.files().map(|file| file.name().into()).collect(),
        message_type: GRPC_APIS
            .messages
            .iter()
            .map(message)
            .chain(GRPC_APIS.enums.iter().map(enumeration))
            .collect(),
        ..Default::default()
    };
    pool.add_file_descriptor_proto(file).expect("a test builds it");
    pool
});

pub fn descriptor(name: &str) -> Option<MessageDescriptor> {
    POOL.get_message_by_name(&flat(name)).or_else(|| POOL.get_message_by_name(name))
}

fn flat(name: &str) -> String {
    name.replace('.', "_")
}

fn message((name, fields): (&String, &String)) -> DescriptorProto {
    let mut message = DescriptorProto { name: Some(flat(name)), ..Default::default() };
    for words in fields.split_terminator(',').map(|it| Vec::from_iter(it.split(' '))) {
        let listed = |it| FieldDescriptorProto { label: Some(Label::Repeated.into()), ..it };
        message.field.extend(match words[..] {
            [number, name, kind] => Some(field(number, name, kind)),
            [number, name, _, kind] => Some(listed(field(number, name, kind))),
            [number, name, _, key, kind] => {
                let entry = format!("Entry{number}");
                message.nested_type.push(DescriptorProto {
                    name: Some(entry.clone()),
                    field: vec![field("1", "key", key), field("2", "value", kind)],
                    options: Some(MessageOptions { map_entry: Some(true), ..Default::default() }),
                    ..Default::default()
                });
                Some(listed(field(number, name, &entry)))
            }
            _ => None,
        });
    }
    message
}

fn field(number: &str, name: &str, kind: &str) -> FieldDescriptorProto {
    let scalar = Type::from_str_name(&format!("TYPE_{}", kind.to_uppercase()));
    let type_name = match kind {
        _ if GRPC_APIS.enums.contains_key(kind) => format!("{}.Values", flat(kind)),
        _ if GRPC_APIS.messages.contains_key(kind) => flat(kind),
        _ => kind.into(),
    };
    FieldDescriptorProto {
        name: Some(name.into()),
        number: number.parse().ok(),
        label: Some(Label::Optional.into()),
        r#type: scalar.map(Into::into),
        type_name: scalar.is_none().then_some(type_name),
        ..Default::default()
    }
}

/// Each is in a message of its own, since the names of its values count in the scope around it.
fn enumeration((name, values): (&String, &String)) -> DescriptorProto {
    let value = |(number, name): (&str, &str)| EnumValueDescriptorProto {
        name: Some(name.into()),
        number: number.parse().ok(),
        options: None,
    };
    let value = values.split(',').filter_map(|it| it.split_once(' ')).map(value).collect();
    let values = EnumDescriptorProto { name: Some("Values".into()), value, ..Default::default() };
    DescriptorProto { name: Some(flat(name)), enum_type: vec![values], ..Default::default() }
}
