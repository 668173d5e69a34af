//! All that the catalog knows of the kinds in a comparison.

use std::collections::HashMap;

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::admission::Admission;
use tf2kcc_catalog::condition::anywhere;
use tf2kcc_catalog::edit_hazards::EDIT_HAZARDS;
use tf2kcc_catalog::edits::KindEdits;
use tf2kcc_catalog::model::{Controller, Field, Mapping, Reason};

use crate::estate::identity;
use crate::manifest::Object;
use crate::verify::sourceless;

pub struct Kinds<'c> {
    pub catalog: &'c Catalog,
    facts: HashMap<String, (Admission, KindEdits)>,
}

#[derive(Clone, Copy)]
pub struct KindFacts<'a> {
    pub mapping: &'a Mapping,
    pub admission: &'a Admission,
    pub edits: &'a KindEdits,
}

impl<'c> Kinds<'c> {
    pub fn new<'o>(catalog: &'c Catalog, objects: impl Iterator<Item = &'o Object>) -> Self {
        let mut facts = HashMap::new();
        for kind in objects.map(Object::kind) {
            if !facts.contains_key(kind) {
                facts.insert(kind.to_owned(), (Admission::of(kind), KindEdits::of(kind)));
            }
        }
        Self { catalog, facts }
    }

    /// None if Config Connector has no such kind.
    pub fn of(&self, object: &Object) -> Option<KindFacts<'_>> {
        let (admission, edits) = self.facts.get(object.kind())?;
        let mapping =
            sourceless::mapping_of(object, self.catalog).or(admission.mapping.as_ref())?;
        Some(KindFacts { mapping, admission, edits })
    }

    /// The text of its cloud resource. None if it will get an ID from GCP.
    pub fn identity(&self, object: &Object) -> Option<String> {
        let mapping = self.of(object)?.mapping;
        if mapping.server_generated_id && object.spec()["resourceID"].is_null() {
            return None;
        }
        let namespace = object.name().namespace.unwrap_or_default();
        let by_name = |_: &Field, reference: &serde_json::Value| {
            Some(format!(
                "{}:{}",
                reference["namespace"].as_str().unwrap_or(&namespace),
                reference["name"].as_str()?
            ))
        };
        let identity = identity::of_object(mapping, object, by_name)?;
        let is_parent =
            |field: &&Field| field.reference.is_some() || mapping.annotations.contains(field);
        let mut parents = identity::fields(mapping).filter(is_parent).peekable();
        // Where the object names no parent, its namespace does.
        let is_placed = parents.peek().is_none()
            || parents.any(|it| object.identity_value(mapping, it).is_some());
        Some(if is_placed { identity } else { format!("{identity} namespace={namespace}") })
    }
}

impl KindFacts<'_> {
    /// What gives the object another controller than the one that the catalog describes.
    pub fn selector(&self, object: &Object) -> Option<String> {
        let own =
            format!("{:?}", self.mapping.controller).to_lowercase().replace("terraform", "tf");
        let selects = |key: &&String| {
            object.annotation(key).as_str().is_some_and(|it| !["", "false", &own].contains(&it))
        };
        let annotation = EDIT_HAZARDS
            .selectors
            .iter()
            .find(selects)
            .map(|key| format!("metadata.annotations.{key}"));
        let field = || {
            selecting_field(&self.mapping.spec, "", object)
                .filter(|_| self.mapping.controller != Controller::Direct)
        };
        annotation.or_else(field)
    }
}

fn selecting_field(parent: &Field, above: &str, object: &Object) -> Option<String> {
    parent.fields.iter().find_map(|field| {
        let path = field.path_below(above);
        if !anywhere(object.spec(), &path, &|value| !value.is_null()) {
            return None;
        }
        let selects = field.omit.as_ref().is_some_and(|it| it.reason == Reason::SwitchesController);
        if selects { Some(format!("spec.{path}")) } else { selecting_field(field, &path, object) }
    })
}
