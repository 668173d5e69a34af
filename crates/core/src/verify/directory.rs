//! The objects of a folder, by which references by name are followed.

use foldhash::HashMap;
use serde_json::Value;
use tf2kcc_catalog::model::Field;

use crate::estate::target::Exports;
use crate::model::name::Name;

#[derive(Default)]
pub struct Directory<'a> {
    listings: HashMap<&'a str, HashMap<Name, Listing<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub exports: Exports<'a>,
    /// Whether it is in `review/` or `blocked/`.
    pub held_back: bool,
}

impl<'a> Directory<'a> {
    pub fn insert(&mut self, kind: &'a str, name: Name, listing: Listing<'a>) {
        self.listings.entry(kind).or_default().insert(name, listing);
    }

    /// The text that Config Connector would put in place of a reference by name, and its target.
    pub fn resolve(
        &self,
        field: &Field,
        value: &Value,
        referrer: &Name,
    ) -> Option<(String, Listing<'a>)> {
        let reference = field.reference.as_ref()?;
        let name = Name {
            namespace: value["namespace"]
                .as_str()
                .map(str::to_owned)
                .or_else(|| referrer.namespace.clone()),
            name: value["name"].as_str()?.to_owned(),
        };
        let listing = self.listings.get(reference.kind.as_str())?.get(&name)?;
        Some((listing.exports.render(reference.resolves.as_ref()?)?, *listing))
    }
}
