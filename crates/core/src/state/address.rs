//! Terraform's addresses of modules, resources and their instances.

use std::fmt::{self, Write};
use std::str::FromStr;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

/// The key of an instance: a number under `count`, a string under `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(untagged)]
pub enum Key {
    Count(u64),
    ForEach(String),
}

/// Writes the key in brackets, escaped as Terraform does.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(index) => write!(out, "[{index}]"),
            Self::ForEach(text) => write!(out, "[{}]", Quoted(text)),
        }
    }
}

/// Writes text as a string of the Terraform language.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_char('"')?;
        let mut characters = self.0.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' | '\\' => write!(out, "\\{character}")?,
                '\n' => out.write_str("\\n")?,
                '\r' => out.write_str("\\r")?,
                '\t' => out.write_str("\\t")?,
                '$' | '%' if characters.peek() == Some(&'{') => {
                    write!(out, "{character}{character}")?
                }
                _ if character.is_control() || (character.is_whitespace() && character != ' ') => {
                    write!(out, "\\u{:04x}", u32::from(character))?;
                }
                _ => out.write_char(character)?,
            }
        }
        out.write_char('"')
    }
}

/// A module call or a resource, as the module that declares it names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockName {
    /// `module`, a resource type, or `data.` and a type.
    pub kind: String,
    pub label: String,
}

impl BlockName {
    pub fn new(kind: impl Into<String>, label: impl Into<String>) -> Self {
        Self { kind: kind.into(), label: label.into() }
    }

    pub fn is_module(&self) -> bool {
        self.kind == "module"
    }
}

impl fmt::Display for BlockName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.kind, self.label)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    pub name: BlockName,
    pub key: Option<Key>,
}

/// Module calls, and perhaps a resource after them. The root module's address is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(pub Vec<Segment>);

impl Address {
    pub fn join(&self, name: &BlockName, key: Option<Key>) -> Self {
        let last = Segment { name: name.clone(), key };
        Self(self.0.iter().cloned().chain([last]).collect())
    }

    /// The module that holds it. The root module has none.
    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, modules)| Self(modules.to_vec()))
    }

    /// The address of the block that declares it.
    pub fn without_keys(&self) -> Self {
        let bare = |segment: &Segment| Segment { name: segment.name.clone(), key: None };
        Self(self.0.iter().map(bare).collect())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Segment { name, key }) in self.0.iter().enumerate() {
            write!(out, "{}{name}", if position == 0 { "" } else { "." })?;
            key.iter().try_for_each(|key| key.fmt(out))?;
        }
        Ok(())
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        text.parse()
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Parser(text).address().ok_or_else(|| anyhow!("{text:?} is not a Terraform address"))
    }
}

/// Holds the text that is still to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn address(mut self) -> Option<Address> {
        let mut segments: Vec<Segment> = Vec::new();
        while !self.0.is_empty() {
            if let Some(parent) = segments.last() {
                self.take(".").filter(|()| parent.name.is_module())?;
            }
            segments.push(self.segment()?);
        }
        Some(Address(segments))
    }

    fn segment(&mut self) -> Option<Segment> {
        let mode = self.take("data.").map_or("", |()| "data.");
        let kind = format!("{mode}{}", self.word()?);
        self.take(".")?;
        let name = BlockName::new(kind, self.word()?);
        if self.take("[").is_none() {
            return Some(Segment { name, key: None });
        }
        let key = match self.take("\"") {
            Some(()) => Key::ForEach(self.rest_of_string()?),
            None => Key::Count(self.word()?.parse().ok()?),
        };
        self.take("]")?;
        Some(Segment { name, key: Some(key) })
    }

    fn rest_of_string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            if self.0.starts_with("$${") || self.0.starts_with("%%{") {
                self.next()?;
            }
            text.push(match self.next()? {
                '"' => return Some(text),
                '\\' => self.escaped()?,
                other => other,
            });
        }
    }

    fn escaped(&mut self) -> Option<char> {
        let length = match self.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            same @ ('"' | '\\') => return Some(same),
            'u' => 4,
            'U' => 8,
            _ => return None,
        };
        let digits;
        (digits, self.0) = self.0.split_at_checked(length)?;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    fn word(&mut self) -> Option<&'a str> {
        let ends = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        let word;
        (word, self.0) = self.0.split_at(self.0.find(ends).unwrap_or(self.0.len()));
        Some(word).filter(|word| !word.is_empty())
    }

    fn take(&mut self, prefix: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(prefix)?;
        Some(())
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.0.chars();
        let first = characters.next();
        self.0 = characters.as_str();
        first
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let address: Address =
            r#"module.a["x.y[\"0\"]$${z}\U0001F600"].module.b[0].google_x.y["0"]"#.parse().unwrap();
        let keys: Vec<_> = address.0.iter().map(|segment| segment.key.clone().unwrap()).collect();
        let text = |text: &str| Key::ForEach(text.into());
        assert_eq!(keys, [text("x.y[\"0\"]${z}😀"), Key::Count(0), text("0")]);
        assert_eq!(address.without_keys().to_string(), "module.a.module.b.google_x.y");
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["a", "a.b.c.d", "a.b[", "a.b[x]", "a.b[-1]", "a.b[\"x]", "module.a.", "//h/p"]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    fn segment(kind: &'static str) -> impl Strategy<Value = Segment> {
        let key = prop_oneof![
            any::<u64>().prop_map(Key::Count),
            any::<String>().prop_map(Key::ForEach),
            r#"[$%{}"\\.\[\]u0\n\x00\u{a0}]{0,8}"#.prop_map(Key::ForEach),
        ];
        (kind, "[a-zé_][a-z0-9_-]{0,6}", prop::option::of(key))
            .prop_map(|(kind, label, key)| Segment { name: BlockName { kind, label }, key })
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_written_address_is_read_back(
            mut segments in prop::collection::vec(segment("module"), 0..4),
            resource in segment(r"(data\.)?google_[a-z]{1,5}"),
        ) {
            segments.push(resource);
            let address = Address(segments);
            prop_assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
        }

        #[test]
        fn any_text_is_refused_or_keeps_its_meaning(text in r#"a\.b\["?[$%{"\\uUé0\].]{0,12}"?\]"#) {
            if let Ok(address) = text.parse::<Address>() {
                prop_assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
            }
        }
    }
}
