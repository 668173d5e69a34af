//! Walks a manifest and its source side by side. The checks judge the leaves that it finds.

mod accounts;
mod indirect;
mod lacking;
mod leaf;
mod lists;

use std::borrow::Cow;

use serde_json::Value;
use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::model::{Field, Reason};
use tf2kcc_catalog::read::Scope;
use tf2kcc_catalog::template::variables;
use tf2kcc_catalog::value::{address, elements, equivalent, is_blank, is_zero};

use super::Verifier;
use super::unseen::Unseen;
use crate::estate::Subject;
use crate::manifest::Object;
use crate::model::name::Name;
use crate::secrets::{REDACTED, holds_sealed, seal};
use accounts::is_known;
use indirect::sealed_like;
pub use leaf::{Leaf, Relation};

#[derive(Default)]
pub struct Comparison<'a> {
    /// Those that are the same are kept only where a check or a report needs them.
    pub leaves: Vec<Leaf<'a>>,
    /// The addresses of the source's values that a leaf accounts for. Sorted once the walk is over.
    accounted: Vec<usize>,
    /// Those of the values that the catalog has a reason to leave out.
    left_out: Vec<(usize, Reason)>,
    /// Those of the values whose field the target's CRD lacks.
    lacking: Vec<(usize, &'a Field)>,
    pub unseen: Unseen,
    pub secrets: Vec<[String; 3]>,
}

impl Comparison<'_> {
    pub fn accounts_for(&self, value: &Value) -> bool {
        self.accounted.binary_search(&address(value)).is_ok()
    }

    pub fn leaves_out(&self, value: &Value) -> Option<Reason> {
        let position = self.left_out.binary_search_by_key(&address(value), |(own, _)| *own);
        Some(self.left_out[position.ok()?].1)
    }

    pub fn lacking_field(&self, value: &Value) -> Option<&Field> {
        let position = self.lacking.binary_search_by_key(&address(value), |(own, _)| *own);
        Some(self.lacking[position.ok()?].1)
    }
}

pub fn compare<'a>(
    subject: &'a Subject,
    object: &Object,
    circumstances: Circumstances<'a>,
    verifier: &'a Verifier,
    closed: bool,
) -> Comparison<'a> {
    let (mapping, scope) = (subject.mapping, subject.values.scope());
    let mut walk = FieldWalk {
        circumstances,
        verifier,
        closed,
        has_order: subject.has_order,
        own_name: object.name(),
        at: Place::default(),
        found: Comparison::default(),
    };
    for field in mapping.annotations.iter().chain(&mapping.object_name) {
        walk.at.path =
            if field.name == "name" { "metadata" } else { "metadata.annotations" }.to_owned();
        walk.field(field, scope, object.identity_value(mapping, field).as_deref());
    }
    walk.at.path = "spec".to_owned();
    let whole = mapping.spec.read(scope);
    walk.account(&mapping.spec, scope);
    walk.check_transform(&mapping.spec, scope);
    let block = whole.as_deref().map_or(scope, |whole| scope.within(whole));
    walk.at.transformed = whole.is_some();
    for field in &mapping.spec.fields {
        let stated = if field.identity {
            object.identity_value(mapping, field)
        } else {
            object.spec().get(&field.name).map(Cow::Borrowed)
        };
        walk.field(field, block, stated.as_deref());
    }
    walk.note_lacking(&mapping.spec.lacking, block);
    walk.check_leftovers(&mapping.spec, block);
    walk.found.lacking.sort_by_key(|(address, _)| *address);
    walk.found.accounted.sort_unstable();
    walk.found.left_out.sort_unstable_by_key(|(address, _)| *address);
    walk.found
}

struct FieldWalk<'a> {
    circumstances: Circumstances<'a>,
    verifier: &'a Verifier<'a>,
    /// Whether references by name must stay inside `manifests/`.
    closed: bool,
    has_order: bool,
    own_name: Name,
    at: Place,
    found: Comparison<'a>,
}

#[derive(Default)]
struct Place {
    path: String,
    attribute: String,
    in_list: bool,
    identity: bool,
    /// Whether the source's values here came out of a transform, where check 3 cannot see them.
    transformed: bool,
    /// Whether the controller lacks this field, so that stating it accounts for nothing.
    inert: bool,
}

