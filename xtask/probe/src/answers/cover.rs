//! Chooses the parts of each answer, so that few answers hold all and none holds what excludes itself.

use std::collections::BTreeSet;

use super::outline::{OutlinePart, Tier};

/// The folded paths of an answer's parts.
pub type Choice<'p> = BTreeSet<&'p str>;

pub struct Coverer<'p> {
    pub parts: &'p [OutlinePart<'p>],
    pub exclusive: &'p [Vec<String>],
    /// Groups of which an answer has at least one.
    pub needed: &'p [Vec<String>],
}

impl<'p> Coverer<'p> {
    pub fn least(&self) -> Choice<'p> {
        let mut chosen = Choice::new();
        self.choose(self.parts, &Choice::new(), &mut chosen);
        chosen
    }

    /// Up to `most` answers for the leaves of a tier, and how many leaves those leave out.
    pub fn cover(&self, tier: Tier, most: usize) -> (Vec<Choice<'p>>, usize) {
        let least = self.least();
        let mut wanted = Choice::new();
        visit(self.parts, &mut |part| {
            let is_new = !(part.is_output && least.contains(&*part.folded));
            if part.parts.is_empty() && part.tier == tier && is_new {
                wanted.insert(&part.folded);
            }
        });
        let mut answers = Vec::new();
        while answers.len() < most {
            let mut chosen = Choice::new();
            self.choose(self.parts, &wanted, &mut chosen);
            if wanted.is_disjoint(&chosen) {
                break;
            }
            wanted.retain(|path| !chosen.contains(path));
            answers.push(chosen);
        }
        (answers, wanted.len())
    }

    fn choose(&self, parts: &'p [OutlinePart<'p>], wanted: &Choice, chosen: &mut Choice<'p>) {
        let take = |part: &'p OutlinePart<'p>, chosen: &mut Choice<'p>| {
            let is_free = !chosen.contains(&*part.folded) && !self.is_excluded(part, chosen);
            if is_free {
                chosen.insert(&part.folded);
                self.choose(&part.parts, wanted, chosen);
            }
            is_free
        };
        for part in parts {
            if self.leads_to(part, wanted, chosen) {
                take(part, chosen);
            }
        }
        for part in parts.iter().filter(|part| part.is_constant) {
            take(part, chosen);
        }
        let mut settings: Vec<&OutlinePart> = parts.iter().filter(|part| !part.is_output).collect();
        settings.sort_by_key(|part| (part.tier, !part.parts.is_empty()));
        for group in self.needed {
            if !group.iter().any(|path| chosen.contains(&**path)) {
                settings.iter().any(|part| group.contains(&part.folded) && take(part, chosen));
            }
        }
        let is_block = parts.first().is_some_and(|part| part.path.contains('.'));
        if is_block && !parts.iter().any(|part| chosen.contains(&*part.folded)) {
            settings.iter().any(|part| part.tier == Tier::Full && take(part, chosen));
        }
    }

    fn leads_to(&self, part: &OutlinePart, wanted: &Choice, chosen: &Choice) -> bool {
        (wanted.contains(&*part.folded)
            || part.parts.iter().any(|it| self.leads_to(it, wanted, chosen)))
            && !self.is_excluded(part, chosen)
    }

    fn is_excluded(&self, part: &OutlinePart, chosen: &Choice) -> bool {
        let mut groups = self.exclusive.iter().filter(|group| group.contains(&part.folded));
        let is_rival = |path: &String| *path != part.folded && chosen.contains(&**path);
        groups.any(|group| group.iter().any(is_rival))
    }
}

pub fn visit<'p>(parts: &'p [OutlinePart<'p>], each: &mut impl FnMut(&'p OutlinePart<'p>)) {
    for part in parts {
        each(part);
        visit(&part.parts, each);
    }
}
