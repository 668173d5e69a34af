//! The part of a configuration that some outputs depend on, with values in the place of resources.
//!
//! What cannot be had, or is a secret, becomes an unknown value. Terraform carries that through
//! every function, so an answer is either unknown or independent of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use tf2kcc_core::state::address::{Address, BlockName, Key};

use super::Question;
use crate::config::references::Reference;
use crate::config::syntax::{Argument, CodeFile, Kind};
use crate::config::{Call, Config, Repetition};
use crate::edit::{self, Edit, EditRole};
use crate::instance::Instance;
use crate::planner::demand::reads;
use crate::planner::scope::{instance_name, label};
use crate::planner::values_file::{INSTANCE, instance_code};
use crate::value::Term;
use crate::value::print::Snippet;
use crate::value::schema::Schemas;

const ANSWER: &str = "tf2kcc_answer_";
const UNKNOWN: &str = "jsondecode(terraform_data.unknown.id)";

/// Functions that would give something else in another directory or at another time, or that mark.
static UNREPEATABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\b(file\w*|templatefile|abspath|\w*timestamp|uuid|bcrypt|sensitive)\s*\(|provider::",
    )
    .expect("a valid pattern")
});

pub struct Excerpt<'a> {
    config: &'a Config,
    /// By the address of their block.
    instances: HashMap<Address, Vec<&'a Instance>>,
    schemas: &'a Schemas<'a>,
    /// The root variables that are set. None if even defaults cannot be trusted.
    given: Option<&'a BTreeSet<String>>,
    modules: BTreeMap<Address, ExcerptModule>,
}

#[derive(Default)]
struct ExcerptModule {
    /// Whole blocks, by their first words.
    blocks: BTreeMap<String, String>,
    /// Of its call.
    arguments: BTreeMap<String, String>,
}

pub fn answer_name(number: usize) -> String {
    format!("{ANSWER}{number}")
}

/// The value of a whole module has the outputs that pass other answers on.
pub fn remove_answers(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(remove_answers),
        Value::Object(members) => {
            members.retain(|name, _| !name.starts_with(ANSWER));
            members.values_mut().for_each(remove_answers);
        }
        _ => {}
    }
}

