//! What Google's protocol buffers say and discovery documents leave out: which fields track their
//! presence or exclude each other, which lists are unordered, and the numbers of enums.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use heck::ToLowerCamelCase;
use regex::Regex;

#[derive(Debug, Default, PartialEq)]
pub struct ProtoField {
    /// As it is written. Of a map, that of its values.
    pub type_name: String,
    /// Whether it is `optional`, or of a file that is not proto3.
    pub is_optional: bool,
    pub is_in_oneof: bool,
    pub is_unordered: bool,
}

/// By full names. Fields are by their names in lower case, without underscores.
#[derive(Default)]
pub struct Protos {
    pub messages: BTreeMap<String, BTreeMap<String, ProtoField>>,
    pub enums: BTreeMap<String, BTreeMap<usize, String>>,
    /// The message of each `oneof`, and its members as JSON names them.
    pub oneofs: Vec<(String, Vec<String>)>,
}

/// A comment, a text, a word, or a sign.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//[^\n]*|/\*(?s:.*?)\*/|"(?:[^"\\]|\\.)*"|[A-Za-z0-9_.]+|[^ \t\r\n]"#)
        .expect("a valid pattern")
});

/// The folders of each service, which a YAML file beside its protocol buffers names.
pub fn folders(checkout: &Path) -> Result<BTreeMap<String, BTreeSet<PathBuf>>> {
    let mut folders = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in walkdir::WalkDir::new(checkout.join("google")) {
        let path = entry?.into_path();
        if let Some(folder) = path.parent().filter(|_| has_extension(&path, "yaml")) {
            let text = std::fs::read_to_string(&path)?;
            let host = text.lines().find_map(|line| line.strip_prefix("name: "));
            if let Some(service) = host.and_then(|host| host.strip_suffix(".googleapis.com")) {
                folders.entry(service.to_owned()).or_default().insert(folder.to_owned());
            }
        }
    }
    Ok(folders)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}

