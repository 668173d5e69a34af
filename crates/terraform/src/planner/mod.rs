//! From a configuration and its state to the edits that make Terraform forget some instances.

pub mod demand;
pub mod literal;
pub mod lookup;
mod outputs;
pub mod refusal;
mod repeater;
mod rewrite;
pub mod scope;
mod secret_source;
mod select;
mod spares;
mod stored_paths;
pub mod values_file;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use tf2kcc_core::state::address::Address;

use self::demand::Demand;
use self::lookup::Lookup;
use self::refusal::{Adviser, Refusal};
use self::rewrite::{Discoveries, Rewriter, Round};
use self::scope::ModuleScope;
use self::select::{Extent, InstanceSelector, Selection, Site};
use self::spares::Spares;
use self::stored_paths::StoredPaths;
use self::values_file::{INSTANCE, ValuesFile, instance_code};
use crate::blocks::Block;
use crate::config::sharing::Sharing;
use crate::config::syntax::CodeFile;
use crate::config::{Call, moves, relative};
use crate::evaluation::Evaluator;
use crate::instance::Instance;
use crate::layout;
use crate::undo::EditedFile;

#[derive(Default)]
pub struct Patch {
    pub files: Vec<EditedFile>,
    /// The text of a new values file, with its module's directory.
    pub values: Vec<(PathBuf, String)>,
    pub blocks: Vec<Block>,
    pub refusals: Vec<Refusal>,
    pub summary: EditSummary,
    /// Shared modules that it would edit. Unless there are none, it must not be written: they have
    /// to be copied first, and the edits planned again.
    pub to_copy: BTreeSet<Address>,
}

#[derive(Default)]
pub struct EditSummary {
    /// The outputs whose value now comes from a literal, wholly or in part.
    pub outputs: Vec<String>,
    /// The outputs that nothing read, and that go.
    pub dropped_outputs: Vec<String>,
    /// The module calls that go whole.
    pub deleted_calls: BTreeSet<Address>,
    pub edited_modules: BTreeSet<Address>,
}

pub struct Planner<'a> {
    pub adviser: &'a Adviser<'a>,
    pub sharing: &'a Sharing<'a>,
    pub may_copy: bool,
    pub lookup: Lookup<'a>,
    pub data_sources: &'a [Instance],
}

impl Planner<'_> {
    /// Plans in rounds: a block whose edits fail stays, which changes what the others need.
    pub fn plan(&self, evaluator: &mut Evaluator) -> Result<Patch> {
        let Self { adviser, sharing, may_copy, lookup, .. } = *self;
        let config = adviser.config;
        let root = ModuleScope::root(adviser.instances);
        let removals = &moves::removals(config);
        let stored_paths = &StoredPaths::of(adviser.instances);
        let (mut obstacles, mut trimmed) = (HashMap::new(), self.copied_modules());
        loop {
            let selector = InstanceSelector {
                sharing,
                may_copy,
                removals,
                obstacles: &obstacles,
                stored_paths,
                spares: Spares::new(&config.root, &root, removals),
                selection: Selection::default(),
            };
            let selection = selector.select(&config.root, &root);
            let (extents, blocks) = (&selection.extents, selection.blocks.iter().collect());
            let demand = Demand::of(&config.root, &trimmed, extents);
            let round = Round { config, sharing, lookup, evaluator, demand, extents, blocks };
            let (mut patch, mut found) = (Patch::default(), Discoveries::default());
            rewrite(&round, &selection.sites, &mut patch, &mut found)?;
            if found.obstacles.is_empty() {
                return self.finish(patch, selection, found);
            }
            let to_trim = found.to_trim.iter().filter(|module| !trimmed.contains(module));
            let to_trim: Vec<_> = to_trim.flat_map(and_callers).collect();
            if !found.questions.is_empty() {
                let instances: Vec<_> = adviser.instances.iter().chain(self.data_sources).collect();
                evaluator.ask(found.questions, config, &instances, lookup);
            } else if !to_trim.is_empty() {
                trimmed.extend(to_trim);
            } else {
                // In reverse, so that the first obstacle of each block is the one that is kept.
                obstacles.extend(found.obstacles.into_iter().rev());
            }
        }
    }

    /// Those that are copies, or will be.
    fn copied_modules(&self) -> HashSet<Address> {
        let calls = self.adviser.config.root.tree().into_iter();
        let copied = calls.filter(|call| call.is_copy() || self.sharing.objection(call).is_some());
        copied.flat_map(Call::tree).map(|call| call.address.clone()).collect()
    }

    fn finish(&self, mut patch: Patch, selection: Selection, found: Discoveries) -> Result<Patch> {
        let config = self.adviser.config;
        for edited in &patch.summary.edited_modules {
            let is_shared = |it: &&Call| self.sharing.objection(it).is_some();
            let outermost =
                and_callers(edited).filter_map(|it| config.call(&it)).filter(is_shared).last();
            patch.to_copy.extend(outermost.map(|call| call.address.clone()));
        }
        patch.files.iter().try_for_each(check_syntax)?;
        patch.summary.outputs = outputs::with_literals(&config.root, found.with_literals);
        patch.summary.dropped_outputs = found.dropped.iter().filter_map(outputs::name).collect();
        let whole = selection.extents.iter().filter(|(_, extent)| matches!(extent, Extent::Whole));
        let calls = whole.map(|(block, _)| block.clone()).filter(|it| config.call(it).is_some());
        patch.summary.deleted_calls = calls.collect();
        let refusals = selection.refused.iter();
        patch.refusals =
            refusals.map(|(block, why, all)| self.adviser.refusal(block, why, all)).collect();
        Ok(Patch { blocks: selection.blocks, ..patch })
    }
}

/// A module, then its caller, and so on up to the root module.
pub fn and_callers(module: &Address) -> impl Iterator<Item = Address> + use<> {
    std::iter::successors(Some(module.clone()), Address::parent)
}

fn rewrite(
    round: &Round,
    sites: &[Site],
    patch: &mut Patch,
    found: &mut Discoveries,
) -> Result<()> {
    let mut need_instance = HashSet::new();
    for site in sites {
        let (call, mut values) = (site.call, ValuesFile::new(site.call));
        let edited_before = patch.files.len();
        for file in &call.module.files {
            let mut edits = Rewriter { round, site, file, values: &mut values, found }.edits()?;
            for (name, _) in
                call.children.iter().filter(|(_, it)| need_instance.contains(&it.address))
            {
                if let Some((_, item)) =
                    call.module.declaration(name).filter(|it| std::ptr::eq(it.0, file))
                    && let Some((code, needs_own)) = instance_code(call, name)
                {
                    edits.extend(layout::add_argument(file, item, INSTANCE, &code));
                    values.needs_instance |= needs_own;
                }
            }
            if !edits.is_empty() {
                patch.files.push(EditedFile::new(
                    file,
                    relative(&file.path, round.config.directory()),
                    edits,
                ));
            }
        }
        need_instance.extend(values.adds_variable().then_some(&call.address));
        patch.values.extend(values.text().map(|text| (call.module.directory.clone(), text)));
        if patch.files.len() > edited_before {
            patch.summary.edited_modules.insert(call.address.clone());
        }
    }
    Ok(())
}

fn check_syntax(file: &EditedFile) -> Result<()> {
    let parsed = CodeFile::parse(file.path.clone(), file.after()?);
    parsed.map(drop).context("the edit would break a file, so none is made")
}
