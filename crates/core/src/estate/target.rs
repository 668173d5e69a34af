//! An object that others can refer to by name.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tf2kcc_catalog::{Catalog, template};

use super::Subject;

/// What references to an object resolve from.
#[derive(Clone, Copy)]
pub enum Exports<'a> {
    Of(&'a Subject<'a>),
    /// What the ledger kept of a resource that is in none of this run's sources.
    Kept(&'a BTreeMap<String, String>),
}

impl<'a> Exports<'a> {
    pub fn variable(self, name: &str) -> Option<Cow<'a, str>> {
        match self {
            Self::Of(subject) => subject.values.scope().variable(name),
            Self::Kept(variables) => variables.get(name).map(|value| value.as_str().into()),
        }
    }

    pub fn render(self, template: &str) -> Option<String> {
        template::render(template, |name| self.variable(name))
    }

    pub fn project(self) -> Option<String> {
        self.render("{project|last}").or_else(|| self.render("{@|after:projects}"))
    }
}

impl Subject<'_> {
    /// The variables that the ledger keeps for later waves.
    pub fn exports(&self, catalog: &Catalog) -> BTreeMap<String, String> {
        let names =
            catalog.index.kinds.get(&self.mapping.kind).map_or(&[][..], |kind| &kind.exports);
        let always = ["@", "project"].into_iter().filter(|_| !names.is_empty());
        let value = |name: &str| {
            let value = self
                .values
                .scope()
                .variable(name)
                .filter(|value| !value.is_empty() && !crate::secrets::is_sealed(value))?;
            Some((name.to_owned(), value.into_owned()))
        };
        names.iter().map(String::as_str).chain(always).filter_map(value).collect()
    }
}
