//! Remote modules whose `path.module` has found its way into the state. In a copy it is another.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use tf2kcc_core::state::address::Address;

use crate::config::Call;
use crate::instance::Instance;

/// For each directory that `init` has made, an instance that stays and holds its path.
pub struct StoredPaths(HashMap<String, Address>);

impl StoredPaths {
    pub fn of(instances: &[Instance]) -> Self {
        static INSTALLED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\.terraform/modules/([\w.-]+)").expect("a valid pattern")
        });
        let mut holders = HashMap::new();
        for instance in instances.iter().filter(|instance| !instance.leaves) {
            for found in INSTALLED.captures_iter(&instance.attributes.to_string()) {
                holders.entry(found[1].to_owned()).or_insert_with(|| instance.stored.clone());
            }
        }
        Self(holders)
    }

    pub fn holder(&self, call: &Call) -> Option<&Address> {
        let labels: Vec<_> = call.address.0.iter().map(|it| it.name.label.as_str()).collect();
        self.0.get(&labels.join(".")).filter(|_| call.is_remote)
    }
}
