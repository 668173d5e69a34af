//! Which edit of a manifest a write to the API carries. The two name a field in different ways, so
//! this goes by the values and by the words in the names. A write that fits no edit is a side effect.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::value::{is_zero, last_segment};

use crate::model::diff::{FieldEdit, FieldWrite};

/// Sets `edit` of each write that carries one.
pub fn assign(writes: &mut [FieldWrite], fields: &[FieldEdit]) {
    for field in fields {
        let free = writes.iter_mut().filter(|write| write.edit.is_none());
        let mut fitting =
            Vec::from_iter(free.filter_map(|write| Some((closeness(write, field)?, write))));
        fitting.sort_by_key(|(closeness, _)| std::cmp::Reverse(*closeness));
        // One value is written once. Its like in another element of a list is a side effect.
        let most = if is_block(field) { fitting.len() } else { 1 };
        fitting.into_iter().take(most).for_each(|(_, write)| write.edit = Some(field.path.clone()));
    }
}

fn is_block(field: &FieldEdit) -> bool {
    field.old.iter().chain(&field.new).any(|value| value.is_array() || value.is_object())
}

/// None if the write cannot be that edit.
fn closeness(write: &FieldWrite, field: &FieldEdit) -> Option<u8> {
    let [old, new] =
        [&field.old, &field.new].map(|side| side.as_ref().map(texts).unwrap_or_default());
    let (live, sent) = (texts(&write.live), texts(&write.sent));
    let (gone, come) = (&live - &sent, &sent - &live);
    let (own, written) = (words(&field.path), words(&write.path));
    let name = own.last()?;
    let is_akin = |it: &String| it.contains(name) || name.contains(it);
    let is_action = write.path.starts_with('(');
    let has_name = match () {
        () if is_action => {
            write.path.to_lowercase().contains(name)
                || write.sent.to_string().to_lowercase().contains(name)
        }
        () if is_block(field) => written.iter().any(is_akin),
        () => written.last().is_some_and(is_akin),
    };
    // The write of a list or a block that comes or goes as a whole has more than the edited value.
    let is_around = [&write.live, &write.sent].iter().any(|it| it.is_object() || it.is_array())
        && !is_block(field);
    let has_values = match () {
        () if is_action => !new.is_disjoint(&sent),
        () => gone.is_subset(&old) && come.is_subset(&new) && !(gone.is_empty() && come.is_empty()),
    };
    let is_flag = gone.union(&come).all(|it| it == "true");
    match (has_name, has_values) {
        (true, true) => Some(3),
        (false, true) if !is_flag || is_action || is_around || is_block(field) => Some(2),
        // The controller may send a default for what is removed, or another spelling.
        (true, false) if !is_block(field) || gone.is_subset(&old) || is_action => Some(1),
        (false, true) => Some(0),
        _ => None,
    }
}

/// Whether a write only adds values that this spec has.
pub fn only_adds(write: &FieldWrite, spec: &Value) -> bool {
    let (live, sent) = (texts(&write.live), texts(&write.sent));
    live.is_subset(&sent) && !(&sent - &live).is_disjoint(&texts(spec))
}

/// The values that are not zero, without what tells a link from a name or a duration from a number.
fn texts(value: &Value) -> BTreeSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ if value.is_null() || is_zero(value) => BTreeSet::new(),
        _ => {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), |it| last_segment(it).to_lowercase());
            let number = text.trim_end_matches('s').parse::<f64>();
            BTreeSet::from_iter(
                Some(number.map_or(text, |it| it.to_string())).filter(|it| it != "0"),
            )
        }
    }
}

/// The steps of a path, in lower case and without indexes, `Ref` or a plural's `s`.
fn words(path: &str) -> Vec<String> {
    let word = |step: &str| {
        let name = step
            .split('[')
            .next()
            .unwrap_or_default()
            .trim_end_matches('s')
            .trim_end_matches("Ref");
        name.replace('_', "").to_lowercase()
    };
    path.split('.').map(word).filter(|it| !it.is_empty()).collect()
}
