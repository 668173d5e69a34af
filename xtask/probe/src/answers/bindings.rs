//! What the catalog claims of each path of an answer. It decides only which probe a value goes to,
//! and helps to make the value plausible.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;
use tf2kcc_catalog::dotted::below;
use tf2kcc_catalog::model::{Attribute, Field, Mapping, Role, Shape};
use tf2kcc_catalog::template;

use crate::sources::provider;

#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub attribute: &'a Attribute,
    pub field: Option<&'a Field>,
    /// Whether the kind has a place for it.
    pub is_expressible: bool,
    /// None if the provider that makes the states lacks it.
    pub declaration: Option<&'a Value>,
}

#[derive(Default)]
pub struct Bindings<'a> {
    /// By [`folded`] path.
    by_path: HashMap<String, Binding<'a>>,
    /// The folded paths of each attribute.
    paths: HashMap<String, Vec<String>>,
}

/// A path without letter case and underscores, which the catalog's paths do not go by.
pub fn folded(path: &str) -> String {
    path.replace('_', "").to_lowercase()
}

pub fn joined(parent: &str, name: &str) -> String {
    match (parent, name.strip_prefix('/')) {
        (_, Some(from_root)) => from_root.to_owned(),
        _ if name == "." || name.is_empty() => parent.to_owned(),
        ("", _) => name.to_owned(),
        _ => format!("{parent}.{name}"),
    }
}

/// `disks[boot].source` is `disks.source`.
pub fn without_tests(path: &str) -> String {
    let steps: String = path.split(['[', ']']).step_by(2).collect();
    steps.trim_start_matches('.').to_owned()
}

impl<'a> Bindings<'a> {
    pub fn of(mapping: &'a Mapping, schema: Option<&'a Value>) -> Self {
        let mut readers = HashMap::new();
        let fields = mapping.annotations.iter().chain(&mapping.object_name).chain([&mapping.spec]);
        fields.for_each(|field| find_readers(field, "", &mut readers));
        let mut bindings = Self::default();
        let bind = |path: &str, attribute: &'a Attribute| Binding {
            attribute,
            field: readers.get(path).copied(),
            is_expressible: readers.contains_key(path)
                || mapping.labels.iter().any(|labels| labels == path)
                || matches!(attribute.role, Role::Name | Role::Alias),
            declaration: schema.map_or(Some(&Value::Null), |it| provider::declaration(it, path)),
        };
        bindings.add(&mapping.attributes, "", "", &bind);
        bindings
    }

    fn add(
        &mut self,
        attributes: &'a [Attribute],
        block: &str,
        object: &str,
        bind: &impl Fn(&str, &'a Attribute) -> Binding<'a>,
    ) {
        for attribute in attributes {
            let own = joined(block, &attribute.name);
            let binding = bind(&own, attribute);
            let alternatives = without_tests(attribute.api.as_deref().unwrap_or(&attribute.name));
            for path in alternatives.split('|').map(|path| joined(object, &folded(path))) {
                let rank = |it: &Binding| {
                    (it.is_expressible, it.attribute.role != Role::Output, it.declaration.is_some())
                };
                let is_virtual = path == object && !attribute.attributes.is_empty();
                if !is_virtual && self.get(&path).is_none_or(|held| rank(&held) < rank(&binding)) {
                    self.by_path.insert(path.clone(), binding);
                }
                self.add(&attribute.attributes, &own, &path, bind);
                self.paths.entry(own.clone()).or_default().push(path);
            }
        }
    }

    pub fn get(&self, folded_path: &str) -> Option<Binding<'a>> {
        self.by_path.get(folded_path).copied()
    }

    pub fn has_below(&self, folded_path: &str) -> bool {
        let start = format!("{folded_path}.");
        self.by_path.keys().any(|path| path.starts_with(&start))
    }

    /// The innermost attribute that is a block and stands for nothing but an object around a path.
    pub fn block_around(&self, folded_path: &str) -> String {
        let is_around = |path: &String| {
            let is_block = self.get(path).is_some_and(|it| it.attribute.shape == Shape::Object);
            is_block && path != folded_path && below(folded_path, path).is_some()
        };
        let blocks = self.paths.iter().filter(|(_, paths)| paths.iter().all(is_around));
        // The shortest name, so that a block comes before those in it that stand for the same object.
        let innermost =
            blocks.min_by_key(|(name, paths)| (Reverse(paths[0].len()), name.len(), *name));
        innermost.map(|(name, _)| name.clone()).unwrap_or_default()
    }

    pub fn path_of(&self, attribute: &str) -> Option<String> {
        self.paths.get(attribute)?.first().cloned()
    }
}

/// The field that reads each attribute path.
fn find_readers<'a>(field: &'a Field, block: &str, readers: &mut HashMap<String, &'a Field>) {
    let read = field.from.iter().flat_map(|from| template::variables(from));
    let paths: Vec<String> =
        read.filter(|name| !name.starts_with('@')).map(|name| joined(block, name)).collect();
    let spelling = field.fields.first().filter(|_| field.choice).unwrap_or(field);
    for path in paths.iter().filter(|path| *path != block) {
        readers.entry(path.clone()).or_insert(spelling);
    }
    let blocks = if paths.is_empty() { vec![block.to_owned()] } else { paths };
    for (inner, block) in field.fields.iter().flat_map(|it| blocks.iter().map(move |at| (it, at))) {
        find_readers(inner, block, readers);
    }
}
