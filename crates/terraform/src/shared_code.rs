//! What the user must change where tf2kcc leaves the code alone.

use std::collections::{BTreeMap, BTreeSet};

use super::config::Config;
use super::config::syntax::Kind;
use super::instance::Instance;
use super::planner::refusal::switch_off;

/// After `state rm`, code that still declares an instance would create it again.
pub fn changes(config: &Config, instances: &[Instance]) -> Vec<String> {
    let mut blocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for instance in instances.iter().filter(|instance| instance.leaves) {
        blocks.entry(instance.address.without_keys()).or_default().push(instance);
    }
    let mut changes = Vec::new();
    if blocks.is_empty() {
        return changes;
    } else if !instances.iter().all(|instance| instance.leaves) {
        changes.extend(blocks.iter().map(|(block, leaving)| switch_off(config, block, leaving)));
    } else {
        changes.push("Stop applying this state: nothing will be left in it.".into());
    }
    let names: BTreeSet<_> =
        blocks.keys().filter_map(|block| Some(block.0.first()?.name.clone())).collect();
    let outputs = config.root.module.items().filter_map(|(_, item)| {
        let Kind::Output(output) = &item.kind else { return None };
        let mut used = item.argument("value")?.references.iter().filter_map(|it| it.name());
        used.any(|name| names.contains(&name)).then_some(output.as_str())
    });
    let outputs = outputs.collect::<Vec<_>>().join(", ");
    if !outputs.is_empty() {
        changes.push(format!(
            "Give whatever reads these outputs their present values, since they may change: {outputs}."
        ));
    }
    changes
}
