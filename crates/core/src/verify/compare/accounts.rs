//! Keeps track of which of the source's values have been compared, for check 3.

use serde_json::Value;
use tf2kcc_catalog::model::Field;
use tf2kcc_catalog::read::Scope;
use tf2kcc_catalog::template::variables;
use tf2kcc_catalog::value::is_zero;

use super::{FieldWalk, Relation, address};

impl<'a> FieldWalk<'a> {
    pub(super) fn account(&mut self, field: &Field, scope: Scope) {
        self.account_except(field, scope, None);
    }

    pub(super) fn account_except(&mut self, field: &Field, scope: Scope, entered: Option<&Value>) {
        let names = field.from.iter().flat_map(|from| variables(from)).filter(|name| *name != ".");
        let values = names.filter_map(|name| scope.get(name)).map(address);
        self.found.accounted.extend(values.filter(|value| Some(*value) != entered.map(address)));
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
        for (key, value) in
            members.iter().filter(|(key, value)| !is_zero(value) && !reads(parent, key))
        {
            // JSON that is a whole resource carries these with it.
            if self.at.path != "spec" || !["name", "etag"].contains(&key.as_str()) {
                self.descend(|walk| {
                    walk.at.path.extend([".", key]);
                    walk.push(parent, Relation::Lost, Some(value), None);
                });
            }
        }
    }
}

fn reads(parent: &Field, key: &str) -> bool {
    let reads_key = |field: &Field| {
        field
            .from
            .iter()
            .flat_map(|from| variables(from))
            .any(|name| name.split('.').next() == Some(key))
    };
    parent.fields.iter().any(|field| reads_key(field) || (field.is_virtual() && reads(field, key)))
}
