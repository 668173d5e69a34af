//! Which object of the new side is which of the old.

use std::collections::HashMap;
use std::hash::Hash;

use super::tree::Placed;

pub struct Pairing<'p, 't> {
    pub kept: Vec<(&'p Placed<'t>, &'p Placed<'t>)>,
    pub removed: Vec<&'p Placed<'t>>,
    pub added: Vec<&'p Placed<'t>>,
}

impl<'p, 't> Pairing<'p, 't> {
    /// Two environments in one tree may use the same names, so the nearest namesake comes first.
    pub fn of(old: &'p [Placed<'t>], new: &'p [Placed<'t>]) -> Self {
        let mut pairing =
            Self { kept: Vec::new(), removed: old.iter().collect(), added: new.iter().collect() };
        let name = |it: &'p Placed| (it.object.kind(), it.object.name());
        let by_file = pairing.take(|it| Some((name(it), it.unit, &it.file)));
        let by_unit = pairing.take(|it| Some((name(it), it.unit)));
        let by_name = pairing.take(|it| Some(name(it)));
        pairing.kept = [by_file, by_unit, by_name].concat();
        pairing
    }

    /// Takes the removed and the added objects that have the same key out of those lists.
    pub fn take<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&'p Placed<'t>) -> Option<K>,
    ) -> Vec<(&'p Placed<'t>, &'p Placed<'t>)> {
        let mut waiting = HashMap::<K, Vec<usize>>::new();
        for (position, old) in self.removed.iter().enumerate().rev() {
            key(old).into_iter().for_each(|key| waiting.entry(key).or_default().push(position));
        }
        let (mut pairs, mut removed) =
            (Vec::new(), Vec::from_iter(self.removed.drain(..).map(Some)));
        self.added.retain(|new| {
            let old = key(new).and_then(|key| removed[waiting.get_mut(&key)?.pop()?].take());
            pairs.extend(old.map(|old| (old, *new)));
            old.is_none()
        });
        self.removed.extend(removed.into_iter().flatten());
        pairs
    }
}
