//! Pairs the items of two lists: in order, or for a set by their content.

use std::fmt::Write;

use serde_json::Value;
use tf2kcc_catalog::model::Field;
use tf2kcc_catalog::read::Scope;

use super::FieldWalk;

/// Past this many pairs, a reordered set is compared in order, which keeps the time linear.
const MOST_PAIRS_TRIED: usize = 40_000;

impl<'a> FieldWalk<'a> {
    pub(super) fn items(
        &mut self,
        field: &'a Field,
        scope: Scope,
        sources: &[Value],
        manifests: &[Value],
    ) {
        let lacks_order = field.set_in_state && !self.has_order && sources.len() > 1;
        if lacks_order {
            self.found.unseen.add(&format!("the order of {}", self.at.path));
        }
        let is_set = field.unordered || lacks_order;
        let mut unpaired: Vec<&Value> = sources.iter().rev().collect();
        let mut tries = 0;
        let mut postponed = Vec::new();
        if is_set && !field.is_block() && field.reference.is_none() {
            // Sets of plain values can be long, so they are put in the manifest's order by sorting.
            let (mut sorted, mut order): (Vec<_>, Vec<_>) =
                (sources.iter().collect(), (0..manifests.len()).collect());
            sorted.sort_by_cached_key(|value| value.to_string());
            order.sort_by_cached_key(|index| manifests[*index].to_string());
            order
                .into_iter()
                .zip(sorted)
                .for_each(|(index, source)| unpaired[sources.len() - 1 - index] = source);
            tries = MOST_PAIRS_TRIED;
        }
        for (index, manifest) in manifests.iter().enumerate() {
            if !is_set || tries >= MOST_PAIRS_TRIED {
                postponed.push(index);
                continue;
            }
            let fits = |source: &&Value| {
                tries += 1;
                self.try_item(field, index, scope, source, manifest)
            };
            match unpaired.iter().rposition(fits) {
                Some(position) => drop(unpaired.remove(position)),
                None => postponed.push(index),
            }
        }
        for (index, source) in postponed.into_iter().zip(unpaired.into_iter().rev()) {
            self.item(field, format_args!("[{index}]"), scope, source, &manifests[index]);
        }
    }

    /// Compares two items, and forgets it if they differ.
    fn try_item(
        &mut self,
        field: &'a Field,
        index: usize,
        scope: Scope,
        source: &Value,
        manifest: &Value,
    ) -> bool {
        let before = (self.found.leaves.len(), self.found.secrets.len());
        self.item(field, format_args!("[{index}]"), scope, source, manifest);
        let fits = self.problems_since(before.0) == 0;
        if !fits {
            self.found.leaves.truncate(before.0);
            self.found.secrets.truncate(before.1);
        }
        fits
    }

    pub(super) fn item(
        &mut self,
        field: &'a Field,
        step: std::fmt::Arguments,
        scope: Scope,
        source: &Value,
        manifest: &Value,
    ) {
        self.descend(|walk| {
            let _ = (walk.at.path.write_fmt(step), walk.at.attribute.write_fmt(step));
            walk.at.in_list = true;
            walk.element(field, scope, source, manifest);
        });
    }
}
