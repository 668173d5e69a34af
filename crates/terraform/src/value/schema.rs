//! An instance's attributes as a value. A state stores sets like lists, and maps like objects.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tf2kcc_catalog::restatement::Restatement;

use super::{Provenance, Term, ValueType};
use crate::config::references::{Paths, within};
use crate::instance::Instance;
use crate::secrets::Secrets;
use crate::tool::Tool;

#[derive(Clone)]
pub enum TypeSource {
    /// The tool runs where they are installed. The catalog stands in for what they cannot tell.
    Providers(Tool),
    Catalog,
    /// Nothing will be written, and the release itself can ask the providers.
    Guess,
}

pub struct Schemas<'a> {
    pub secrets: &'a Secrets,
    source: TypeSource,
    /// By type, with `data.` before a data source's. Asking takes seconds, so it waits for a need.
    installed: OnceCell<HashMap<String, Box<RawValue>>>,
}

#[derive(Deserialize)]
struct PrintedSchemas {
    provider_schemas: BTreeMap<String, ProviderSchema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderSchema {
    resource_schemas: HashMap<String, Box<RawValue>>,
    data_source_schemas: HashMap<String, Box<RawValue>>,
}

impl<'a> Schemas<'a> {
    pub fn new(secrets: &'a Secrets, source: TypeSource) -> Self {
        Self { secrets, source, installed: OnceCell::new() }
    }

    pub fn is_forecast(&self) -> bool {
        matches!(self.source, TypeSource::Guess)
    }

    /// The part of an instance that these paths read.
    pub fn term(&self, instance: &Instance, paths: &Paths) -> Term {
        let provenance = Provenance {
            owner: &instance.address.to_string(),
            is_secret: &|path, value| self.secrets.forbid(instance, path, value),
        };
        let mut attributes = instance.attributes.as_object().cloned().unwrap_or_default();
        attributes.retain(|name, _| !within(paths, Some(name), false).is_empty());
        let attributes = Value::Object(attributes);
        let read = |of_type: &ValueType| provenance.term(&attributes, of_type).narrowed(paths);
        let plain = read(&ValueType::Object(BTreeMap::new()));
        match self.source {
            _ if plain.needs_no_types() => plain,
            TypeSource::Guess => read(&ValueType::guess(&attributes)),
            _ => read(&self.type_of(instance.terraform_type())),
        }
    }

    fn type_of(&self, terraform_type: &str) -> ValueType {
        if terraform_type == "terraform_data" {
            let names = ["input", "output", "triggers_replace"];
            return ValueType::Object(names.map(|it| (it.to_owned(), ValueType::Dynamic)).into());
        }
        match self.installed_schema(terraform_type) {
            Some(schema) => ValueType::of_block(&schema["block"]),
            _ => {
                let mapping = self.secrets.catalog.mapping_of_type(terraform_type);
                let mapping = mapping.filter(|_| Restatement::of(terraform_type).is_none());
                ValueType::of_attributes(mapping.map_or(&[], |mapping| &mapping.attributes))
            }
        }
    }

    /// For an attribute that the newest provider marks, which older ones may not.
    pub fn provider_marks(&self, terraform_type: &str, attribute: &str) -> bool {
        let schema = self.installed_schema(terraform_type);
        schema.is_none_or(|it| it["block"]["attributes"][attribute]["sensitive"] == true)
    }

    fn installed_schema(&self, terraform_type: &str) -> Option<Value> {
        let installed = self.installed.get_or_init(|| self.ask().unwrap_or_default());
        serde_json::from_str(installed.get(terraform_type)?.get()).ok()
    }

    fn ask(&self) -> Option<HashMap<String, Box<RawValue>>> {
        let TypeSource::Providers(tool) = &self.source else { return None };
        let printed = tool.provider_schemas().ok()?;
        let printed: PrintedSchemas = serde_json::from_slice(&printed).ok()?;
        let mut schemas = HashMap::new();
        // `google-beta` sorts after `google`, and has all of its attributes.
        for provider in printed.provider_schemas.into_values() {
            schemas.extend(provider.resource_schemas);
            let data = provider.data_source_schemas.into_iter();
            schemas.extend(data.map(|(name, schema)| (format!("data.{name}"), schema)));
        }
        Some(schemas)
    }
}
