//! Bringing the returning instances into the restored configuration and the state.

use std::collections::HashSet;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::state::address::Address;

use super::{Restoration, import_id};
use crate::blocks::{self, Block, IMPORTS_FILE, IMPORTS_HEADER};
use crate::config::syntax::Kind;
use crate::config::{Config, moves};
use crate::history::{BACKUP, PLAN, STATE_RM};
use crate::instance::Instance;
use crate::root::{Method, Root};
use crate::script;

impl Restoration {
    pub(super) fn imports<'a>(
        &mut self,
        config: &Config,
        state: &[Instance],
        forgotten: impl Iterator<Item = &'a Instance>,
    ) -> Vec<(Address, String)> {
        let blocks = config.root.module.find(&Kind::Import);
        let mut covered: HashSet<_> =
            blocks.iter().filter_map(|(_, item)| item.address("to")).collect();
        covered.extend(state.iter().map(|instance| instance.address.clone()));
        let mut imports = Vec::new();
        for instance in forgotten.filter(|instance| !covered.contains(&instance.address)) {
            match import_id::of(instance) {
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
        method: &Method,
        imports: Vec<(Address, String)>,
    ) -> Result<()> {
        // Either would still forget what is coming back.
        for stale in [STATE_RM, PLAN] {
            self.history.own_files.insert(self.history.path(source, stale), None);
        }
        let is_shared = matches!(method, Method::SharedCode(_));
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
