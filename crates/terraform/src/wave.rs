//! One run's edits to the code: drafting them, finding them again, and undoing them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tf2kcc_core::state::address::Address;

use crate::blocks::{self, Block, RELEASED_FILE, RELEASED_HEADER};
use crate::config::sharing::Sharing;
use crate::config::syntax::CodeFile;
use crate::config::{COPIES, Config, MAX_DEPTH, Module, relative, resolve};
use crate::copy::ModuleCopy;
use crate::draft::CodeDraft;
use crate::evaluation::Evaluator;
use crate::instance::Instance;
use crate::kept_values::KeptValues;
use crate::planner::lookup::Lookup;
use crate::planner::refusal::{Adviser, Refusal};
use crate::planner::values_file::VALUES_FILE;
use crate::planner::{EditSummary, Patch, Planner};
use crate::root::Root;
use crate::secrets::Secrets;
use crate::settings::ReleaseSettings;
use crate::uncalled;
use crate::undo::EditedFile;
use crate::value::schema::Schemas;
use crate::{edit, git, helpers, layout};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReleasedWave {
    /// Orders the releases from one state, from 1.
    #[serde(default)]
    pub number: usize,
    /// The file that has it as it is.
    #[serde(skip)]
    pub record: Option<PathBuf>,
    /// With the values that import ids and literals are made from.
    pub instances: Vec<Instance>,
    /// In the order in which they were made, which was before the other edits.
    #[serde(default)]
    pub copies: Vec<ModuleCopy>,
    pub files: Vec<EditedFile>,
    /// The values files, from TFDIR.
    #[serde(default)]
    pub created: Vec<PathBuf>,
    pub blocks: Vec<Block>,
    /// Whether the configuration is to be edited once the `state rm` script has run.
    pub awaits_edit: bool,
}

/// The releases from one state.
#[derive(Clone, Default, Deserialize)]
pub struct Releases {
    pub settings: ReleaseSettings,
    pub lineage: Option<String>,
    /// Oldest first.
    pub waves: Vec<ReleasedWave>,
    /// What has left in releases that the code no longer shows, as after a revert.
    #[serde(skip)]
    pub reverted: Vec<Instance>,
}

pub struct WaveDrafter<'a> {
    pub settings: &'a ReleaseSettings,
    pub secrets: &'a Secrets,
    /// Whether the state forgets through `state rm`, so that the code needs no `removed` block.
    pub is_scripted: bool,
}

#[derive(Default)]
pub struct DraftedWave {
    pub wave: ReleasedWave,
    pub refusals: Vec<Refusal>,
    pub summary: EditSummary,
}

