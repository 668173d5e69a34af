//! Visits each text of a resource, with what its surroundings say of it.

use serde_json::{Map, Value};
use tf2kcc_catalog::model::Attribute;

use super::keys::KeyClaim;
use super::{generated, places, scan};
use crate::model::settings::SecretKeys;

#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The attribute, the map's key, the variable's name, or the flag before it.
    key: &'a str,
    /// Whether the key is the provider's, which calls only the name of a secret `secret`.
    is_in_schema: bool,
    /// Whether the key is an attribute's, known to the catalog or not, and not a user's own.
    is_attribute: bool,
    is_in_map: bool,
    pub is_sensitive: bool,
    pub is_label: bool,
    /// Whether the settings call it a secret, if they speak of it.
    pub ruling: Option<bool>,
}

impl<'a> Surroundings<'a> {
    pub fn under(key: &'a str) -> Self {
        Self { key, is_in_map: true, ..Self::default() }
    }

    /// The generated-looking parts of a text that neither their shape nor their place explains.
    pub fn unexplained(&self, text: &str) -> Vec<String> {
        if self.is_attribute && !places::takes_free_text(self.key) {
            return Vec::new();
        }
        generated::unexplained(text, self.key, self.is_label)
    }

    /// Whether the key says that a text is a digest, an ID or a name, and nothing but that.
    pub fn explains(&self, text: &str) -> bool {
        !text.contains(['\n', ' ', '?']) && places::key_explains(self.key, text)
    }

    pub fn claim(&self) -> Option<KeyClaim> {
        scan::claim(self.key).filter(|claim| !self.is_in_schema || *claim >= KeyClaim::Credential)
    }
}

#[derive(Default)]
pub struct TextWalk<'a> {
    /// The settings' entries for this resource.
    pub secret: Vec<&'a SecretKeys>,
    pub not_secret: Vec<&'a SecretKeys>,
}

impl TextWalk<'_> {
    pub fn block(
        &self,
        members: &mut Map<String, Value>,
        attributes: &[Attribute],
        outer: Surroundings,
        visit: &mut impl FnMut(&mut String, Surroundings),
    ) {
        let pair = pair(members);
        for (name, value) in members.iter_mut().filter(|(_, value)| may_hold_text(value)) {
            let attribute = tf2kcc_catalog::attribute(attributes, name);
            let variable = pair.as_ref().filter(|(holder, _)| holder == name).map(|(_, key)| key);
            let here = Surroundings {
                is_in_schema: attribute.is_some() && variable.is_none(),
                is_attribute: !outer.is_in_map && variable.is_none(),
                is_in_map: outer.is_in_map
                    || (value.is_object() && attribute.is_none_or(|it| it.attributes.is_empty())),
                is_sensitive: outer.is_sensitive || attribute.is_some_and(|it| it.sensitive),
                is_label: outer.is_label || (value.is_object() && name.ends_with("labels")),
                ..self.named(variable.unwrap_or(name), outer)
            };
            self.value(value, attribute.map_or(&[], |it| &it.attributes), here, visit);
        }
    }

    pub fn value(
        &self,
        value: &mut Value,
        attributes: &[Attribute],
        here: Surroundings,
        visit: &mut impl FnMut(&mut String, Surroundings),
    ) {
        match value {
            Value::String(text) if !text.is_empty() && !super::is_sealed(text) => visit(text, here),
            Value::Array(items) => {
                let mut flag: Option<String> = None;
                for item in items {
                    let next = item.as_str().filter(|it| is_flag(it)).map(str::to_owned);
                    let flagged = flag.as_deref().filter(|_| next.is_none());
                    self.value(
                        item,
                        attributes,
                        flagged.map_or(here, |it| self.named(it, here)),
                        visit,
                    );
                    flag = next;
                }
            }
            Value::Object(members) => self.block(members, attributes, here, visit),
            _ => {}
        }
    }

    fn named<'k>(&self, key: &'k str, outer: Surroundings<'k>) -> Surroundings<'k> {
        let is_in = |entries: &[&SecretKeys]| entries.iter().any(|entry| entry.names(key));
        let ruling = if outer.ruling == Some(true) || is_in(&self.secret) {
            Some(true)
        } else {
            is_in(&self.not_secret).then_some(false).or(outer.ruling)
        };
        Surroundings { key, is_in_schema: false, is_attribute: false, ruling, ..outer }
    }
}

fn may_hold_text(value: &Value) -> bool {
    !value.is_number() && !value.is_boolean() && !tf2kcc_catalog::value::is_zero(value)
}

fn is_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains(['=', ' ', '\n'])
}

/// Of `{name, value}` or `{header_name, header_value}`: the member with the value, and its name.
fn pair(members: &Map<String, Value>) -> Option<(String, String)> {
    members.iter().filter(|(_, value)| value.is_string()).find_map(|(holder, _)| {
        let (start, endings) = match holder.strip_suffix("value") {
            Some(start) => (start, ["name", "key"]),
            None => (holder.strip_suffix("Value")?, ["Name", "Key"]),
        };
        let key = endings.iter().find_map(|end| members.get(&format!("{start}{end}"))?.as_str())?;
        Some((holder.clone(), key.to_owned()))
    })
}
