//! What became of one edit, from the controller's writes and its last word.

use std::collections::BTreeSet;

use heck::ToLowerCamelCase;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_catalog::difference::{self, Step};
use tf2kcc_catalog::edits::{EditOutcome, Operation, WHOLE_RESOURCE};
use tf2kcc_catalog::value::{is_blank, lookup};
use tf2kcc_gcp::call::ApiCall;
use tf2kcc_gcp::write::{self, Reach};
use tf2kcc_rehearsal::effect::{self, FieldChange, ServerOwned};
use tf2kcc_rehearsal::recorder::{CREATES_NOTHING, Exchange};
use tf2kcc_rehearsal::settling::ObjectStanding;

use super::choice::Edit;

/// How the CRDs, the webhook and the controllers say that a field cannot change.
const IMMUTABLE: [&str; 7] = [
    "mmutable",
    "infeasible",
    "cannot change",
    "cannot be changed",
    "cannot be updated",
    "not supported",
    "changed, expect",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reaction {
    pub standing: ObjectStanding,
    pub has_written: bool,
    pub has_created: bool,
    /// Down to the leaves.
    pub changes: Vec<FieldChange>,
    /// The API's blocks that a write replaced whole; `*` is the resource.
    pub replaced: BTreeSet<String>,
}

impl Reaction {
    pub fn new(standing: ObjectStanding, exchanges: &[Exchange], is_owned: ServerOwned) -> Self {
        let mut reaction = Self {
            standing,
            has_written: false,
            has_created: false,
            changes: Vec::new(),
            replaced: BTreeSet::new(),
        };
        for exchange in exchanges {
            let Exchange::Write { call, live } = exchange else { continue };
            let replacement = write::as_replacement(call);
            let (call, live) =
                replacement.as_ref().map_or((call, live.as_ref()), |(it, old)| (it, Some(*old)));
            reaction.has_written = true;
            reaction.has_created |= live.is_none();
            let changes = live.iter().flat_map(|live| effect::changes(call, live, is_owned));
            reaction.changes.extend(changes.flat_map(leaves));
            reaction.replaced.extend(live.iter().flat_map(|live| replaced_blocks(call, live)));
        }
        reaction
    }

    /// None if it shows nothing, as when the made-up value may be the cause.
    pub fn outcome(&self, edit: &Edit) -> Option<EditOutcome> {
        let said = self.standing.said();
        let is_guessed =
            edit.operation == Operation::Set && !edit.new.is_number() && !edit.new.is_boolean();
        let says_immutable = IMMUTABLE.iter().any(|words| said.contains(words));
        let is_telling = !is_guessed || says_immutable;
        match &self.standing {
            // A server-side apply refuses a block that has become empty, whichever field was its last.
            ObjectStanding::Refused(_)
                if said.contains("conflict") || said.contains("must be of type") =>
            {
                None
            }
            // What this block holds is the cause, and another may hold other fields.
            ObjectStanding::Failed(_)
                if edit.is_of_block() && says_immutable && !self.has_written =>
            {
                None
            }
            ObjectStanding::Failed(_)
                if !self.has_created && said.contains(CREATES_NOTHING) && self.has_written =>
            {
                Some(EditOutcome::Applied)
            }
            ObjectStanding::Refused(_) => is_telling.then_some(EditOutcome::Refused),
            _ if self.has_created => Some(EditOutcome::Creates),
            ObjectStanding::Failed(_) if self.has_written || said.contains("Error 404") => None,
            ObjectStanding::Failed(_) => is_telling.then_some(EditOutcome::Fails),
            // Some controllers wait for a state that only a real resource reaches.
            ObjectStanding::Waiting(_) => self.carries(edit).then_some(EditOutcome::Applied),
            ObjectStanding::Stopped(_) => None,
            _ if self.changes.is_empty() => {
                (!is_guessed || !self.has_written).then_some(EditOutcome::Ignored)
            }
            _ if self.changes.len() == 1 || self.carrier(edit).is_some() => {
                Some(EditOutcome::Applied)
            }
            _ => (edit.old.is_array() || edit.old.is_object()).then_some(EditOutcome::Applied),
        }
    }

    /// The other fields that the write of one value cleared.
    pub fn cleared(&self, edit: &Edit) -> Vec<&str> {
        let Some(carrier) = self.carrier(edit).filter(|_| edit.operation == Operation::Set) else {
            return Vec::new();
        };
        let is_cleared = |it: &&FieldChange| {
            is_blank(&it.sent) && !is_blank(&it.live) && it.path != carrier.path
        };
        self.changes.iter().filter(is_cleared).map(|it| it.path.as_str()).collect()
    }

    /// What the controller sent in place of a value that was zeroed or removed. Null is a
    /// `0` or `false` that a write of the whole resource leaves to the server.
    pub fn substitute(&self, edit: &Edit) -> Option<&Value> {
        let is_scalar = !edit.old.is_array() && !edit.old.is_object();
        let sent =
            &self.carrier(edit).filter(|_| is_scalar && edit.operation != Operation::Set)?.sent;
        let is_left_out = sent.is_null()
            && (edit.new.is_number() || edit.new.is_boolean())
            && self.replaced.contains(WHOLE_RESOURCE);
        (is_left_out || !is_blank(sent) && !["0", "0s"].iter().any(|zero| sent == zero))
            .then_some(sent)
    }

    /// Whether a write names the edited value, or the edited block.
    pub fn carries(&self, edit: &Edit) -> bool {
        let is_block = edit.old.is_array() || edit.old.is_object();
        self.carrier(edit).is_some()
            || is_block && self.changes.iter().any(|it| it.path.contains(&edit.name))
    }

    fn carrier(&self, edit: &Edit) -> Option<&FieldChange> {
        let text = |value: &Value| value.to_string().trim_matches('"').to_owned();
        self.changes.iter().find(|change| match edit.operation {
            Operation::Set => text(&change.sent) == text(&edit.new),
            _ => text(&change.live) == text(&edit.old),
        })
    }
}

fn replaced_blocks(call: &ApiCall, live: &Value) -> Vec<String> {
    let (sent, _) = write::sent(call, live);
    let paths = match write::reach(call, &sent) {
        Reach::Whole => return vec![WHOLE_RESOURCE.into()],
        Reach::Members => sent.as_object().into_iter().flatten().map(|it| it.0.clone()).collect(),
        Reach::Masked(paths) => Vec::from_iter(paths.iter().map(|it| it.trim().to_owned())),
        Reach::Action(_) | Reach::Sent => Vec::new(),
    };
    let camel =
        |path: String| Vec::from_iter(path.split('.').map(|it| it.to_lower_camel_case())).join(".");
    let is_block = |path: &String| {
        lookup(live, path).is_some_and(Value::is_object) && !path.ends_with("abels")
    };
    paths.into_iter().map(camel).filter(is_block).collect()
}

fn leaves(change: FieldChange) -> Vec<FieldChange> {
    let leaf = |it: difference::Difference| {
        let keys = it.path.iter().copied().filter(|step| matches!(step, Step::Key(_)));
        let path = Vec::from_iter([Step::Key(&change.path)].into_iter().chain(keys));
        let [live, sent] = [it.old, it.new].map(|side| side.cloned().unwrap_or_default());
        FieldChange { path: difference::spelt(&path), live, sent }
    };
    difference::between(&change.live, &change.sent).into_iter().map(leaf).collect()
}
