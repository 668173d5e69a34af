//! The values of a released instance that its record keeps: those that name it, and those that the
//! code reads, from which a rollback of a part makes literals again. None may be a secret.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};
use tf2kcc_catalog::{import_ids, template};
use tf2kcc_core::state::address::Address;

use crate::config::references::{Use, within};
use crate::config::{Config, Repetition};
use crate::helpers;
use crate::instance::Instance;
use crate::instance::WITHHELD;
use crate::secrets::Secrets;
use crate::undo::EditedFile;

/// An import id is made of these, and of what its type's template names.
const NAMING: [&str; 4] = ["id", "role", "member", "condition"];

pub struct KeptValues<'a> {
    secrets: &'a Secrets,
    /// By the block's address: how its instances are read.
    uses: HashMap<Address, Vec<Use>>,
    /// The words that follow a dot in what releases have taken out of the code.
    named_in_edits: HashSet<String>,
    /// By its `result`, each `random_password` that stays.
    passwords: HashMap<&'a str, &'a Address>,
}

impl<'a> KeptValues<'a> {
    /// What releases have taken out of the `edited` files can come back, so it counts as a reader too.
    pub fn new(
        config: &Config,
        state: &'a [Instance],
        edited: &[&EditedFile],
        secrets: &'a Secrets,
    ) -> Self {
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for call in config.root.tree() {
            for (_, item) in call.module.items() {
                let values =
                    item.arguments.iter().filter(|it| !item.kind.takes_addresses(&it.name));
                for reference in values.flat_map(|argument| &argument.references) {
                    let Some(name) = reference.name() else { continue };
                    let keys = usize::from(call.module.repetition(&name) != Repetition::Single);
                    let paths = reference.uses_after(1).into_iter();
                    let paths = paths.map(|path| path.into_iter().skip(keys).collect());
                    uses.entry(call.address.join(&name, None)).or_default().extend(paths);
                }
            }
        }
        let passwords = state.iter().filter(|it| it.terraform_type() == "random_password");
        let passwords =
            passwords.filter_map(|it| Some((it.attributes["result"].as_str()?, &it.stored)));
        let texts = edited.iter().flat_map(|file| {
            file.edits.iter().filter_map(|edit| file.before.get(edit.span.clone()))
        });
        let names = texts.flat_map(|text| text.split('.').skip(1));
        let names =
            names.filter_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_').next());
        let named_in_edits = names.map(str::to_owned).collect();
        Self { secrets, uses, named_in_edits, passwords: passwords.collect() }
    }

    pub fn of(&self, instance: &Instance) -> Instance {
        let mut kept = Instance::at(instance.stored.clone(), json!({}));
        let is_secret = helpers::is_helper(instance.terraform_type())
            && helpers::holds_secret(instance, self.secrets);
        let templates = import_ids::templates(instance.terraform_type()).unwrap_or_default();
        let mut names: BTreeSet<_> = NAMING.into_iter().map(str::to_owned).collect();
        names.extend(templates.iter().flat_map(|it| template::variables(it)).map(str::to_owned));
        let reader = tf2kcc_catalog::data_sources::secret_reader(instance.terraform_type());
        names.extend(reader.into_iter().flat_map(|reader| reader.arguments.iter().cloned()));
        let uses = self.uses.get(&instance.address.without_keys()).into_iter().flatten();
        let uses: Vec<_> = uses.map(Vec::as_slice).collect();
        for (name, value) in instance.attributes.as_object().into_iter().flatten() {
            let is_read = !within(&uses, Some(name), false).is_empty();
            let is_needed = is_read || names.contains(name) || self.named_in_edits.contains(name);
            if is_needed && !is_secret {
                kept.attributes[name] = self.without_secrets(instance, name, value);
            } else if is_needed {
                kept.attributes[name] = WITHHELD.into();
            }
        }
        kept
    }

    fn without_secrets(&self, instance: &Instance, path: &str, value: &Value) -> Value {
        match value {
            Value::Array(items) => {
                items.iter().map(|item| self.without_secrets(instance, path, item)).collect()
            }
            // The value of an attribute that takes any type is stored together with that type.
            Value::Object(members)
                if members.len() == 2
                    && members.contains_key("type")
                    && instance.terraform_type() == "terraform_data"
                    && !path.contains('.') =>
            {
                json!({"type": value["type"], "value": self.without_secrets(instance, path, &value["value"])})
            }
            Value::Object(members) => {
                let member = |(name, value): (&String, _)| {
                    (name.clone(), self.without_secrets(instance, &format!("{path}.{name}"), value))
                };
                Value::Object(members.iter().map(member).collect())
            }
            Value::String(text) if text.starts_with(WITHHELD) => value.clone(),
            _ if !self.secrets.forbid(instance, path, value) => value.clone(),
            _ => match value.as_str().and_then(|text| self.passwords.get(text)) {
                Some(password) => format!("{WITHHELD} {password}").into(),
                None => WITHHELD.into(),
            },
        }
    }
}

/// Gives a recorded instance back the secrets that a `random_password` of the state still has.
pub fn with_passwords(mut instance: Instance, state: &[Instance]) -> Instance {
    for value in instance.attributes.as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
        let address = value.as_str().and_then(|it| it.strip_prefix(WITHHELD)?.strip_prefix(' '));
        let address = address.and_then(|it| it.parse::<Address>().ok());
        if let Some(password) = address.and_then(|at| state.iter().find(|it| it.stored == at)) {
            *value = password.attributes["result"].clone();
        }
    }
    instance
}

/// Adds those that are at no address of the state.
pub fn add_absent(instances: &mut Vec<Instance>, others: impl IntoIterator<Item = Instance>) {
    let mut present: HashSet<_> =
        instances.iter().map(|instance| instance.stored.clone()).collect();
    let absent = others.into_iter().filter(|other| present.insert(other.stored.clone()));
    let absent: Vec<_> = absent.map(|it| with_passwords(it, instances)).collect();
    instances.extend(absent);
}
