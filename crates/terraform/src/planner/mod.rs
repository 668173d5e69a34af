//! From a configuration and its state to the edits that make Terraform forget some instances.

mod literal;
pub mod refusal;
mod rewrite;
mod scope;
mod select;
mod thing;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use tf2kcc_core::state::address::Address;

use self::literal::Writer;
use self::refusal::{Adviser, Refusal};
use self::rewrite::Rewriter;
pub use self::rewrite::delete_items;
use self::scope::ModuleScope;
use self::select::{InstanceSelector, Selection};
use super::blocks::Block;
use super::config::references::{Reference, TraversalStep};
use super::config::sharing::Sharing;
use super::config::syntax::{CodeFile, Kind};
use super::config::{Call, Config, moves, relative};
use super::secrets::Secrets;
use super::undo::EditedFile;

#[derive(Default)]
pub struct Patch {
    pub files: Vec<EditedFile>,
    pub blocks: Vec<Block>,
    pub refusals: Vec<Refusal>,
    /// The outputs whose value now comes from a literal, wholly or in part.
    pub outputs: Vec<String>,
}

/// Plans in rounds: a block whose edits fail stays, which changes what the others need.
pub fn plan(adviser: &Adviser, sharing: &Sharing, secrets: &Secrets) -> Result<Patch> {
    let config = adviser.config;
    let root = ModuleScope::root(adviser.instances);
    let removals = moves::removals(config);
    let mut obstacles = HashMap::new();
    loop {
        let selection = Selection::default();
        let mut selector =
            InstanceSelector { sharing, removals: &removals, obstacles: &obstacles, selection };
        selector.module(&config.root, vec![&root], None);
        let selection = selector.selection;
        let mut rewriter = Rewriter {
            config,
            writer: Writer::new(secrets),
            extents: &selection.extents,
            obstacles: Vec::new(),
            with_literals: HashSet::new(),
        };
        let files = rewrite(config, &selection, &mut rewriter)?;
        if rewriter.obstacles.is_empty() {
            files.iter().try_for_each(check_syntax)?;
            let mut outputs = Vec::new();
            list_outputs(&config.root, &mut rewriter.with_literals, &mut outputs);
            let refusals = selection.refused.iter();
            let refusals =
                refusals.map(|(block, why, leaving)| adviser.refusal(block, why, leaving));
            return Ok(Patch {
                files,
                refusals: refusals.collect(),
                blocks: selection.blocks,
                outputs,
            });
        }
        // In reverse, so that the first obstacle of each block is the one that is kept.
        let found: Vec<_> = rewriter.obstacles.into_iter().rev().collect();
        obstacles.extend(found);
    }
}

fn rewrite(
    config: &Config,
    selection: &Selection,
    rewriter: &mut Rewriter,
) -> Result<Vec<EditedFile>> {
    let mut files = Vec::new();
    for site in &selection.sites {
        for file in &site.call.module.files {
            let mut edits = rewriter.file(site, file)?;
            edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
            if !edits.is_empty() {
                let path = relative(&file.path, config.directory());
                files.push(EditedFile { path, before: file.text.clone(), edits });
            }
        }
    }
    Ok(files)
}

fn check_syntax(file: &EditedFile) -> Result<()> {
    let parsed = CodeFile::parse(file.path.clone(), file.after()?);
    parsed.map(drop).context("the edit would break a file, so none is made")
}

/// Follows literals through local values and the outputs of child modules.
fn list_outputs(call: &Call, changed: &mut HashSet<(Address, Kind)>, outputs: &mut Vec<String>) {
    call.children.values().for_each(|child| list_outputs(child, changed, outputs));
    let mut names = BTreeSet::new();
    let mut known = usize::MAX;
    while std::mem::replace(&mut known, changed.len()) != changed.len() {
        for (_, item) in call.module.items() {
            let value =
                item.argument("value").map(|value| &value.references[..]).unwrap_or_default();
            let key = (call.address.clone(), item.kind.clone());
            let mut origins = value.iter().filter_map(|reference| origin(call, reference));
            if changed.contains(&key) || origins.any(|origin| changed.contains(&origin)) {
                if let Kind::Output(name) = &item.kind {
                    names.insert(name);
                }
                changed.insert(key);
            }
        }
    }
    let separator = if call.address.0.is_empty() { "" } else { "." };
    outputs.extend(names.iter().map(|name| format!("{}{separator}{name}", call.address)));
}

fn origin(call: &Call, reference: &Reference) -> Option<(Address, Kind)> {
    let name = reference.name()?;
    if name.kind == "local" {
        return Some((call.address.clone(), Kind::Local(name.label)));
    }
    let output =
        reference.steps.iter().skip(1).find(|step| matches!(step, TraversalStep::Attribute(_)))?;
    Some((call.children.get(&name)?.address.clone(), Kind::Output(output.member()?)))
}
