//! The hand-written part of the catalog: `crates/catalog/rules/*.toml`, described in `docs/catalog.md`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use tf2kcc_catalog::model::{
    Adjustment, Condition, Controller, Field, Fold, Hazard, Omitted, Split, UsuallyIgnored,
};

use super::upstream::provider::Types;
use super::upstream::schema::Schema;
use super::upstream::{files, read};

/// What is said of every kind (`*`), of one kind, of one Terraform type, or of one IAM family.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    #[serde(skip)]
    subject: String,
    /// Of a kind: Terraform types besides those that upstream or its name pairs it with.
    pub types: Vec<String>,
    /// Of a type: the service mapping's entry that it is converted like.
    pub like: Option<String>,
    /// Of a type: why it is unsupported, and the nearest thing that works.
    pub reason: Option<String>,
    pub alternative: Option<String>,
    pub fold: Option<Fold>,
    pub adjusts: Option<Adjustment>,
    /// Of an IAM family: the kind that it grants on, and templates for that resource's import ID.
    pub target_kind: Option<String>,
    pub target: Vec<String>,
    /// Of an IAM family: a template over the target for the same ID; `""` if it is never an object.
    pub target_resolves: Option<String>,
    pub conditions: Option<bool>,

    /// Of a type: the controller that a field of its objects selects, if that is not the kind's.
    pub controller: Option<Controller>,
    pub omitted: Option<Omitted>,
    /// The file in which a direct controller's habits were read.
    pub adapter: Option<String>,
    /// Other files of the controller that these rules rest on.
    pub read: Vec<String>,
    pub resends_everything: Option<bool>,
    pub path: Option<Vec<String>>,
    pub name_from: Option<Vec<String>>,
    pub server_generated_id: Option<bool>,
    pub labels: Option<Vec<String>>,
    /// Whether a resource without labels survives Config Connector's own, though they are immutable.
    pub adopts_unlabelled: bool,
    /// Parent annotations by their short name, each with its `from`.
    pub annotations: Option<BTreeMap<String, Vec<String>>>,
    pub split: Option<Split>,
    pub hazards: Vec<Hazard>,
    pub usually_ignored: Vec<UsuallyIgnored>,
    /// Members of `Field` to set, by spec path.
    pub fields: BTreeMap<String, Map<String, Value>>,

    pub client: Vec<String>,
    pub output: Vec<String>,
    pub output_when: BTreeMap<String, Vec<Condition>>,
    pub alias: Vec<String>,
    pub in_name: Vec<String>,
    pub sensitive: Vec<String>,
    pub idle: BTreeMap<String, Vec<Value>>,
    /// Flags that are on by default, and that the provider also reads as off where GCP says nothing.
    pub off_is_unset: Vec<String>,
    /// Of a type: attributes of provider 3 that say nothing new, and that old states still hold.
    pub retired: Vec<String>,
    /// Of the attributes that no field holds: those that adoption clears, and those that it does not.
    pub clears: Vec<String>,
    pub keeps: Vec<String>,
}

impl Rule {
    /// The files and folders of Config Connector that it rests on.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let sources = self.hazards.iter().map(|hazard| &hazard.source);
        let names = self.adapter.iter().chain(&self.read).chain(sources);
        names.map(String::as_str).filter(|name| !name.starts_with("https://"))
    }
}

pub struct Rules {
    rules: BTreeMap<String, Rule>,
    matched: RefCell<BTreeSet<(String, String)>>,
}

