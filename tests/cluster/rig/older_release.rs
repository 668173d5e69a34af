//! The release that `TF2KCC_OTHER_RELEASE` names: a checkout of it, or only its number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::Version;
use serde_json::{Value, json};
use tf2kcc_rehearsal::api_server::definitions_in;

use crate::support::fixture;

pub struct OlderRelease {
    pub version: Version,
    checkout: Option<PathBuf>,
}

impl OlderRelease {
    pub fn chosen() -> Option<Self> {
        let given = std::env::var("TF2KCC_OTHER_RELEASE").ok()?;
        let number = || std::fs::read_to_string(Path::new(&given).join("version/VERSION")).unwrap();
        Some(match given.parse() {
            Ok(version) => Self { version, checkout: None },
            Err(_) => {
                Self { version: number().trim().parse().unwrap(), checkout: Some(given.into()) }
            }
        })
    }

    /// Without a checkout, they are today's CRDs without the kinds and fields that came later.
    pub fn definitions(&self, newest: &Path) -> BTreeMap<String, String> {
        if let Some(checkout) = &self.checkout {
            return definitions_in(&[checkout.join("config/crds/resources")]).unwrap();
        }
        let mut all = definitions_in(&[newest.into()]).unwrap();
        let kinds: BTreeMap<String, Vec<(Version, Version, Value)>> =
            serde_json::from_value(fixture("crates/catalog/releases.json")["kinds"].take())
                .unwrap();
        for (kind, mut spans) in kinds {
            spans.retain(|(first, last, it)| {
                (first..=last).contains(&&self.version) && it.get("other_code").is_none()
            });
            if spans.iter().any(|span| span.2 == "no_kind") {
                all.remove(&kind);
            } else if let Some(text) = all.get_mut(&kind).filter(|_| !spans.is_empty()) {
                let mut crd = tf2kcc_core::manifest::read::objects(text).unwrap().remove(0).json;
                for version in crd["spec"]["versions"].as_array_mut().unwrap() {
                    spans.iter().for_each(|span| {
                        undo(
                            &span.2,
                            &mut version["schema"]["openAPIV3Schema"]["properties"]["spec"],
                        );
                    });
                }
                *text = crd.to_string();
            }
        }
        all
    }
}

/// A field that was otherwise then takes anything.
fn undo(difference: &Value, spec: &mut Value) -> Option<()> {
    let path = [&difference["lacks"], &difference["has"][0], &difference["constrains"][0]]
        .into_iter()
        .find_map(Value::as_str)?;
    let (above, name) = path.rsplit_once('.').unwrap_or(("", path));
    let holder = above.split_terminator('.').try_fold(spec, |schema, step| {
        let inner = if step == "*" {
            schema.get_mut("additionalProperties")?
        } else {
            schema.get_mut("properties")?.get_mut(step)?
        };
        if inner.get("items").is_some() { inner.get_mut("items") } else { Some(inner) }
    })?;
    let holder = holder.as_object_mut()?;
    holder.retain(|key, _| {
        !["oneOf", "required", "x-kubernetes-validations"].contains(&key.as_str())
    });
    let fields = holder.get_mut("properties")?.as_object_mut()?;
    match difference.get("lacks") {
        Some(_) => fields.remove(name),
        None => fields.insert(name.into(), json!({"x-kubernetes-preserve-unknown-fields": true})),
    };
    Some(())
}
