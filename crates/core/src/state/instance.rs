//! What both state forms say of an instance, and the resources that follow from it.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::finding::Finding;
use crate::model::source::Resource;
use crate::state::codes;

/// Any other word is damage, and must not make a resource vanish from the report.
#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

/// How much of a state is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Convertible,
    Whole,
}

impl Reach {
    pub fn outputs(self, raw: Option<&RawValue>) -> Value {
        let raw = raw.filter(|_| self == Self::Whole);
        raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }
}

impl Mode {
    /// How the address of an instance in this module starts.
    pub fn prefix(self, module: &str) -> String {
        let separator = if module.is_empty() { "" } else { "." };
        format!("{module}{separator}{}", if self == Self::Data { "data." } else { "" })
    }
}

pub struct StateInstance<'a> {
    pub address: String,
    pub module: &'a str,
    pub terraform_type: &'a str,
    pub provider: &'a str,
    pub attributes: Option<&'a RawValue>,
    /// The paths that the state marks as sensitive. A step is a name, a key or an index.
    pub marks: Vec<Vec<Value>>,
    pub tainted: bool,
    pub deposed: bool,
}

#[derive(serde::Deserialize)]
struct Identified {
    id: String,
}

impl StateInstance<'_> {
    /// Gives the resource, and whether it is a deposed object.
    pub fn read(self, reach: Reach) -> (Resource, bool) {
        let mut resource = Resource {
            module: self.module.to_owned(),
            terraform_type: self.terraform_type.to_owned(),
            sensitive: self
                .marks
                .iter()
                .map(|mark| mark.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("."))
                .collect(),
            marked_values: self.marked_values(),
            address: self.address,
            ..Resource::default()
        };
        if !is_google(self.provider, self.terraform_type) {
            resource.skipped = true;
            let raw = self.attributes.filter(|_| reach == Reach::Whole);
            resource.attributes =
                raw.and_then(|it| super::compact::parse(it.get())).unwrap_or_default();
            // A release matches instances by it, whatever their provider.
            let identified = self.attributes.map(|raw| serde_json::from_str(raw.get()));
            if let Some(Ok(Identified { id })) = identified {
                resource.attributes.insert("id".into(), id.into());
            }
            resource
                .findings
                .push(Finding::new(codes::OTHER_PROVIDER, "It is not a Google Cloud resource."));
        } else if self.deposed {
            resource.findings.push(Finding::new(
                codes::DEPOSED,
                "The state holds a deposed object at this address. That object is not converted.",
            ));
        } else {
            let attributes = self.attributes.and_then(|raw| super::compact::parse(raw.get()));
            resource.attributes = attributes.unwrap_or_default();
            if resource.attributes.is_empty() {
                resource.findings.push(Finding::new(
                    codes::UNREADABLE_INSTANCE,
                    "Its attributes are missing, damaged or in the flat form of Terraform 0.11.",
                ));
            } else if self.tainted {
                resource
                    .findings
                    .push(Finding::new(codes::TAINTED, "Terraform has marked it as tainted."));
            }
        }
        (resource, self.deposed)
    }

    fn marked_values(&self) -> Vec<String> {
        // States from before Terraform 0.15 have no marks, and this is where their passwords come from.
        let generated = (self.terraform_type == "random_password").then(|| vec!["result".into()]);
        let marks: Vec<&Vec<Value>> = self.marks.iter().chain(&generated).collect();
        let raw = self.attributes.filter(|_| !marks.is_empty());
        let attributes: Value =
            raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
        let mut texts = Vec::new();
        marks.iter().for_each(|mark| collect_texts(&attributes, mark, &mut texts));
        texts
    }
}

/// Takes `provider["HOST/hashicorp/google"].alias`, `provider.google.alias` and `HOST/hashicorp/google`.
fn is_google(provider: &str, terraform_type: &str) -> bool {
    let named = |word: &str| word == "google" || word == "google-beta";
    terraform_type.starts_with("google_")
        && (provider.is_empty() || provider.split(['/', '"', '.']).any(named))
}

/// Reports a deposed object on the current one of its address, so that each address has one entry.
pub fn merge_deposed(instances: impl IntoIterator<Item = (Resource, bool)>) -> Vec<Resource> {
    let (mut resources, mut deposed) = (Vec::new(), Vec::new());
    for (resource, is_deposed) in instances {
        if is_deposed { &mut deposed } else { &mut resources }.push(resource);
    }
    if deposed.is_empty() {
        return resources;
    }
    let mut positions: HashMap<String, usize> = resources
        .iter()
        .enumerate()
        .map(|(position, resource)| (resource.address.clone(), position))
        .collect();
    for old in deposed {
        match positions.get(&old.address) {
            Some(_) if old.skipped => {}
            Some(&position) => resources[position].findings.extend(old.findings),
            None => {
                positions.insert(old.address.clone(), resources.len());
                resources.push(old);
            }
        }
    }
    resources
}

fn collect_texts(value: &Value, path: &[Value], texts: &mut Vec<String>) {
    match (value, path) {
        (Value::String(text), []) => texts.push(text.clone()),
        (Value::Object(members), []) => {
            members.values().for_each(|member| collect_texts(member, path, texts))
        }
        (Value::Object(_), [Value::String(name), rest @ ..]) => {
            collect_texts(&value[name], rest, texts)
        }
        (Value::Array(_), [Value::Number(index), rest @ ..]) => {
            collect_texts(
                &value[index.as_u64().map_or(usize::MAX, |index| index as usize)],
                rest,
                texts,
            );
        }
        // An element of a set is marked by its value, so all of them count.
        (Value::Array(items), _) => items
            .iter()
            .for_each(|item| collect_texts(item, path.get(1..).unwrap_or_default(), texts)),
        _ => {}
    }
}
