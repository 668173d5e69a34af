//! Finds copies of known secrets in other text. Only the start of each is in the automaton, which
//! would take some fifty times the size of whole private keys.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

/// Copies of a shorter secret cannot be told from chance.
pub const SHORTEST_TRACED: usize = 8;

#[derive(Default)]
pub struct Copies {
    secrets: HashSet<Arc<str>>,
    starts: Option<AhoCorasick>,
    /// For each start, the lengths of the secrets that have it.
    lengths: Vec<BTreeSet<usize>>,
}

impl Copies {
    pub fn of(secrets: impl Iterator<Item = Arc<str>>) -> Self {
        let secrets: HashSet<_> = secrets.filter(|it| it.len() >= SHORTEST_TRACED).collect();
        let mut lengths: BTreeMap<&[u8], BTreeSet<usize>> = BTreeMap::new();
        for secret in &secrets {
            lengths.entry(&secret.as_bytes()[..SHORTEST_TRACED]).or_default().insert(secret.len());
        }
        let build = || AhoCorasick::new(lengths.keys()).expect("the starts fit an automaton");
        let starts = (!lengths.is_empty()).then(build);
        Self { starts, lengths: lengths.into_values().collect(), secrets }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(|secret| &**secret)
    }

    pub fn forget(&mut self, secret: &str) {
        self.secrets.remove(secret);
    }

    pub fn replace(&self, text: &str, replacement: &str) -> String {
        let (mut replaced, mut done) = (String::new(), 0);
        for place in self.find(text) {
            if place.start >= done {
                replaced.extend([&text[done..place.start], replacement]);
            }
            done = done.max(place.end);
        }
        replaced + &text[done..]
    }

    /// From left to right, and at one place the longest first. They may overlap.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let starts = self.starts.iter().flat_map(move |starts| starts.find_overlapping_iter(text));
        let places = starts.flat_map(move |start| {
            let lengths = self.lengths[start.pattern()].range(..=text.len() - start.start());
            lengths.rev().map(move |length| start.start()..start.start() + length)
        });
        places.filter(|place| text.get(place.clone()).is_some_and(|it| self.secrets.contains(it)))
    }
}