impl<'a> FieldWalk<'a> {
    /// Runs a step one level down, and comes back up.
    fn descend(&mut self, step: impl FnOnce(&mut Self)) {
        let Place { in_list, identity, transformed, inert, .. } = self.at;
        let lengths = (self.at.path.len(), self.at.attribute.len());
        step(self);
        self.at.path.truncate(lengths.0);
        self.at.attribute.truncate(lengths.1);
        (self.at.in_list, self.at.identity, self.at.transformed) = (in_list, identity, transformed);
        self.at.inert = inert;
    }

    fn field(&mut self, field: &'a Field, scope: Scope, manifest: Option<&Value>) {
        if manifest.is_none() {
            self.check_seen(field, scope);
            if field.is_plainly_unset(scope) {
                return;
            }
        }
        self.descend(|walk| {
            walk.at.path.extend([".", &field.name]);
            let is_there = |name: &&str| *name != "." && scope.get(name).is_some();
            let is_shown = walk.verifier.settings.side_by_side || walk.at.path == "metadata.name";
            let names = field.from.iter().filter(|_| is_shown).flat_map(|from| variables(from));
            if let Some(name) = names.into_iter().find(is_there) {
                walk.at
                    .attribute
                    .extend([if walk.at.attribute.is_empty() { "" } else { "." }, name]);
            }
            walk.at.identity |= field.identity;
            walk.at.inert |= field.inert;
            walk.check_transform(field, scope);
            walk.at.transformed |= field.transform.is_some();
            walk.values(field, scope, manifest.filter(|value| !value.is_null()));
        });
    }

    fn values(&mut self, field: &'a Field, scope: Scope, manifest: Option<&Value>) {
        let source = field.read(scope);
        let is_unnamed = field.reference.as_ref().is_some_and(|reference| reference.named_only)
            && manifest.is_none_or(|manifest| manifest["name"].is_null());
        let reason = self.circumstances.omits(field, scope).or(is_unnamed.then_some(Reason::Moves));
        let is_stated =
            source.as_deref().is_some_and(|value| self.circumstances.states(field, value, scope));
        let is_of_blocks = source.as_deref().is_none_or(|source| {
            elements(source).iter().all(|item| item.is_object() || item.is_null())
        });
        // A block without fields stands for an empty one, and holds nothing that is in it.
        let has_members =
            !field.fields.is_empty() || source.as_deref().is_some_and(|it| !is_blank(it));
        let enters = is_of_blocks
            && field.is_block()
            && !field.choice
            && has_members
            && field.transform.is_none()
            && reason.is_none()
            && (manifest.is_some() || !field.list);
        match reason.filter(|_| manifest.is_none()) {
            Some(reason) if !matches!(reason, Reason::Alias | Reason::Client) => {
                self.leave_out(field, scope, reason)
            }
            // Of a block that is entered, only the other spellings in `from` are accounted for whole.
            _ => self.account_except(field, scope, source.as_deref().filter(|_| enters)),
        }
        match (source.as_deref(), manifest) {
            (Some(source), None) if reason.is_some() && !is_zero(source) => {
                self.push(field, Relation::LeftAlone, Some(source), None)
            }
            (_, None) if reason.is_some() => {}
            (_, Some(_)) if reason == Some(Reason::Client) => {
                self.push(field, Relation::Unwanted(Reason::Client), None, manifest)
            }
            (Some(source), None) if is_stated => self.omitted(field, scope, source),
            (None, None)
                if field.default.is_some() && !field.unreadable && is_known(field, scope) =>
            {
                self.push(field, Relation::Unknown, None, None)
            }
            (_, None) => {}
            (None, Some(manifest)) => self.without_source(field, scope, manifest),
            (Some(source), Some(manifest)) => {
                let before = self.found.leaves.len();
                self.both(field, scope, source, manifest);
                if let Some(reason) = reason.filter(|_| self.problems_since(before) == 0) {
                    self.push(field, Relation::Unwanted(reason), Some(source), Some(manifest));
                }
            }
        }
    }

    fn omitted(&mut self, field: &'a Field, scope: Scope, source: &Value) {
        if !field.is_block() || field.list || field.choice {
            // A choice among references has nothing to say of an empty text.
            if !(field.choice && *source == "") {
                self.push(field, Relation::Omitted, Some(source), None);
            }
            return;
        }
        let before = self.found.leaves.len();
        self.block(field, scope.within(&elements(source)[0]), &Value::Null);
        if field.is_virtual() {
            let is_set = |leaf: &Leaf| {
                leaf.relation == Relation::Omitted && !leaf.source.as_ref().is_none_or(is_zero)
            };
            if !self.found.leaves[before..].iter().any(is_set) {
                self.found.leaves.truncate(before);
            }
        } else if !field.computed
            && !self.found.leaves[before..].iter().any(|leaf| leaf.relation == Relation::Omitted)
        {
            // An empty block can mean something by being there.
            self.push(field, Relation::Omitted, Some(&serde_json::json!([{}])), None);
        }
    }

