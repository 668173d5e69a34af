//! What each resource block lists under `ignore_changes`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::parser::parse_expr;
use tf2kcc_catalog::ignored::ALL;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::address::Address;

use super::syntax::{Argument, CodeFile, Kind};

/// By a block's address without keys: attributes, as dotted paths without indexes.
pub struct IgnoredChanges(HashMap<String, Vec<String>>);

impl IgnoredChanges {
    /// It follows local modules, and remote ones that are installed.
    pub fn read(directory: &Path) -> Result<Self> {
        let (config, mut blocks) = (super::load_as_saved(directory)?, HashMap::new());
        for call in config.root.tree() {
            for (_, item) in call.module.items() {
                let Kind::Named(name) = &item.kind else { continue };
                let list = call.module.argument(&item.kind, "lifecycle.ignore_changes");
                let paths = list.map(|(file, list)| attributes(file, list)).unwrap_or_default();
                blocks.insert(call.address.join(name, None).to_string(), paths);
            }
        }
        Ok(Self(blocks))
    }

    /// A resource whose block is not found stays one of unknown code.
    pub fn mark(&self, source: &mut Source) {
        for resource in &mut source.resources {
            let block = resource.address.parse().map(|it: Address| it.without_keys().to_string());
            resource.ignored = block.ok().and_then(|block| self.0.get(&block).cloned());
        }
    }
}

fn attributes(file: &CodeFile, list: &Argument) -> Vec<String> {
    if file.slice(&list.value).trim_matches('"') == "all" {
        return vec![ALL.to_owned()];
    }
    // What cannot be read may mean any attribute.
    let attribute = |span| path(file.slice(span)).unwrap_or_else(|| ALL.to_owned());
    list.elements.iter().map(attribute).collect()
}

/// `a[0].b["c"]` gives `a.b.c`. JSON has it in quotes, and so had Terraform 0.11.
fn path(code: &str) -> Option<String> {
    let unquoted = serde_json::from_str::<String>(code).ok();
    let traversal = match parse_expr(unquoted.as_deref().unwrap_or(code)).ok()? {
        Expression::Variable(name) => return Some(name.as_str().to_owned()),
        Expression::Traversal(traversal) => traversal,
        _ => return None,
    };
    let keys = traversal.operators.iter().filter_map(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(key) => key.as_str(),
        _ => None,
    });
    let first = traversal.expr.as_variable()?.as_str();
    Some(Vec::from_iter([first].into_iter().chain(keys)).join("."))
}
