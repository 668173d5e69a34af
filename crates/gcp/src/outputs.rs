//! The values of an API's answer that the server sets, and keeps although a write leaves them out.

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Attribute, Mapping, Role};

use super::leftovers::is_listed;

/// As rules in the form of [`tf2kcc_catalog::model::Api::ignored`].
pub struct ServerFields(Vec<String>);

impl ServerFields {
    pub fn of(catalog: &Catalog, mapping: Option<&Mapping>) -> Self {
        let mut rules = catalog.index.api_ignored.clone();
        if let Some(mapping) = mapping {
            rules.extend(mapping.api.iter().flat_map(|api| &api.ignored).cloned());
            let (mut outputs, mut settings) = (Vec::new(), Vec::new());
            collect(&mapping.attributes, "", &mut outputs, &mut settings);
            // Some outputs only repeat a setting.
            let is_a_setting = |path: &String| {
                is_listed(&settings, &Vec::from_iter(path.split('.')), &Value::Null)
            };
            rules.extend(outputs.into_iter().filter(|path| !is_a_setting(path)));
        }
        Self(rules)
    }

    /// `path` is dotted, and has no indexes.
    pub fn hold(&self, path: &str, value: &Value) -> bool {
        is_listed(&self.0, &Vec::from_iter(path.split('.')), value)
    }
}

fn collect(all: &[Attribute], block: &str, outputs: &mut Vec<String>, settings: &mut Vec<String>) {
    for attribute in all {
        for path in attribute.api.as_deref().unwrap_or(&attribute.name).split('|') {
            let path = match path.strip_prefix('/') {
                Some(from_root) => from_root.to_owned(),
                None => format!("{block}.{path}"),
            };
            let without_tests: String = path.split(['[', ']']).step_by(2).collect();
            let steps = without_tests.split('.').filter(|step| !step.is_empty());
            let path = Vec::from_iter(steps).join(".");
            if attribute.role == Role::Output {
                outputs.push(path);
            } else {
                collect(&attribute.attributes, &path, outputs, settings);
                outputs.extend(server_defaults(attribute).map(|it| format!("{path}={it}")));
                settings.push(path);
            }
        }
    }
}

/// Of a setting that no manifest can state, the values that the server puts back when a write
/// leaves it out. The verdict excuses the same.
fn server_defaults(attribute: &Attribute) -> impl Iterator<Item = &str> {
    let idle = attribute.idle.iter().filter(|_| attribute.cleared && attribute.flatten.is_empty());
    idle.filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn outputs_and_defaults_are_the_servers_and_settings_are_not() {
        let catalog = Catalog::load(None);
        let fields = ServerFields::of(&catalog, catalog.mapping("google_sql_database_instance"));
        for (path, value, is_held) in [
            ("createTime", json!("then"), true),
            ("ipAddresses", json!([]), true),
            ("settings.backupConfiguration.backupTier", json!("STANDARD"), true),
            ("settings.replicationLagMaxSeconds", json!(31536000), true),
            ("settings.replicationLagMaxSeconds", json!(300), false),
            ("settings.availabilityType", json!("REGIONAL"), false),
            ("settings.ipConfiguration.serverCaMode", json!("GOOGLE_MANAGED_INTERNAL_CA"), true),
            ("settings.ipConfiguration.serverCaMode", json!("GOOGLE_MANAGED_CAS_CA"), false),
            ("settings", json!({}), false),
        ] {
            assert_eq!(fields.hold(path, &value), is_held, "{path}");
        }
    }
}