impl Rules {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut rules = BTreeMap::new();
        for path in files(folder, ".toml")?.into_iter().filter(|path| path.parent() == Some(folder))
        {
            let file: BTreeMap<String, Rule> = toml::from_str(&read(&path)?)
                .with_context(|| format!("cannot parse {}", path.display()))?;
            for (subject, rule) in file {
                ensure!(
                    rule.omitted.is_none() || rule.adapter.is_some(),
                    "{subject}: `omitted` needs the `adapter` that shows it"
                );
                let earlier =
                    rules.insert(subject.clone(), Rule { subject: subject.clone(), ..rule });
                ensure!(earlier.is_none(), "{subject} has rules in two files");
            }
        }
        Ok(Self { rules, matched: RefCell::default() })
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &Rule)> {
        self.rules.iter().map(|(subject, rule)| (subject.as_str(), rule))
    }

    pub fn get(&self, subject: &str) -> Option<&Rule> {
        let rule = self.rules.get(subject)?;
        self.note_match(rule, "");
        Some(rule)
    }

    pub fn stack(&self, kind: &str, terraform_type: &str) -> Stack<'_> {
        Stack {
            rules: self,
            layers: ["*", kind, terraform_type]
                .into_iter()
                .filter_map(|subject| self.get(subject))
                .collect(),
        }
    }

    /// Gives the types the attributes that no schema has any more.
    pub fn add_retired(&self, types: &mut Types) -> Result<()> {
        for (subject, rule) in &self.rules {
            for path in &rule.retired {
                let of = types.get_mut(subject).with_context(|| format!("{subject} is no type"))?;
                let mut siblings = &mut of.schemas;
                let (block, name) = path.rsplit_once('.').unwrap_or(("", path));
                for step in block.split('.').filter(|step| !step.is_empty()) {
                    let inner = siblings.get_mut(step);
                    siblings =
                        &mut inner.with_context(|| format!("{subject} has no {block}"))?.children;
                }
                let earlier = siblings.insert(name.to_owned(), Schema::default());
                ensure!(earlier.is_none(), "{subject}: {path} is not retired");
            }
        }
        Ok(())
    }

    fn note_match(&self, rule: &Rule, pattern: &str) {
        self.matched.borrow_mut().insert((rule.subject.clone(), pattern.to_owned()));
    }

    /// A rule that matches nothing has been outdated by an upstream change, or is misspelt.
    pub fn check_all_matched(&self) -> Result<()> {
        let matched = self.matched.borrow();
        let mut stale = Vec::new();
        for (subject, rule) in &self.rules {
            let lists = [
                &rule.client,
                &rule.output,
                &rule.alias,
                &rule.in_name,
                &rule.sensitive,
                &rule.clears,
                &rule.keeps,
                &rule.off_is_unset,
            ]
            .into_iter()
            .flatten();
            let patterns = lists
                .chain(rule.idle.keys())
                .chain(rule.output_when.keys())
                .chain(rule.fields.keys())
                .cloned()
                .chain([String::new()]);
            let unmatched =
                patterns.filter(|pattern| !matched.contains(&(subject.clone(), pattern.clone())));
            stale.extend(unmatched.map(|pattern| format!("{subject} {pattern}")));
        }
        ensure!(stale.is_empty(), "these rules match nothing:\n  {}", stale.join("\n  "));
        Ok(())
    }
}

/// The rules of one mapping, from the most general to the most particular.
pub struct Stack<'a> {
    rules: &'a Rules,
    pub layers: Vec<&'a Rule>,
}

impl<'a> Stack<'a> {
    /// The most particular rule's word.
    pub fn last<T: Clone + 'a>(&self, member: impl Fn(&'a Rule) -> &'a Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(|rule| member(rule).clone())
    }

    pub fn lists(&self, path: &str, member: impl Fn(&Rule) -> &Vec<String>) -> bool {
        let patterns = self
            .layers
            .iter()
            .flat_map(|rule| member(rule).iter().map(move |pattern| (rule, pattern)));
        patterns.filter(|(rule, pattern)| self.matches(rule, pattern, path)).count() > 0
    }

    /// What the rules say of a path in one of their tables.
    pub fn entries<T>(
        &self,
        path: &str,
        member: impl Fn(&'a Rule) -> &'a BTreeMap<String, T>,
    ) -> Vec<&'a T> {
        let entries =
            self.layers.iter().flat_map(|rule| member(rule).iter().map(move |entry| (rule, entry)));
        entries
            .filter(|(rule, (pattern, _))| self.matches(rule, pattern, path))
            .map(|(_, (_, entry))| entry)
            .collect()
    }

    /// Sets the members that the rules give for a spec path.
    pub fn apply(&self, path: &str, field: &mut Field) -> Result<()> {
        for settings in self.entries(path, |rule| &rule.fields) {
            let children = std::mem::take(&mut field.fields);
            let mut members = serde_json::to_value(&*field)?;
            for (key, value) in settings {
                match (&mut members[key], value) {
                    (Value::Object(old), Value::Object(new)) if key == "reference" => {
                        old.extend(new.clone())
                    }
                    // TOML has no null.
                    (slot, Value::Bool(false))
                        if ["omit", "each", "compare", "transform"].contains(&key.as_str()) =>
                    {
                        *slot = Value::Null
                    }
                    (slot, _) => *slot = value.clone(),
                }
            }
            *field = Field {
                fields: children,
                ..serde_json::from_value(members)
                    .with_context(|| format!("in the rule for {path}"))?
            };
        }
        Ok(())
    }

    /// A pattern is a path, in which `*` stands for any text. `*.x` also matches a top-level `x`.
    fn matches(&self, rule: &Rule, pattern: &str, path: &str) -> bool {
        let matches = wildmatch::WildMatch::new(pattern).matches(path)
            || pattern.strip_prefix("*.") == Some(path);
        if matches {
            self.rules.note_match(rule, pattern);
        }
        matches
    }
}
