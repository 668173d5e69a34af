//! Bringing the returning instances into the restored configuration and the state.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::state::address::Address;

use super::{Restoration, import_id};
use crate::blocks::{self, Block, IMPORTS_FILE, IMPORTS_HEADER};
use crate::config::syntax::{Item, Kind};
use crate::config::{CodeHome, Config, Module, moves};
use crate::draft::CodeDraft;
use crate::edit::{Edit, EditRole};
use crate::history::{BACKUP, PLAN, STATE_RM};
use crate::instance::Instance;
use crate::root::Root;
use crate::secrets::Secrets;
use crate::undo::EditedFile;
use crate::{helpers, script};

impl Restoration {
    pub(super) fn imports<'a>(
        &mut self,
        config: &Config,
        state: &[Instance],
        forgotten: impl Iterator<Item = &'a Instance>,
        secrets: &Secrets,
    ) -> Vec<(Address, String)> {
        let blocks = config.root.module.find(&Kind::Import);
        let mut covered: HashSet<_> =
            blocks.iter().filter_map(|(_, item)| item.address("to")).collect();
        covered.extend(state.iter().map(|instance| instance.address.clone()));
        let mut imports = Vec::new();
        for instance in forgotten.filter(|instance| !covered.contains(&instance.address)) {
            let is_helper = helpers::is_helper(instance.terraform_type()) && !instance.is_claimed;
            if is_helper {
                self.warnings.push(format!(
                    "{} is a helper, and an import does not bring back all of its arguments. See that the plan replaces nothing that depends on it",
                    instance.address
                ));
            }
            let has_id = !is_helper || helpers::is_importable(instance, secrets);
            match import_id::of(instance).filter(|_| has_id) {
                Some(id) => imports.push((instance.address.clone(), id)),
                None => self.warnings.push(format!(
                    "{} has no import id that tf2kcc knows. Import it by hand, or Terraform will try to create it again",
                    instance.address
                )),
            }
        }
        imports
    }

    pub(super) fn stage_imports(
        &mut self,
        source: &str,
        root: &Root,
        config: &Config,
        is_shared: bool,
        imports: Vec<(Address, String)>,
    ) -> Result<()> {
        // Either would still forget what is coming back.
        for stale in [STATE_RM, PLAN] {
            self.history.own_files.insert(self.history.path(source, stale), None);
        }
        if is_shared {
            let directory = root.tool.directory.display();
            self.steps.push(format!("Undo what you changed in {directory} for the release."));
        }
        if !imports.is_empty() && (is_shared || !root.has_import_blocks()) {
            let (path, backup) =
                (self.history.path(source, "import.sh"), self.history.path(source, BACKUP));
            self.steps.push(format!(
                "Import what the state has forgotten: sh {}",
                script::quote_path(&path)
            ));
            let text = script::import(&root.tool, root.lineage.as_deref(), &backup, &imports);
            self.history.own_files.insert(path, Some(text));
        } else if !imports.is_empty() {
            let imports: Vec<_> =
                imports.into_iter().map(|(to, id)| Block::Import { to, id }).collect();
            let text = blocks::file(IMPORTS_HEADER, &imports);
            self.history.draft.add(config.directory(), IMPORTS_FILE, text)?;
        }
        if !config.root.children.is_empty() && !is_shared {
            let init = script::command(&root.tool, ["init".to_owned()]);
            self.steps.push(format!("Install any module that has come back: {init}"));
        }
        let apply = script::command(&root.tool, ["apply".to_owned()]);
        self.steps
            .push(format!("See that its plan creates and destroys nothing, and confirm: {apply}"));
        Ok(())
    }
}

/// An `import` block of an earlier rollback may name an instance by a key that it is about to lose.
pub fn retarget(draft: &mut CodeDraft, home: &CodeHome, moves: &[Block]) -> Result<()> {
    let destinations: HashMap<_, _> = moves
        .iter()
        .filter_map(|block| match block {
            Block::Moved { from, to } => Some((from, to)),
            _ => None,
        })
        .collect();
    for file in &Module::load_forgivingly(&home.directory, home.flavor, draft)?.files {
        let edit = |import: &Item| {
            let text = destinations.get(&import.address("to")?)?.to_string();
            Some(Edit {
                span: import.argument("to")?.value.clone(),
                text,
                role: EditRole::Essential,
            })
        };
        let imports = file.items.iter().filter(|item| item.kind == Kind::Import && !file.is_json);
        let edited = EditedFile::new(file, file.path.clone(), imports.filter_map(edit).collect());
        draft.set(&file.path, Some(edited.after()?))?;
    }
    Ok(())
}

/// Terraform would destroy or forget an instance that the restored code does not declare.
pub fn check_declared<'a>(
    config: &Config,
    returning: impl Iterator<Item = &'a Instance>,
) -> Result<()> {
    let removals = moves::removals(config);
    for Instance { stored, address, .. } in returning {
        let block = address.without_keys();
        let mut calls = std::iter::successors(Some(block.clone()), Address::parent);
        let is_removed = calls.any(|address| removals.contains_key(&address));
        if is_removed || !config.may_declare(&block) {
            return Err(hinted(
                format!(
                    "the configuration in {} would not manage {stored} again",
                    config.directory().display()
                ),
                "the release was made by hand or on another machine: revert it in Git, with its `moved` and `removed` blocks, then run the command again",
            ));
        }
    }
    Ok(())
}
