//! Code that has a secret of a leaving instance without spelling it out.

use serde_json::Value;
use tf2kcc_catalog::data_sources::secret_reader;
use tf2kcc_core::digest;
use tf2kcc_core::state::address::{Address, Quoted};

use super::scope::ModuleInstance;
use super::scope::ScopeMember;
use crate::config::references::Paths;
use crate::config::syntax::Kind;
use crate::instance::Instance;
use crate::value::Term;
use crate::value::print::{self, Snippet};
use crate::value::schema::Schemas;

/// For a reference that stands in the instance's own module.
pub struct SecretSource<'a> {
    pub place: ModuleInstance<'a>,
    pub instance: &'a Instance,
    pub schemas: &'a Schemas<'a>,
}

impl SecretSource<'_> {
    /// The part of the instance that these paths read.
    pub fn term(&self, paths: &Paths) -> Term {
        let mut term = self.schemas.term(self.instance, paths);
        let Term::Object(attributes) = &mut term else { return term };
        for (name, value) in attributes.iter_mut().filter(|(_, it)| it.is_withheld()) {
            if let Some(computed) = self.password(name).or_else(|| self.data_source(name)) {
                *value = computed;
            }
        }
        term
    }

    /// The `random_password` that it has come from, if that stays.
    fn password(&self, attribute: &str) -> Option<Term> {
        let secret = self.instance.attributes[attribute].as_str()?;
        // Of other providers' instances, a forecast knows only the marked values.
        let has_it = |it: &Instance| match self.schemas.is_forecast() {
            true => it.marked_values.iter().any(|value| value == secret),
            false => it.attributes["result"] == secret,
        };
        let blocks = self.place.scope.blocks.iter().filter(|(it, _)| it.kind == "random_password");
        let mut members = blocks.flat_map(|(_, members)| members.values());
        let holder = members.find_map(|member| match member {
            ScopeMember::Resource(it) if !it.leaves && has_it(it) => it.address.0.last(),
            _ => None,
        })?;
        let code = format!("{}.result", Address(vec![holder.clone()]));
        // Each instance of the module evaluates the values of all, and may lack this key.
        let code = if self.place.call.is_repeated { format!("try({code}, null)") } else { code };
        Some(Term::Computed { code, block: None })
    }

    fn data_source(&self, attribute: &str) -> Option<Term> {
        let Instance { address, attributes, .. } = self.instance;
        let name = &address.0.last()?.name;
        let reader =
            secret_reader(&name.kind).filter(|it| it.secrets.contains(&attribute.into()))?;
        let label = match *address == address.without_keys() {
            true => format!("released_{}", name.label),
            false => format!("released_{}_{}", name.label, digest::hex(address.to_string(), 8)),
        };
        let provider = self.place.call.module.argument(&Kind::Named(name.clone()), "provider");
        let provider =
            provider.map(|(file, it)| file.slice(&it.value).trim_matches('"').to_owned());
        let mut arguments = Vec::from_iter(provider.map(|code| ("provider".to_owned(), code)));
        for argument in &reader.arguments {
            let value = attributes.get(argument).and_then(Value::as_str)?;
            arguments.push((argument.clone(), Quoted(value).to_string()));
        }
        let lines = arguments.into_iter().map(|(name, code)| (Some(name), Snippet::Word(code)));
        let body = print::body(&lines.collect::<Vec<_>>(), 1);
        let code = format!("data.{}.{label}.{attribute}", name.kind);
        // The data source does not mark it, and Terraform plans an update where a mark changes.
        let is_marked = self.schemas.provider_marks(&name.kind, attribute);
        Some(Term::Computed {
            code: if is_marked { format!("sensitive({code})") } else { code },
            block: Some(format!("data \"{}\" \"{label}\" {{\n{body}}}\n", name.kind)),
        })
    }
}