    fn without_source(&mut self, field: &'a Field, scope: Scope, manifest: &Value) {
        let is_set = !is_zero(manifest) || (field.is_block() && !field.list);
        if field.secret {
            self.secret(field, None, manifest);
        } else if is_set && is_known(field, scope) && !field.unreadable {
            self.push(field, Relation::Differs, None, Some(manifest));
        } else if is_set || field.from.is_empty() || field.default.is_some() {
            self.push(field, Relation::Unknown, None, Some(manifest));
        }
    }

    fn both(&mut self, field: &'a Field, scope: Scope, source: &Value, manifest: &Value) {
        if let Some((values, (source_entries, entries))) =
            field.map_blocks().zip(source.as_object().zip(manifest.as_object()))
        {
            if !source_entries.keys().eq(entries.keys()) {
                return self.push(field, Relation::Differs, Some(source), Some(manifest));
            }
            for ((key, source), manifest) in source_entries.iter().zip(entries.values()) {
                self.item(values, format_args!(".{key}"), scope, source, manifest);
            }
        } else if !field.list {
            self.element(
                field,
                scope,
                if field.is_block() { &elements(source)[0] } else { source },
                manifest,
            );
        } else if !manifest.is_array() || elements(source).len() != elements(manifest).len() {
            self.account(field, scope);
            self.push(field, Relation::Differs, Some(source), Some(manifest));
        } else if elements(source).is_empty() {
            self.push(field, Relation::Same, Some(source), Some(manifest));
        } else {
            self.items(field, scope, elements(source), elements(manifest));
        }
    }

    fn problems_since(&self, start: usize) -> usize {
        let differs = |leaf: &&Leaf| {
            leaf.relation == Relation::Differs
                || (leaf.relation == Relation::Omitted && !leaf.source.as_ref().is_none_or(is_zero))
        };
        self.found.leaves[start..].iter().filter(differs).count()
    }

    fn element(&mut self, field: &'a Field, scope: Scope, source: &Value, manifest: &Value) {
        if field.secret {
            self.secret(field, Some(source), manifest);
        } else if field.choice {
            let stated: Vec<_> = field
                .fields
                .iter()
                .filter(|alternative| !manifest[&alternative.name].is_null())
                .collect();
            match stated.as_slice() {
                [only] => self.field(only, scope.within(source), manifest.get(&only.name)),
                _ => self.push(field, Relation::Differs, Some(source), Some(manifest)),
            }
        } else if field.is_block() {
            self.block(field, scope.within(source), manifest);
        } else if field.reference.is_some() {
            self.reference(field, source, manifest);
        } else if holds_sealed(source) {
            let is_same = equivalent(source, &sealed_like(manifest, source), None);
            self.push(
                field,
                if is_same { Relation::PlainSecret } else { Relation::Differs },
                Some(source),
                Some(&REDACTED.into()),
            );
        } else {
            let is_same = equivalent(source, manifest, field.compare);
            self.push(
                field,
                if is_same { Relation::Same } else { Relation::Differs },
                Some(source),
                Some(manifest),
            );
        }
    }

    fn block(&mut self, parent: &'a Field, scope: Scope, manifest: &Value) {
        for field in &parent.fields {
            self.field(field, scope, manifest.get(&field.name));
        }
        self.note_lacking(&parent.lacking, scope);
        self.check_leftovers(parent, scope);
    }

    fn push(
        &mut self,
        field: &'a Field,
        relation: Relation,
        source: Option<&Value>,
        manifest: Option<&Value>,
    ) {
        let is_quiet =
            matches!(relation, Relation::Same | Relation::LeftAlone) && !field.unreadable;
        if is_quiet && !self.verifier.settings.side_by_side {
            return;
        }
        self.found.leaves.push(Leaf {
            field,
            relation,
            path: self.at.path.clone(),
            attribute: self.at.attribute.clone(),
            source: source
                .map(|source| if field.secret { seal("").into() } else { source.clone() }),
            manifest: manifest.cloned(),
            in_list: self.at.in_list,
            identity: self.at.identity,
            target: None,
        });
    }
}
