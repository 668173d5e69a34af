//! `cargo xtask grpc`: protocol buffers in, `crates/catalog/grpc.json` out.

use anyhow::{Context, Result};
use protox::prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor, ReflectMessage,
    Value,
};
use serde::Deserialize;
use tf2kcc_catalog::grpc::{GrpcApis, GrpcMethod};
use wildmatch::WildMatch;

use crate::googleapis::GoogleapisArgs;

/// Of the well-known types, those whose own JSON form would refuse what controllers and APIs send.
const SPELT_OUT: [&str; 3] = ["Any", "Empty", "FieldMask"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrpcRules {
    files: Vec<String>,
}

pub fn run(args: &GoogleapisArgs) -> Result<()> {
    let folder = crate::project_root().join("crates/catalog");
    let rules: GrpcRules =
        toml::from_str(&std::fs::read_to_string(folder.join("rules/shapes/grpc.toml"))?)?;
    let patterns = Vec::from_iter(rules.files.iter().map(|it| WildMatch::new(it)));
    let is_wanted =
        |file: &str| file.ends_with(".proto") && patterns.iter().any(|it| it.matches(file));
    let mut compiler = protox::Compiler::new([&args.googleapis])?;
    for entry in walkdir::WalkDir::new(args.googleapis.join("google")) {
        let file = entry?.path().strip_prefix(&args.googleapis)?.to_string_lossy().into_owned();
        if is_wanted(&file) {
            compiler.open_file(&file)?;
        }
    }
    let mut apis = GrpcApis { googleapis: args.googleapis_commit.clone(), ..GrpcApis::default() };
    for service in
        compiler.descriptor_pool().services().filter(|it| is_wanted(it.parent_file().name()))
    {
        for method in
            service.methods().filter(|it| !it.is_client_streaming() && !it.is_server_streaming())
        {
            add_method(&method, &mut apis)?;
        }
    }
    eprintln!("{} methods, {} messages", apis.methods.len(), apis.messages.len());
    Ok(std::fs::write(
        folder.join("grpc.json"),
        crate::shapes::lines(&serde_json::json!(apis), 2) + "\n",
    )?)
}

fn add_method(method: &MethodDescriptor, apis: &mut GrpcApis) -> Result<()> {
    let (pool, options, service) =
        (method.parent_pool(), method.options(), method.parent_service());
    let option = |name: &str| {
        let extension = pool.get_extension_by_name(name).filter(|it| options.has_extension(it))?;
        options.get_extension(&extension).as_message().cloned()
    };
    let Some(rule) = option("google.api.http") else { return Ok(()) };
    let more =
        rule.get_field_by_name("additional_bindings").context("`google.api.http` has changed")?;
    let rules = [&rule]
        .into_iter()
        .chain(more.as_list().into_iter().flatten().filter_map(Value::as_message));
    let result = option("google.longrunning.operation_info").map(|info| {
        let name = text(&info, "response_type");
        let own = pool.get_message_by_name(&format!("{}.{name}", service.package_name()));
        own.or_else(|| pool.get_message_by_name(&name))
            .with_context(|| format!("there is no {name}"))
    });
    let is_long_running = result.is_some();
    let [input, output] = [method.input(), result.transpose()?.unwrap_or(method.output())]
        .map(|it| add_message(&it, apis));
    let described = GrpcMethod {
        input,
        output,
        is_long_running,
        bindings: rules.filter_map(binding).collect(),
    };
    apis.methods.insert(format!("{}/{}", service.full_name(), method.name()), described);
    Ok(())
}

fn text(message: &DynamicMessage, field: &str) -> String {
    message
        .get_field_by_name(field)
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn binding(rule: &DynamicMessage) -> Option<[String; 3]> {
    let pattern = rule.descriptor().oneofs().next()?.fields().find(|it| rule.has_field(it))?;
    Some([pattern.name().to_uppercase(), text(rule, pattern.name()), text(rule, "body")])
}

fn add_message(message: &MessageDescriptor, apis: &mut GrpcApis) -> String {
    let name = message.full_name().to_owned();
    let is_well_known =
        message.package_name() == "google.protobuf" && !SPELT_OUT.contains(&message.name());
    if !is_well_known && !apis.messages.contains_key(&name) {
        // A message may hold itself.
        apis.messages.insert(name.clone(), String::new());
        let fields = message
            .fields()
            .map(|it| format!("{} {} {}", it.number(), it.name(), add_field(&it, apis)));
        let fields = Vec::from_iter(fields).join(",");
        apis.messages.insert(name.clone(), fields);
    }
    name
}

fn add_field(field: &FieldDescriptor, apis: &mut GrpcApis) -> String {
    let element = match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            let [key, value] = [entry.map_entry_key_field(), entry.map_entry_value_field()]
                .map(|it| add_field(&it, apis));
            return format!("map {key} {value}");
        }
        Kind::Message(message) => add_message(&message, apis),
        Kind::Enum(values) => {
            let listed =
                Vec::from_iter(values.values().map(|it| format!("{} {}", it.number(), it.name())));
            apis.enums.insert(values.full_name().into(), listed.join(","));
            values.full_name().into()
        }
        scalar => format!("{scalar:?}"),
    };
    if field.is_list() { format!("list {element}") } else { element }
}
