//! Keeps track of which of the source's values have been compared, for check 3.

use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Field, Flatten, Reason, Role};
use tf2kcc_catalog::read::Scope;
use tf2kcc_catalog::template::variables;
use tf2kcc_catalog::value::is_zero;

use super::{FieldWalk, Relation, address};

impl<'a> FieldWalk<'a> {
    pub(super) fn account(&mut self, field: &Field, scope: Scope) {
        self.account_except(field, scope, None);
    }

    pub(super) fn account_except(&mut self, field: &Field, scope: Scope, entered: Option<&Value>) {
        if !self.at.inert {
            let read = addresses(field, scope);
            self.found.accounted.extend(read.filter(|value| Some(*value) != entered.map(address)));
        }
    }

    pub(super) fn leave_out(&mut self, field: &Field, scope: Scope, reason: Reason) {
        self.found.left_out.extend(addresses(field, scope).map(|value| (value, reason)));
        for inner in field.fields.iter().filter(|_| field.is_virtual()) {
            self.leave_out(inner, scope, reason);
        }
    }

    /// Notes an omitted field that the controller would clear, if the source cannot show it.
    pub(super) fn check_seen(&mut self, field: &Field, scope: Scope) {
        let is_safe = field.from.is_empty()
            || field.identity
            || field.inert
            || self.at.inert
            || self.at.transformed
            || field.implied.is_some()
            || self.circumstances.mapping.survives_omission(field, self.at.in_list)
            || is_known(field, scope)
            || self.circumstances.omits(field, scope).is_some();
        if !is_safe {
            self.found.unseen.add(&format!("{}.{}", self.at.path, field.name));
        }
    }

    pub(super) fn check_transform(&mut self, field: &'a Field, scope: Scope) {
        let Some(transform) =
            field.transform.as_ref().filter(|_| self.circumstances.omits(field, scope).is_none())
        else {
            return;
        };
        if let Some(raw) = field.raw(scope).filter(|raw| !transform.preserves(raw)) {
            self.push(field, Relation::Lost, Some(&raw), None);
        }
    }

    pub(super) fn check_leftovers(&mut self, parent: &'a Field, scope: Scope) {
        let Some(members) =
            scope.block.as_object().filter(|_| self.at.transformed && !parent.is_virtual())
        else {
            return;
        };
        let attributes = &self.circumstances.mapping.attributes;
        let is_lost = |(key, value): &(&String, &Value)| {
            !is_zero(value) && !reads(parent, key) && !is_keyed_output(attributes, key, false)
        };
        for (key, value) in members.iter().filter(is_lost) {
            let lacking = parent.lacking.iter().find(|field| reads_key(field, key));
            if lacking.is_some_and(|field| self.needs_no_field(field, scope)) {
                continue;
            }
            // JSON that is a whole resource carries these with it.
            if self.at.path != "spec" || !["name", "etag"].contains(&key.as_str()) {
                self.descend(|walk| {
                    walk.at.path.extend([".", key]);
                    walk.push(lacking.unwrap_or(parent), Relation::Lost, Some(value), None);
                });
            }
        }
    }
}

pub(super) fn addresses<'f>(
    field: &'f Field,
    scope: Scope<'f>,
) -> impl Iterator<Item = usize> + 'f {
    let names = field.from.iter().flat_map(|from| variables(from)).filter(|name| *name != ".");
    names.filter_map(move |name| scope.get(name)).map(address)
}

/// Whether the source has the attribute at all. An older provider's state does not.
pub(super) fn is_known(field: &Field, scope: Scope) -> bool {
    let is_there =
        |name: &str| name.starts_with('@') || scope.get(name).is_some() || scope.block.is_null();
    field.from.iter().flat_map(|from| variables(from)).any(is_there)
}

/// Whether a block that the API keeps in a map has an attribute of this name that is no setting.
fn is_keyed_output(attributes: &[Attribute], name: &str, is_keyed: bool) -> bool {
    attributes.iter().any(|attribute| {
        let is_map = attribute.flatten.iter().any(|step| matches!(step, Flatten::KeyedBy(_)));
        (is_keyed && attribute.name == name && attribute.role != Role::Configurable)
            || is_keyed_output(&attribute.attributes, name, is_keyed || is_map)
    })
}

fn reads(parent: &Field, key: &str) -> bool {
    parent.fields.iter().any(|field| reads_key(field, key))
}

fn reads_key(field: &Field, key: &str) -> bool {
    let mut names = field.from.iter().flat_map(|from| variables(from));
    names.any(|name| name.split('.').next() == Some(key))
        || (field.is_virtual() && reads(field, key))
}