pub fn field_key(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

impl Protos {
    /// With all that these folders' files import, if a checkout is given.
    pub fn read<'a>(
        checkout: Option<&Path>,
        folders: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        let (mut protos, mut due, mut seen) = (Self::default(), Vec::new(), BTreeSet::new());
        for folder in folders {
            for file in folder.read_dir()? {
                due.extend(Some(file?.path()).filter(|path| has_extension(path, "proto")));
            }
        }
        while let Some(file) = due.pop() {
            if file.exists() && seen.insert(file.clone()) {
                let text = std::fs::read_to_string(&file)
                    .with_context(|| format!("cannot read {}", file.display()))?;
                due.extend(protos.add(&text).into_iter().filter_map(|it| Some(checkout?.join(it))));
            }
        }
        Ok(protos)
    }

    /// Gives the file's imports.
    fn add<'a>(&mut self, text: &'a str) -> Vec<&'a str> {
        let tokens = TOKEN.find_iter(text).map(|token| token.as_str());
        let (mut imports, mut package, mut is_proto3) = (Vec::new(), "", false);
        // Each open block's keyword, and the full name of the message or enum that it belongs to.
        let mut blocks: Vec<(&str, String)> = Vec::new();
        let (mut statement, mut brackets) = (Vec::new(), 0);
        for token in tokens.filter(|token| !token.starts_with("//") && !token.starts_with("/*")) {
            brackets += i32::from(token == "[") - i32::from(token == "]");
            if brackets > 0 || !matches!(token, "{" | "}" | ";") {
                statement.push(token);
                continue;
            }
            let (block, scope) = blocks.last().map_or(("", package), |(a, b)| (*a, b.as_str()));
            let scope = scope.to_owned();
            match (token, block, &statement[..]) {
                ("{", _, [keyword @ ("message" | "enum"), name]) => {
                    let name = format!("{scope}.{name}");
                    if *keyword == "message" {
                        self.messages.entry(name.clone()).or_default();
                    }
                    blocks.push((keyword, name));
                }
                ("{", _, ["oneof", _]) => {
                    self.oneofs.push((scope.clone(), Vec::new()));
                    blocks.push(("oneof", scope));
                }
                ("{", ..) => blocks.push(("other", scope)),
                ("}", ..) => drop(blocks.pop()),
                (_, "", ["syntax", "=", syntax]) => is_proto3 = *syntax == "\"proto3\"",
                (_, "", ["package", name]) => package = name,
                (_, "", ["import", .., file]) => imports.push(file.trim_matches('"')),
                (_, _, ["option" | "reserved", ..]) => {}
                (_, "enum", [name, "=", number, ..]) if let Ok(number) = number.parse() => {
                    let values = self.enums.entry(scope).or_default();
                    values.entry(number).or_insert_with(|| (*name).to_owned());
                }
                (_, "message" | "oneof", words) => {
                    let declared = words.iter().copied().take_while(|word| *word != "=");
                    if let [.., type_name, name] =
                        Vec::from_iter(declared.filter(|it| *it != ">"))[..]
                    {
                        let field = ProtoField {
                            type_name: type_name.to_owned(),
                            is_optional: !is_proto3 || words[0] == "optional",
                            is_in_oneof: block == "oneof",
                            is_unordered: words.contains(&"UNORDERED_LIST"),
                        };
                        if let Some((_, members)) =
                            self.oneofs.last_mut().filter(|_| field.is_in_oneof)
                        {
                            members.push(name.to_lower_camel_case());
                        }
                        self.messages.entry(scope).or_default().insert(field_key(name), field);
                    }
                }
                _ => {}
            }
            statement.clear();
        }
        imports
    }

    /// The full name of a message or enum that is named inside `scope`.
    pub fn resolve(&self, scope: &str, name: &str) -> Option<String> {
        let scopes = std::iter::successors(Some(scope), |it| Some(it.rsplit_once('.')?.0));
        let mut names = scopes.map(|scope| format!("{scope}.{name}")).chain([name.to_owned()]);
        names.find(|name| self.messages.contains_key(name) || self.enums.contains_key(name))
    }

    /// The message that a discovery document calls `Job` or `GoogleCloudRunV2Job`, in the same
    /// version if there is one.
    pub fn message_of(&self, schema: &str, version: &str) -> Option<String> {
        let is_named = |name: &&String| {
            let (package, own) = name.rsplit_once('.').unwrap_or_default();
            let last = package.rsplit('.').next().unwrap_or_default();
            !package.contains(char::is_uppercase)
                && schema.strip_suffix(own).is_some_and(|prefix| {
                    prefix.is_empty() || prefix.to_lowercase().ends_with(last)
                })
        };
        let named = self.messages.keys().filter(is_named);
        named.min_by_key(|name| !name.contains(&format!(".{version}."))).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_has_its_presence_and_order() {
        let mut protos = Protos::default();
        let imports = protos.add(
            r#"syntax = "proto3"; package acme.v1; import "acme/type.proto";
            message Job {
              option (resource) = { pattern: "jobs/{job}" };
              enum Mode { FAST = 0; SLOW = 2 [deprecated = true]; }
              // int32 ghost = 9;
              optional int32 max_tries = 1;
              repeated string tags = 2 [(behavior) = UNORDERED_LIST, (reference) = { type: "*" }];
              oneof target { bool local = 3; a.long.Name
                  pubsub_target = 5 [(behavior) = OPTIONAL, deprecated = true]; }
              map<string, Mode> modes = 4;
            }"#,
        );
        assert_eq!(imports, ["acme/type.proto"]);
        let fields = protos.messages["acme.v1.Job"].iter().map(|(name, it)| {
            (&**name, &*it.type_name, [it.is_optional, it.is_in_oneof, it.is_unordered])
        });
        assert_eq!(
            Vec::from_iter(fields),
            [
                ("local", "bool", [false, true, false]),
                ("maxtries", "int32", [true, false, false]),
                ("modes", "Mode", [false; 3]),
                ("pubsubtarget", "a.long.Name", [false, true, false]),
                ("tags", "string", [false, false, true]),
            ]
        );
        let members = vec!["local".to_owned(), "pubsubTarget".to_owned()];
        assert_eq!(protos.oneofs, [("acme.v1.Job".to_owned(), members)]);
        assert_eq!(protos.enums[&protos.resolve("acme.v1.Job", "Mode").unwrap()][&2], "SLOW");
        assert_eq!(protos.message_of("AcmeV1Job", "v1").unwrap(), "acme.v1.Job");
        assert_eq!(protos.message_of("CronJob", "v1"), None);
    }
}
