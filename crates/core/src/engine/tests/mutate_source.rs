//! Changes one configurable value of the source at a time, keeps the manifest, and expects a finding.

use serde_json::{Value, json};
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Field, Reason, Role, Shape};
use tf2kcc_catalog::template::variables;

use crate::estate::Subject;
use crate::manifest::Object;
use crate::verify::Verifier;

/// Of one object. Past this many they are thinned out evenly.
const MOST_MUTATIONS: usize = 60;

/// The ends of the paths whose change goes unnoticed, each with the reason. So does that of a
/// secret, whose finding hides its value, and of a second spelling; see [`repeats`].
const UNNOTICED: [(&str, &str); 6] = [
    ("availability.enabled", "the provider allows only `true`"),
    ("alloydb_cluster.dataplex_config.enabled", "the provider reads no answer as off"),
    ("router_peer.enable_ipv4", "the provider reads no answer as off"),
    ("bigquery_table.require_partition_filter", "its older spelling counts while it is off"),
    ("config.enable_private_environment", "a control plane range says the same while it is off"),
    ("ip_configuration.require_ssl", "`ssl_mode` says the same while it is off"),
];

struct SourceMutation {
    pointer: String,
    path: String,
    value: Value,
}

pub fn try_all(subject: &Subject, object: &Object, verifier: &Verifier) -> Vec<Option<String>> {
    let mapping = subject.mapping;
    let before = verifier.check(subject, object, false).findings;
    let mut excused = Vec::from_iter(mapping.labels.iter().skip(1).cloned());
    repeats(&mapping.spec, "", &mut excused);
    let mut mutations = Vec::new();
    of_block(&mapping.attributes, &subject.values.attributes, ("", ""), &mut mutations);
    mutations.retain(|mutation| {
        let is_below =
            |path: &String| format!("{}.", mutation.path).starts_with(&format!("{path}."));
        let whole = format!("{}.{}", mapping.name, mutation.path);
        !excused.iter().any(is_below) && UNNOTICED.iter().all(|(end, _)| !whole.ends_with(end))
    });
    let step = mutations.len().div_ceil(MOST_MUTATIONS).max(1);
    let try_one = |mutation: SourceMutation| {
        let mut attributes = subject.values.attributes.clone();
        let (block, name) = mutation.pointer.rsplit_once('/').unwrap();
        attributes.pointer_mut(block).unwrap()[name] = mutation.value;
        let mut changed = Subject::new(mapping, attributes, 0, false);
        changed.values.adjusted = subject.values.adjusted.clone();
        let is_noticed = verifier.check(&changed, object, false).findings != before;
        (!is_noticed).then(|| format!("{}.{}", mapping.name, mutation.path))
    };
    mutations.into_iter().step_by(step).map(try_one).collect()
}

/// Collects the attributes that the catalog says another one repeats, or that never reach GCP.
fn repeats(parent: &Field, block: &str, paths: &mut Vec<String>) {
    let whole = |name: &str| match name.strip_prefix('/') {
        Some(path) => path.to_owned(),
        None if name == "." => block.to_owned(),
        None => join(block, name),
    };
    for field in &parent.fields {
        let reason = field.omit.as_ref().map(|omit| omit.reason);
        let first = usize::from(!matches!(reason, Some(Reason::Alias | Reason::Client)));
        paths.extend(field.from.iter().skip(first).flat_map(|from| variables(from)).map(whole));
        field.from.iter().for_each(|from| repeats(field, &whole(from), paths));
    }
}

fn of_block(
    attributes: &[Attribute],
    block: &Value,
    (pointer, path): (&str, &str),
    mutations: &mut Vec<SourceMutation>,
) {
    for attribute in attributes.iter().filter(|it| it.role == Role::Configurable && !it.sensitive) {
        let pointer = format!("{pointer}/{}", attribute.name);
        let path = join(path, &attribute.name);
        let old = &block[&attribute.name];
        if attribute.shape != Shape::Object {
            let value = another(attribute, old);
            mutations.push(SourceMutation { pointer, path, value });
        } else if old[0].is_object() {
            of_block(&attribute.attributes, &old[0], (&format!("{pointer}/0"), &path), mutations);
        }
    }
}

/// A value that differs from the old one, and is not the default.
fn another(attribute: &Attribute, old: &Value) -> Value {
    let single = match attribute.shape {
        Shape::Boolean if old.is_null() => (!attribute.zero_is_chosen).into(),
        Shape::Boolean => (*old != true).into(),
        Shape::Integer | Shape::Number => 7777.into(),
        Shape::Map => json!({"novel": "another"}),
        _ => "another".into(),
    };
    if attribute.list { json!([single]) } else { single }
}
