//! What a release needs to know of a configuration file, whichever syntax it is in.

use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;
use serde_json::Value;
use tf2kcc_core::state::address::{Address, BlockName};

use super::references::Reference;
pub use crate::edit::Span;

pub struct CodeFile {
    pub path: PathBuf,
    pub text: String,
    pub is_json: bool,
    pub items: Vec<Item>,
    line_starts: Vec<usize>,
}

/// A top-level block, or one local value.
pub struct Item {
    pub kind: Kind,
    pub span: Span,
    /// Just after its opening brace.
    pub body: usize,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A resource or a module call.
    Named(BlockName),
    Output(String),
    Local(String),
    Variable(String),
    Data,
    Provider,
    Terraform,
    Import,
    Moved,
    Removed,
    Other,
}

pub struct Argument {
    /// With the names of the blocks around it: `lifecycle.destroy`.
    pub name: String,
    pub span: Span,
    pub value: Span,
    /// Where the value stands as one native expression. In JSON that is inside `"${…}"`.
    pub code: Option<Span>,
    /// Of a plain string, number or boolean.
    pub constant: Option<Value>,
    /// Of a list.
    pub elements: Vec<Span>,
    pub references: Vec<Reference>,
    /// Of an output or a local value in native syntax.
    pub expression: Option<Expression>,
}

impl CodeFile {
    pub fn of(path: PathBuf, text: String, items: Vec<Item>) -> Self {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Self { is_json: is_json(&path), path, text, items, line_starts }
    }

    /// From 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) + 1
    }

    pub fn slice(&self, span: &Span) -> &str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    pub fn is_override(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".json").rsplit_once('.').unwrap_or_default().0;
        stem == "override" || stem.ends_with("_override")
    }

    /// Native syntax, as it must be written inside one of this file's expressions.
    pub fn embed(&self, code: &str) -> String {
        if !self.is_json {
            return code.to_owned();
        }
        let quoted = Value::from(code).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    }

    /// The reverse of [`Self::embed`].
    pub fn unembed(&self, code: String) -> Option<String> {
        if self.is_json { serde_json::from_str(&format!("\"{code}\"")).ok() } else { Some(code) }
    }

    /// Native syntax, as the whole value of an argument in this file.
    pub fn expression(&self, code: &str) -> String {
        if self.is_json { Value::from(format!("${{{code}}}")).to_string() } else { code.to_owned() }
    }
}

pub(super) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

impl Kind {
    pub fn of(keyword: &str, labels: &[&str]) -> Self {
        match (keyword, labels) {
            ("resource", [kind, label]) => Self::Named(BlockName::new(*kind, *label)),
            ("module", [label]) => Self::Named(BlockName::new("module", *label)),
            ("output", [label]) => Self::Output((*label).to_owned()),
            ("variable", [label]) => Self::Variable((*label).to_owned()),
            ("data", _) => Self::Data,
            ("provider", _) => Self::Provider,
            ("terraform", _) => Self::Terraform,
            ("import", _) => Self::Import,
            ("moved", _) => Self::Moved,
            ("removed", _) => Self::Removed,
            _ => Self::Other,
        }
    }

    /// Whether the argument names objects rather than computes a value.
    pub fn takes_addresses(&self, argument: &str) -> bool {
        match self {
            Self::Import | Self::Moved | Self::Removed => matches!(argument, "from" | "to"),
            _ => matches!(argument, "depends_on" | "lifecycle.replace_triggered_by"),
        }
    }
}

impl Item {
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name)
    }

    /// The `from` or `to` of a block. A key that is computed is left out.
    pub fn address(&self, argument: &str) -> Option<Address> {
        self.argument(argument)?.references.first()?.address()
    }
}

impl Argument {
    /// The reference that is its whole value.
    pub fn sole_reference(&self) -> Option<&Reference> {
        let is_whole = |it: &&Reference| {
            self.code.as_ref() == Some(&it.span) && it.steps.len() == it.ends.len()
        };
        self.references.first().filter(is_whole)
    }

    /// Whether it is the condition of a check. In JSON the whole check is one argument.
    pub fn is_condition(&self) -> bool {
        let block = self.name.trim_end_matches(".condition").trim_start_matches("lifecycle.");
        matches!(block, "precondition" | "postcondition" | "assert")
    }
}
