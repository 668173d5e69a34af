//! The source's values whose fields the target's CRD lacks. They stay unaccounted for, so that check 3
//! judges them, unless the catalog's own release would not need the field either.

use tf2kcc_catalog::model::{Field, Reason};
use tf2kcc_catalog::read::Scope;
use tf2kcc_catalog::value::{coerce, elements, equivalent};

use super::FieldWalk;
use super::accounts::addresses;

impl<'a> FieldWalk<'a> {
    pub(super) fn note_lacking(&mut self, fields: &'a [Field], scope: Scope) {
        for field in fields.iter().filter(|field| !field.inert) {
            match self.circumstances.omits(field, scope) {
                // What says the same may be lacking too, or be the very same attribute.
                Some(Reason::Alias) => {}
                Some(Reason::Client) => self.account(field, scope),
                Some(reason) => self.leave_out(field, scope, reason),
                None if has_default(field, scope) => self.account(field, scope),
                None => self.note_setting(field, scope),
            }
        }
    }

    fn note_setting(&mut self, field: &'a Field, scope: Scope) {
        self.found.lacking.extend(addresses(field, scope).map(|value| (value, field)));
        let is_entered = field.is_block() && !field.choice && field.transform.is_none();
        if let Some(source) = field.read(scope).filter(|_| is_entered) {
            for element in elements(&source) {
                self.note_lacking(&field.fields, scope.within(element));
            }
        }
    }

    pub(super) fn needs_no_field(&self, field: &Field, scope: Scope) -> bool {
        let is_omitted =
            self.circumstances.omits(field, scope).is_some_and(|it| it != Reason::Alias);
        is_omitted || has_default(field, scope)
    }
}

fn has_default(field: &Field, scope: Scope) -> bool {
    let default = field.default.as_ref().map(|default| coerce(default, field.shape));
    let both = default.zip(field.read(scope));
    both.is_some_and(|(default, source)| equivalent(&default, &source, field.compare))
}