impl<'a> Excerpt<'a> {
    pub fn new(
        config: &'a Config,
        all: &[&'a Instance],
        schemas: &'a Schemas<'a>,
        given: Option<&'a BTreeSet<String>>,
    ) -> Self {
        let mut instances: HashMap<_, Vec<_>> = HashMap::new();
        all.iter().for_each(|it| instances.entry(it.address.without_keys()).or_default().push(*it));
        Self { config, instances, schemas, given, modules: BTreeMap::new() }
    }

    /// Adds a root output that has the answer for each instance of the question's module.
    pub fn ask(&mut self, number: usize, question: &Question, reference: &Reference) {
        let Some(mut call) = self.config.call(&question.module) else { return };
        self.need_outputs(call, reference);
        let name = answer_name(number);
        let mut value = format!("{{ (var.{INSTANCE}) = {} }}", question.code);
        loop {
            self.add(call, format!("output \"{name}\""), |_| output(&name, &value));
            let Some((caller, block)) = self.caller(call) else { return };
            value = match caller.module.repetition(block) {
                Repetition::Single => format!("{block}.{name}"),
                _ => format!("merge([for it in {block} : it.{name}]...)"),
            };
            call = caller;
        }
    }

    pub fn files(&self) -> Vec<(PathBuf, String)> {
        let labels =
            |module: &Address| Vec::from_iter(module.0.iter().map(|it| it.name.label.clone()));
        let (mut files, mut installed) = (Vec::new(), Vec::new());
        for (address, module) in &self.modules {
            let mut text = format!(
                "resource \"terraform_data\" \"unknown\" {{}}\nvariable \"{INSTANCE}\" {{\ntype = string\ndefault = \"\"\n}}\n"
            );
            text.extend(module.blocks.values().cloned());
            let children =
                self.modules.iter().filter(|(it, _)| it.parent().as_ref() == Some(address));
            for (child, ExcerptModule { arguments, .. }) in children {
                let name = labels(child).pop().unwrap_or_default();
                text += &format!("module \"{name}\" {{\nsource = \"./{name}\"\n");
                text.extend(arguments.iter().map(|(name, code)| format!("{name} = {code}\n")));
                text += "}\n";
                let (key, directory) = (labels(child).join("."), labels(child).join("/"));
                installed
                    .push(json!({"Key": key, "Source": format!("./{name}"), "Dir": directory}));
            }
            files.push((PathBuf::from_iter(labels(address)).join("main.tf"), text));
        }
        // This is all that `init` would do.
        let manifest = json!({"Modules": installed}).to_string();
        files.push((".terraform/modules/modules.json".into(), manifest));
        files
    }

    fn caller(&self, call: &'a Call) -> Option<(&'a Call, &'a BlockName)> {
        Some((self.config.parent_of(&call.address)?, &call.address.0.last()?.name))
    }

    fn enter(&mut self, call: &'a Call) -> &mut ExcerptModule {
        if !self.modules.contains_key(&call.address) {
            let untyped = call.module.has_untyped_output().then(|| output(ANSWER, "null"));
            let blocks = untyped.into_iter().map(|text| (ANSWER.to_owned(), text)).collect();
            self.modules
                .insert(call.address.clone(), ExcerptModule { blocks, ..Default::default() });
            if let Some((caller, block)) = self.caller(call) {
                self.enter(caller);
                if let Some((file, repeater)) = caller.module.repeater(block) {
                    let code = self.code(caller, file, repeater);
                    self.enter(call).arguments.insert(repeater.name.clone(), code);
                }
                let name = instance_code(caller, block).map(|it| (INSTANCE.to_owned(), it.0));
                self.enter(call).arguments.extend(name);
            }
        }
        self.modules.entry(call.address.clone()).or_default()
    }

    fn add(&mut self, call: &'a Call, key: String, write: impl FnOnce(&mut Self) -> String) {
        if !self.enter(call).blocks.contains_key(&key) {
            self.enter(call).blocks.insert(key.clone(), String::new());
            let text = write(self);
            self.enter(call).blocks.insert(key, text);
        }
    }

    fn value(&mut self, call: &'a Call, kind: &Kind) -> String {
        let is_marked =
            matches!(kind, Kind::Output(name) if self.schemas.secrets.is_marked(None, name));
        let is_plain = !is_marked
            && !call.module.is_sensitive(kind)
            && call.module.argument(kind, "type").is_none();
        let value = call.module.argument(kind, "value").filter(|_| is_plain);
        value.map_or(UNKNOWN.into(), |(file, argument)| self.code(call, file, argument))
    }

    fn code(&mut self, call: &'a Call, file: &CodeFile, argument: &Argument) -> String {
        let span = argument.code.as_ref().filter(|it| !UNREPEATABLE.is_match(file.slice(it)));
        let Some(span) = span else {
            let constant = argument.constant.clone().map(Term::Scalar);
            return constant
                .map_or(UNKNOWN.into(), |it| Snippet::with_gaps(&it, UNKNOWN).on_one_line());
        };
        let mut edits = Vec::new();
        for reference in &argument.references {
            if let Some((steps, text)) = self.stand_in(call, reference) {
                let end = reference.ends.get(steps - 1).copied().unwrap_or(reference.span.end);
                let place = reference.span.start - span.start..end - span.start;
                edits.push(Edit {
                    span: place,
                    text: file.embed(&text),
                    role: EditRole::Reference,
                });
            }
        }
        let code = edit::apply(file.slice(span), &mut edits).and_then(|code| file.unembed(code));
        code.unwrap_or(UNKNOWN.into())
    }

    /// Adds what a reference needs. Gives the code for its first steps, if they cannot stay.
    fn stand_in(&mut self, call: &'a Call, reference: &Reference) -> Option<(usize, String)> {
        let unknown = Some((1, UNKNOWN.to_owned()));
        let Some(name) = reference.name() else { return unknown };
        let data = reference.steps.get(1).and_then(|step| step.member());
        match (name.kind.as_str(), data) {
            ("each" | "count", _) => None,
            ("local", _) => {
                self.add(call, name.to_string(), |this| {
                    local(&name.label, &this.value(call, &Kind::Local(name.label.clone())))
                });
                None
            }
            ("var", _) if name.label == INSTANCE || self.need_variable(call, &name.label) => None,
            ("module", _) if self.need_outputs(call, reference) => None,
            ("data", Some(label)) => {
                let name = BlockName::new(format!("data.{}", name.label), label);
                Some((2, self.need_resource(call, &name)))
            }
            ("var" | "module", _) => unknown,
            _ if call.module.declaration(&name).is_some() => {
                Some((1, self.need_resource(call, &name)))
            }
            _ => unknown,
        }
    }

    fn need_outputs(&mut self, call: &'a Call, reference: &Reference) -> bool {
        let child = reference.name().and_then(|name| call.children.get(&name));
        let Some(child) = child.filter(|child| !child.is_unread()) else { return false };
        self.enter(child);
        for ((_, kind), _) in reads(call, reference, false) {
            if let Kind::Output(name) = &kind {
                self.add(child, format!("output \"{name}\""), |it| {
                    output(name, &it.value(child, &kind))
                });
            }
        }
        true
    }

    fn need_variable(&mut self, call: &'a Call, name: &str) -> bool {
        let kind = Kind::Variable(name.to_owned());
        let setting = |setting: &'static str| {
            let (file, argument) = call.module.argument(&kind, setting)?;
            let code = file.slice(&argument.value);
            // In JSON a type is a string of code, and any other setting is no template.
            let code = match (file.is_json, setting) {
                (true, "type") => code.trim_matches('"').to_owned(),
                (true, _) => code.replace("${", "$${").replace("%{", "%%{"),
                (false, _) => code.to_owned(),
            };
            Some(format!("{setting} = {code}\n"))
        };
        let caller = self.caller(call);
        let is_set =
            |given: &BTreeSet<String>| given.contains(name) || setting("default").is_some();
        if call.module.is_sensitive(&kind) || (caller.is_none() && !self.given.is_some_and(is_set))
        {
            return false;
        }
        self.add(call, format!("var.{name}"), |this| {
            if let Some((caller, block)) = caller
                && let Some((file, given)) =
                    caller.module.argument(&Kind::Named(block.clone()), name)
            {
                let code = this.code(caller, file, given);
                this.enter(call).arguments.insert(name.to_owned(), code);
            }
            let settings: String =
                ["type", "default", "nullable"].into_iter().filter_map(setting).collect();
            format!("variable \"{name}\" {{\n{settings}}}\n")
        });
        true
    }

