//! What an object means for the others: one resource with two objects, and references that lead nowhere.

use std::collections::{BTreeSet, HashMap};

use tf2kcc_catalog::model::Controller;

use super::codes;
use super::kinds::Kinds;
use super::tree::Placed;
use crate::estate::referents;
use crate::manifest::Object;
use crate::model::finding::Finding;
use crate::model::ledger::{Ledger, Record};
use crate::model::name::Name;
use crate::verify;

/// Of those that refer to one object.
const MOST_NAMED: usize = 5;

/// The objects of the new side.
pub struct Neighbours<'a> {
    kinds: &'a Kinds<'a>,
    ledgers: Vec<&'a Ledger>,
    records: HashMap<(&'a str, &'a str), Vec<&'a Record>>,
    by_name: HashMap<Name, Vec<&'a Placed<'a>>>,
    by_identity: HashMap<String, Vec<&'a Placed<'a>>>,
    /// By the name that they refer to, with the kind that it must have.
    referrers: HashMap<Name, Vec<(String, &'a Placed<'a>)>>,
}

pub fn title(object: &Object) -> String {
    let Name { namespace, name } = object.name();
    format!("{} {}{name}", object.kind(), namespace.map(|it| it + "/").unwrap_or_default())
}

/// Each with its kind, which is empty where the catalog does not know it.
pub fn targets(object: &Object, kinds: &Kinds) -> BTreeSet<(String, Option<String>, String)> {
    let all = kinds
        .of(object)
        .map(|facts| referents::objects(&object.json, facts.mapping))
        .unwrap_or_default();
    let namespace = |own: Option<&str>| own.map(str::to_owned).or(object.name().namespace);
    all.into_iter()
        .map(|it| (it.kind.to_owned(), namespace(it.namespace), it.name.to_owned()))
        .collect()
}

fn is_of_kind(object: &Object, kind: &str) -> bool {
    kind.is_empty() || object.kind() == kind
}

impl<'a> Neighbours<'a> {
    pub fn new(objects: &'a [Placed<'a>], ledgers: Vec<&'a Ledger>, kinds: &'a Kinds<'a>) -> Self {
        let (records, by_name, by_identity, referrers) = Default::default();
        let mut all = Self { kinds, ledgers, records, by_name, by_identity, referrers };
        for record in all.ledgers.iter().flat_map(|ledger| ledger.resources.values()) {
            all.records.entry((&record.kind, &record.name)).or_default().push(record);
        }
        for placed in objects {
            all.by_name.entry(placed.object.name()).or_default().push(placed);
            kinds
                .identity(&placed.object)
                .into_iter()
                .for_each(|it| all.by_identity.entry(it).or_default().push(placed));
            for (kind, namespace, name) in targets(&placed.object, kinds) {
                all.referrers.entry(Name { namespace, name }).or_default().push((kind, placed));
            }
        }
        all
    }

    /// What a migration has recorded of it.
    pub fn record(&self, object: &Object) -> Option<&'a Record> {
        let name = object.name();
        let own = self.records.get(&(object.kind(), name.name.as_str()))?;
        own.iter()
            .find(|it| it.namespace == name.namespace)
            .or_else(|| own.iter().find(|it| it.namespace.is_none()))
            .copied()
    }

    /// For an object that is new, or names another resource than before.
    pub fn rivals(&self, placed: &Placed) -> Option<Finding> {
        let object = &placed.object;
        let is_other = |it: &&&Placed| !std::ptr::addr_eq(**it, placed);
        let mut namesakes = self.by_name.get(&object.name()).into_iter().flatten().filter(is_other);
        if let Some(other) =
            namesakes.find(|it| it.unit == placed.unit && it.object.kind() == object.kind())
        {
            let message = format!("{} has an object of the same kind and name.", other.file);
            return Some(Finding::new(verify::codes::DUPLICATE_OBJECT, message));
        }
        // Several partial policies can share a target.
        let identity = self
            .kinds
            .identity(object)
            .filter(|_| !crate::manifest::grouped::is_policy(object.kind()))?;
        let is_grant = self.kinds.of(object)?.mapping.controller == Controller::Iam;
        let is_same_place = |it: &&&Placed| {
            it.unit == placed.unit || (it.object.name() != object.name() && !is_grant)
        };
        let other = self
            .by_identity
            .get(&identity)
            .into_iter()
            .flatten()
            .filter(is_other)
            .find(is_same_place);
        let recorded = self.ledgers.iter().find_map(|ledger| ledger.resources.get(&identity));
        let owner = match (other, recorded) {
            (Some(other), _) => title(&other.object),
            (None, Some(record))
                if record.name != object.name().name
                    && record.phase != crate::model::ledger::Phase::Released =>
            {
                record.owners.first()?.address.clone()
            }
            _ => return None,
        };
        Some(Finding::new(
            codes::TAKES_OVER,
            format!("It names the same cloud resource as {owner}."),
        ))
    }

    /// For an object that goes.
    pub fn left_dangling(&self, gone: &Placed) -> Option<Finding> {
        let referrers = self.referrers.get(&gone.object.name()).into_iter().flatten();
        let referrers = referrers.filter(|(kind, _)| is_of_kind(&gone.object, kind));
        let titles = BTreeSet::from_iter(referrers.map(|(_, it)| title(&it.object)));
        let more = titles
            .len()
            .checked_sub(MOST_NAMED)
            .filter(|it| *it > 0)
            .map(|it| format!(" and {it} more"));
        let named = Vec::from_iter(titles.into_iter().take(MOST_NAMED)).join(", ");
        let message = format!("It is still referred to by {named}{}.", more.unwrap_or_default());
        (!named.is_empty()).then(|| Finding::new(codes::DANGLING, message))
    }

    /// The references that `earlier` did not have, and that name none of these objects.
    pub fn unseen_targets(&self, object: &Object, earlier: Option<&Object>) -> Vec<Finding> {
        let known = earlier.map(|it| targets(it, self.kinds)).unwrap_or_default();
        let unseen = |(kind, namespace, name): (String, Option<String>, String)| {
            let message = format!(
                "It refers to the {} `{name}`, which is not among these manifests.",
                if kind.is_empty() { "object" } else { &kind }
            );
            let mut found = self.by_name.get(&Name { namespace, name }).into_iter().flatten();
            (!found.any(|it| is_of_kind(&it.object, &kind)))
                .then(|| Finding::new(codes::UNSEEN_TARGET, message))
        };
        targets(object, self.kinds)
            .into_iter()
            .filter(|it| !known.contains(it))
            .filter_map(unseen)
            .collect()
    }
}