impl WaveDrafter<'_> {
    /// Drafts the edits for the instances that are marked to leave. Afterwards those are marked
    /// that do leave: helpers too, but nothing that is refused.
    pub fn draft(&self, root: &mut Root, draft: &mut CodeDraft) -> Result<DraftedWave> {
        self.work_out(root, Some(draft))
    }

    /// The planner chooses as if shared modules were copies already, so this needs to make none.
    pub fn refusals(&self, root: &mut Root) -> Result<Vec<Refusal>> {
        Ok(self.work_out(root, None)?.refusals)
    }

    fn work_out(&self, root: &mut Root, mut draft: Option<&mut CodeDraft>) -> Result<DraftedWave> {
        let asked: HashSet<_> = root.leaving().map(|instance| instance.stored.clone()).collect();
        let schemas = Schemas::new(self.secrets, root.type_source.clone());
        let mut evaluator =
            Evaluator::new(root.evaluating_tool.clone(), &self.settings.variable_files);
        let mut copies = Vec::new();
        for _ in 0..=MAX_DEPTH {
            let config = root.load_config(draft.as_deref().unwrap_or(&CodeDraft::default()))?;
            let neighbours = root.neighbours();
            let sharing = Sharing::of(&config, &neighbours, &self.settings.own_modules)?;
            let patch = self.plan_with_helpers(root, &asked, |root| {
                let old_tool = self.is_scripted.then_some(&root.tool);
                let adviser = &Adviser { config: &config, old_tool, instances: &root.instances };
                let (lookup, may_copy) =
                    (Lookup::new(&schemas, &root.outputs), !self.settings.no_copy);
                let data_sources = &root.data_sources;
                Planner { adviser, sharing: &sharing, may_copy, lookup, data_sources }
                    .plan(&mut evaluator)
            })?;
            let Some(draft) = draft.as_deref_mut() else {
                return Ok(DraftedWave { refusals: patch.refusals, ..DraftedWave::default() });
            };
            if patch.to_copy.is_empty() {
                let deleted = uncalled::delete_copies(
                    &config,
                    &sharing,
                    &patch.summary.deleted_calls,
                    draft,
                )?;
                let mut drafted = self.write_down(patch, copies, &config, draft)?;
                drafted.wave.files.extend(deleted);
                return Ok(drafted);
            }
            for call in patch.to_copy.iter().filter_map(|address| config.call(address)) {
                let reason = sharing.objection(call).unwrap_or_default();
                copies.push(ModuleCopy::draft(draft, &config, call, reason)?);
            }
        }
        bail!("the copy of a module still counts as shared, so no edit is made")
    }

    /// A refusal keeps its module's helpers in the state, so they are chosen again after one.
    fn plan_with_helpers(
        &self,
        root: &mut Root,
        asked: &HashSet<Address>,
        mut plan: impl FnMut(&Root) -> Result<Patch>,
    ) -> Result<Patch> {
        let mut refused = HashSet::new();
        let following = |root: &Root, refused: &HashSet<Address>| {
            let leaves =
                |it: &Instance| asked.contains(&it.stored) && !refused.contains(&it.stored);
            helpers::following(&root.instances, leaves, self.secrets)
        };
        let mut helpers = following(root, &refused);
        loop {
            root.mark(|it| asked.contains(&it.stored) || helpers.contains(&it.stored));
            let mut patch = plan(root)?;
            let now: HashSet<_> =
                patch.refusals.iter().flat_map(|it| it.instances.clone()).collect();
            refused.extend(now.iter().cloned());
            let remaining = following(root, &refused);
            if remaining == std::mem::replace(&mut helpers, remaining.clone()) {
                root.mark(|it| it.leaves && !now.contains(&it.stored));
                patch
                    .refusals
                    .iter_mut()
                    .for_each(|it| it.instances.retain(|it| asked.contains(it)));
                patch.refusals.retain(|refusal| !refusal.instances.is_empty());
                return Ok(patch);
            }
        }
    }

    fn write_down(
        &self,
        patch: Patch,
        copies: Vec<ModuleCopy>,
        config: &Config,
        draft: &mut CodeDraft,
    ) -> Result<DraftedWave> {
        let Patch { files, values, mut blocks, refusals, summary, .. } = patch;
        let base = config.directory();
        for file in &files {
            draft.set(&resolve(base, &file.path), Some(file.after()?))?;
        }
        let mut created = Vec::new();
        for (directory, text) in values {
            created.push(relative(&draft.add(&directory, VALUES_FILE, text)?, base));
        }
        blocks.retain(|block| !self.is_scripted || block.reversed_rename().is_some());
        if !blocks.is_empty() {
            draft.add(base, RELEASED_FILE, blocks::file(RELEASED_HEADER, &blocks))?;
        }
        let wave = ReleasedWave { copies, files, created, blocks, ..ReleasedWave::default() };
        Ok(DraftedWave { wave, refusals, summary })
    }
}

pub fn instances_of(waves: &[ReleasedWave]) -> impl Iterator<Item = &Instance> {
    waves.iter().flat_map(|wave| &wave.instances)
}

/// The `moved` and `removed` blocks of the root module.
pub fn blocks_in(draft: &CodeDraft, root: &Root) -> Result<HashSet<Block>> {
    let own_files = Module::load_forgivingly(&root.home.directory, root.home.flavor, draft)?;
    Ok(own_files.items().filter_map(|(_, item)| Block::read(item)).collect())
}

impl ReleasedWave {
    pub fn has_edits(&self) -> bool {
        !(self.files.is_empty() && self.blocks.is_empty() && self.copies.is_empty())
    }

    pub fn edited_files(&self) -> impl Iterator<Item = &EditedFile> {
        self.files.iter().chain(self.copies.iter().flat_map(|copy| &copy.callers))
    }

    pub fn edited_files_mut(&mut self) -> impl Iterator<Item = &mut EditedFile> {
        self.files.iter_mut().chain(self.copies.iter_mut().flat_map(|copy| &mut copy.callers))
    }

    /// The directory of each copy, with where its original is if that is a local module.
    pub fn originals(&self) -> Vec<(PathBuf, PathBuf)> {
        let original =
            |copy: &ModuleCopy| Some(copy.callers.first()?.path.parent()?.join(&copy.origin));
        self.copies.iter().filter_map(|it| Some((it.directory.clone(), original(it)?))).collect()
    }