    /// Gives the local value that stands for a resource or a data source.
    fn need_resource(&mut self, call: &'a Call, name: &BlockName) -> String {
        let own_name = format!("tf2kcc-{}", name.to_string().replace('.', "-"));
        self.add(call, name.to_string(), |this| {
            let mut scopes: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
            for instance in this.instances.get(&call.address.join(name, None)).into_iter().flatten()
            {
                let key = instance.address.0.last().and_then(|last| last.key.clone());
                let scope = instance_name(&instance.address.parent().unwrap_or_default());
                scopes.entry(scope).or_default().insert(key, this.schemas.term(instance, &[&[]]));
            }
            let values = scopes.into_iter().map(|(scope, members)| (scope, collected(members)));
            let values = Snippet::with_gaps(&Term::Object(values.collect()), UNKNOWN).on_one_line();
            let otherwise = match call.module.repetition(name) {
                Repetition::Single => UNKNOWN,
                Repetition::Count => "[]",
                Repetition::ForEach => "{}",
            };
            // `lookup` would make the whole value unknown for the sake of one attribute.
            let by_instance = format!("merge({{ (var.{INSTANCE}) = {otherwise} }}, {values})");
            local(&own_name, &format!("{by_instance}[var.{INSTANCE}]"))
        });
        format!("local.{own_name}")
    }
}

fn collected(mut members: BTreeMap<Option<Key>, Term>) -> Term {
    if let Some(only) = members.remove(&None) {
        only
    } else if matches!(members.keys().next(), Some(Some(Key::Count(_)))) {
        Term::Tuple(members.into_values().collect())
    } else {
        Term::Object(members.into_iter().map(|(key, term)| (label(&key), term)).collect())
    }
}

fn output(name: &str, code: &str) -> String {
    format!("output \"{name}\" {{\nvalue = {code}\n}}\n")
}

fn local(name: &str, code: &str) -> String {
    format!("locals {{\n{name} = {code}\n}}\n")
}
