//! The file that a release adds to a module, for the values that would not fit where they are read.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tf2kcc_core::state::address::BlockName;

use crate::config::syntax::Kind;
use crate::config::{Call, Repetition};
use crate::value::Term;
use crate::value::print::{self, Snippet};

pub const VALUES_FILE: &str = "tf2kcc_values";
const HEADER: &str = "\
# Written by tf2kcc. These stand for what Config Connector manages now, so this file stays.
";

/// The variable that tells the instances of a module apart: the keys in its address, joined by `/`.
pub const INSTANCE: &str = "tf2kcc_instance";

pub struct ValuesFile<'a> {
    call: &'a Call,
    locals: BTreeMap<String, Snippet>,
    /// By the value's code.
    names: HashMap<String, String>,
    data_sources: BTreeSet<String>,
    pub needs_instance: bool,
}

impl<'a> ValuesFile<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self {
            call,
            locals: BTreeMap::new(),
            names: HashMap::new(),
            data_sources: BTreeSet::new(),
            needs_instance: false,
        }
    }

    fn snippet(&mut self, term: &Term) -> Result<Snippet, String> {
        let snippet = Snippet::of(term)?;
        for part in term.parts() {
            if let Term::Computed { block: Some(block), .. } = part {
                self.data_sources.insert(block.clone());
            }
        }
        Ok(snippet)
    }

    /// The value itself if it is short, or else a local value that is named after `subject`.
    pub fn code(&mut self, subject: &str, value: Snippet) -> String {
        if value.is_short() { value.on_one_line() } else { self.local(subject, value) }
    }

    pub fn local(&mut self, subject: &str, value: Snippet) -> String {
        let words =
            subject.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let stem = words.fold("released".to_owned(), |name, word| name + "_" + word);
        let name = self.names.entry(value.on_one_line()).or_insert_with(|| {
            let is_free = |name: &String| {
                !self.locals.contains_key(name)
                    && self.call.module.find(&Kind::Local(name.clone())).is_empty()
            };
            let numbered = (2..).map(|number| format!("{stem}_{number}"));
            [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
        });
        self.locals.insert(name.clone(), value);
        format!("local.{name}")
    }

    /// Code that has each instance's own value, and `otherwise` in any other instance.
    pub fn by_instance(
        &mut self,
        subject: &str,
        mut values: BTreeMap<String, Term>,
        otherwise: Option<&str>,
    ) -> Result<String, String> {
        if !self.call.is_repeated {
            let only = values.pop_first().map(|(_, only)| self.snippet(&only)).transpose()?;
            return Ok(only.map_or(otherwise.unwrap_or("null").into(), |it| self.code(subject, it)));
        }
        let values = self.snippet(&Term::Object(values))?;
        let values = self.code(subject, values);
        self.needs_instance = true;
        Ok(match otherwise {
            Some(otherwise) => format!("lookup({values}, var.{INSTANCE}, {otherwise})"),
            None => format!("{values}[var.{INSTANCE}]"),
        })
    }

    /// For a value that each instance has.
    pub fn same_or_by_instance(
        &mut self,
        subject: &str,
        values: BTreeMap<String, Term>,
    ) -> Result<String, String> {
        match values.values().next().filter(|first| values.values().all(|it| it == *first)) {
            Some(same) => self.snippet(same).map(|same| self.code(subject, same)),
            None => self.by_instance(subject, values, None),
        }
    }

    /// Whether an earlier wave has not declared the variable already.
    pub fn adds_variable(&self) -> bool {
        self.needs_instance && self.call.module.find(&Kind::Variable(INSTANCE.into())).is_empty()
    }

    pub fn text(&self) -> Option<String> {
        let mut text = String::new();
        if self.adds_variable() {
            text += &format!(
                "\nvariable \"{INSTANCE}\" {{\n  description = \"The keys in this module instance's address.\"\n  type        = string\n}}\n"
            );
        }
        text.extend(self.data_sources.iter().map(|block| format!("\n{block}")));
        let locals = self.locals.iter().map(|(name, value)| (Some(name.clone()), value.clone()));
        if !self.locals.is_empty() {
            text += &format!("\nlocals {{\n{}}}\n", print::body(&locals.collect::<Vec<_>>(), 1));
        }
        (!text.is_empty()).then(|| format!("{HEADER}{text}"))
    }
}

/// What a call passes as [`INSTANCE`], and whether that needs the caller's own.
pub fn instance_code(caller: &Call, block: &BlockName) -> Option<(String, bool)> {
    let key = match caller.module.repetition(block) {
        Repetition::Single => None,
        Repetition::Count => Some("count.index"),
        Repetition::ForEach => Some("each.key"),
    };
    let code = match (caller.is_repeated, key) {
        (true, Some(key)) => format!("\"${{var.{INSTANCE}}}/${{{key}}}\""),
        (true, None) => format!("var.{INSTANCE}"),
        (false, key) => key?.to_owned(),
    };
    Some((code, caller.is_repeated))
}
