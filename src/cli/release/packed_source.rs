//! A copy of a source that waits while the engine runs. Attributes take far less memory as text.

use anyhow::Result;
use serde_json::Value;
use tf2kcc_core::model::source::{Resource, Source};

pub struct PackedSource {
    /// What a forecast reads of it, but for the resources.
    heading: Source,
    /// Each without its attributes, and those as JSON.
    resources: Vec<(Resource, Box<str>)>,
}

impl PackedSource {
    pub fn of(source: &Source) -> Self {
        let pack = |resource: &Resource| {
            let mut resource = resource.clone();
            let attributes = Value::Object(std::mem::take(&mut resource.attributes));
            (resource, attributes.to_string().into())
        };
        let heading = Source {
            name: source.name.clone(),
            lineage: source.lineage.clone(),
            terraform_version: source.terraform_version.clone(),
            ..Source::default()
        };
        Self { heading, resources: source.resources.iter().map(pack).collect() }
    }

    pub fn name(&self) -> &str {
        &self.heading.name
    }

    pub fn unpack(&self) -> Result<Source> {
        let unpack = |(resource, attributes): &(Resource, Box<str>)| {
            Ok(Resource { attributes: serde_json::from_str(attributes)?, ..resource.clone() })
        };
        let resources = self.resources.iter().map(unpack).collect::<Result<_>>()?;
        Ok(Source { resources, ..self.heading.clone() })
    }
}
