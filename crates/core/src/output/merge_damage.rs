//! What a merge leaves in a text file: conflict markers, or both sides' lines.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The texts between which a file's conflict markers stand.
pub struct MarkedSides {
    pub ours: String,
    pub theirs: String,
    /// Only Git's `diff3` style of conflicts has it.
    pub base: Option<String>,
}

fn marker(line: &str) -> Option<char> {
    let first = line.chars().next().filter(|it| "<|=>".contains(*it))?;
    let rest = line.trim_start_matches(first);
    (line.len() - rest.len() >= 7 && (rest.is_empty() || rest.starts_with(' '))).then_some(first)
}

/// The number of the first line with a conflict marker.
pub fn first_marker(text: &str) -> Option<usize> {
    text.lines().position(|line| marker(line).is_some()).map(|index| index + 1)
}

/// Without markers, each side is the whole text.
pub fn sides(text: &str) -> MarkedSides {
    let ([mut ours, mut base, mut theirs], mut part) = (<[String; 3]>::default(), '>');
    for line in text.lines() {
        if let Some(marker) = marker(line) {
            part = marker;
            continue;
        }
        for (side, own) in [(&mut ours, '<'), (&mut base, '|'), (&mut theirs, '=')] {
            if part == own || part == '>' {
                side.extend([line, "\n"]);
            }
        }
    }
    let has_base = text.lines().any(|line| marker(line) == Some('|'));
    MarkedSides { ours, theirs, base: has_base.then_some(base) }
}

/// For JSON that was written with a member on each line: sets the commas that a merge gets wrong.
pub fn with_commas_mended(json: &str) -> String {
    let lines = json.lines().map(|line| line.trim().trim_end_matches(','));
    let mut lines = lines.filter(|line| !line.is_empty()).peekable();
    let mut text = String::new();
    while let Some(line) = lines.next() {
        let has_sibling = lines.peek().is_some_and(|next| !next.starts_with(['}', ']']));
        text.extend([line, if has_sibling && !line.ends_with(['{', '[']) { ",\n" } else { "\n" }]);
    }
    text
}

/// Any JSON in which no object has a key twice. A plain reader would let the last one win.
pub struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

macro_rules! accept {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E>(self, _: $type) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("JSON")
    }

    accept!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((Key(key), Self)) = members.next_entry()? {
            if let Some(key) = keys.replace(key) {
                return Err(A::Error::custom(format!("it has the key {key:?} twice")));
            }
        }
        Ok(self)
    }
}