    /// Leaves only what Git may hold, which is no line of a file that it ignores.
    pub fn withhold(&mut self, base: &Path, values: &KeptValues, secrets: &Secrets) {
        self.instances = self.instances.iter().map(|instance| values.of(instance)).collect();
        let copies: HashSet<_> = self.copies.iter().map(|copy| &*copy.directory).collect();
        let paths = self.edited_files().map(|file| &*file.path);
        let own = paths.filter(|path| !path.ancestors().any(|it| copies.contains(it)));
        let ignored = git::ignored(base, &own.collect::<Vec<_>>());
        for file in self.edited_files_mut() {
            let is_ignored = ignored.contains(&file.path);
            let is_value = |line: &str| !line.trim_end().ends_with(['{', '=']);
            file.outline(|line| (is_ignored && is_value(line)) || secrets.are_in_code(line));
        }
        self.copies
            .iter_mut()
            .filter(|it| !it.origin.starts_with('.'))
            .for_each(|it| it.origin.clear());
    }

    /// Whether the code has nothing of it any more. `present` has the blocks of the root module.
    pub fn is_reverted(&self, draft: &CodeDraft, base: &Path, present: &HashSet<Block>) -> bool {
        let is_put_back = |file: &EditedFile| {
            let text = draft.read(&resolve(base, &file.path)).ok().flatten();
            self.is_copied(file) || text.is_some_and(|text| file.is_put_back(&text))
        };
        let is_removal = |block: &&Block| matches!(block, Block::Removed { .. });
        self.has_edits()
            && !self.blocks.iter().filter(is_removal).any(|block| present.contains(block))
            && self.edited_files().all(is_put_back)
    }

    /// Whether the file is in one of its own copies.
    fn is_copied(&self, file: &EditedFile) -> bool {
        self.copies.iter().any(|copy| file.path.starts_with(&copy.directory))
    }

    /// Whether no file of it has been deleted or put back since.
    pub fn is_in_place(&self, draft: &CodeDraft, root: &Root) -> Result<bool> {
        let base = &root.home.directory;
        let read = |path: &Path| draft.read(&resolve(base, path)).ok().flatten();
        let present = blocks_in(draft, root)?;
        let has_gone_with_its_copy = |path: &Path| {
            path.iter().any(|it| it == COPIES)
                && !resolve(base, path).parent().is_some_and(Path::exists)
        };
        Ok(self.blocks.iter().all(|block| present.contains(block))
            && self.created.iter().all(|path| read(path).is_some() || has_gone_with_its_copy(path))
            && self
                .files
                .iter()
                .all(|file| read(&file.path).is_none_or(|now| !file.is_put_back(&now)))
            && self
                .copies
                .iter()
                .all(|copy| copy.is_in_place(draft, base) || self.has_lost(copy, &present)))
    }

    /// A later wave may have deleted the call of a copy, or of a module above it.
    fn has_lost(&self, copy: &ModuleCopy, present: &HashSet<Block>) -> bool {
        crate::planner::and_callers(&copy.call)
            .any(|from| present.contains(&Block::Removed { from }))
    }

    /// Needs no file to be valid. Gives the copies that it was told to keep.
    pub fn undo(
        &self,
        draft: &mut CodeDraft,
        root: &mut Root,
        keeps: impl Fn(&ModuleCopy, &CodeDraft) -> bool,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<ModuleCopy>> {
        let base = &root.home.directory.clone();
        let mut still_read = HashSet::new();
        for file in &self.files {
            let is_gone =
                self.is_copied(file) && draft.digest(&resolve(base, &file.path)).is_none();
            if !is_gone && !file.draft_undo(draft, base, warnings)? {
                still_read.insert(file.path.parent());
            }
        }
        for path in self.created.iter().filter(|path| !still_read.contains(&path.parent())) {
            draft.set(&resolve(base, path), None)?;
        }
        let ours: HashSet<_> = self.blocks.iter().collect();
        for file in &Module::load_forgivingly(base, root.home.flavor, draft)?.files {
            draft.set(&file.path, without_blocks(file, &ours)?)?;
        }
        let (kept, going): (Vec<_>, Vec<_>) = self.copies.iter().partition(|it| keeps(it, draft));
        for copy in going.iter().rev() {
            copy.undo(draft, base, warnings)?;
            // Terragrunt's cache now holds the code of the copy, not that of the source.
            root.home.cache.take_if(|_| copy.call.0.is_empty());
        }
        Ok(kept.into_iter().cloned().collect())
    }
}

/// Gives no text for a file of tf2kcc's that has nothing else left.
fn without_blocks(file: &CodeFile, ours: &HashSet<&Block>) -> Result<Option<String>> {
    let going =
        file.items.iter().filter(|item| Block::read(item).is_some_and(|it| ours.contains(&it)));
    let mut edits = layout::delete_items(file, going.map(|item| item.span.clone()).collect())?;
    let text = edit::apply(&file.text, &mut edits).unwrap_or_else(|| file.text.clone());
    let is_spent = text.split_whitespace().eq(RELEASED_HEADER.split_whitespace());
    Ok((!is_spent).then_some(text))
}
