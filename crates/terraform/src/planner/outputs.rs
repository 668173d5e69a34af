//! Naming the outputs that a release changes the code of.

use std::collections::HashSet;

use super::demand::{ValueName, reads};
use crate::config::Call;
use crate::config::syntax::Kind;

/// Follows literals through local values and the outputs of child modules. A copy's own outputs
/// are left out: nothing but its one caller can read them.
pub fn with_literals(root: &Call, mut changed: HashSet<ValueName>) -> Vec<String> {
    let mut outputs = Vec::new();
    list(root, &mut changed, &mut outputs);
    outputs
}

pub fn name((module, kind): &ValueName) -> Option<String> {
    let Kind::Output(name) = kind else { return None };
    Some(if module.0.is_empty() { name.clone() } else { format!("{module}.{name}") })
}

fn list(call: &Call, changed: &mut HashSet<ValueName>, outputs: &mut Vec<String>) {
    call.children.values().for_each(|child| list(child, changed, outputs));
    let mut known = usize::MAX;
    while std::mem::replace(&mut known, changed.len()) != changed.len() {
        for (_, item) in call.module.items() {
            let references = item.argument("value").into_iter().flat_map(|it| &it.references);
            let mut origins = references.flat_map(|reference| reads(call, reference, false));
            if origins.any(|(origin, _)| changed.contains(&origin)) {
                changed.insert((call.address.clone(), item.kind.clone()));
            }
        }
    }
    let own =
        call.module.outputs().into_iter().filter(|_| call.address.0.is_empty() || !call.is_copy());
    let own = own.map(|output| (call.address.clone(), Kind::Output(output.to_owned())));
    outputs.extend(own.filter(|output| changed.contains(output)).filter_map(|it| name(&it)));
}
