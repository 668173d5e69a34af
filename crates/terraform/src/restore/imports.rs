//! Bringing the returning instances into the restored configuration and the state.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::state::address::Address;

use super::holdings::Holding;
use super::{Restoration, Scope, import_id};
use crate::blocks::{self, Block, IMPORTS_FILE, IMPORTS_HEADER};
use crate::config::moves::Removal;
use crate::config::syntax::{Item, Kind};
use crate::config::{CodeHome, Config, Module, moves};
use crate::draft::CodeDraft;
use crate::edit::{Edit, EditRole};
use crate::history::{BACKUP, PLAN, STATE_RM};
use crate::instance::{Instance, InstanceSet};
use crate::root::Root;
use crate::secrets::Secrets;
use crate::undo::EditedFile;
use crate::{helpers, script};

/// One state, once its code is restored.
pub struct Returning<'a> {
    pub scope: Scope<'a>,
    /// After the instances of its state, it has those that the records and the ledger know.
    pub root: &'a Root,
    pub in_state: usize,
    pub config: &'a Config,
    pub holdings: &'a [Holding<'a>],
    /// What has been taken out of a release.
    pub wanted: &'a HashSet<Address>,
    pub present: &'a InstanceSet,
    pub still_held: &'a InstanceSet,
    pub reverted: &'a InstanceSet,
    /// Whether the state could be read.
    pub is_read: bool,
    /// Whether the code that will run is not the code at hand.
    pub is_unjudged: bool,
}

/// An instance that comes back.
struct Comer<'a> {
    instance: &'a Instance,
    holding: Option<&'a Holding<'a>>,
    /// Whether the run fails if Terraform would not manage it.
    is_required: bool,
}

impl<'a> Returning<'a> {
    fn comers(&self) -> Vec<Comer<'a>> {
        let removals = moves::removals(self.config);
        let by_address: HashMap<_, _> =
            self.root.instances.iter().map(|it| (&it.stored, it)).collect();
        let is_rollback = matches!(self.scope, Scope::Rollback(..));
        let mut comers = Vec::new();
        for holding in self.holdings.iter().filter(|it| !self.still_held.has(&it.instance)) {
            let Holding { instance: own, is_selected, is_handed_over, is_asked, .. } = holding;
            let known = by_address.get(&own.stored).filter(|it| it.id() == own.id());
            let instance = known.copied().unwrap_or(own);
            let is_released = self.wanted.contains(&own.stored) && known.is_some();
            let is_declared = known.is_some() && is_declared(self.config, &removals, instance);
            let is_lacked = !self.present.has(own) && (self.is_read || *is_handed_over);
            let is_owed = *is_selected && (*is_asked || (is_rollback && *is_handed_over));
            // A release of which there is no record may have taken its key out of a collection.
            let may_be_cut =
                *is_asked && !self.reverted.has(own) && own.stored != own.stored.without_keys();
            let is_stray = is_lacked && is_declared && !may_be_cut && !holding.owner.has_left;
            let is_required = is_released || (is_owed && (is_lacked || *is_asked || !is_declared));
            if is_required || is_stray {
                comers.push(Comer { instance, holding: Some(holding), is_required });
            }
        }
        for instance in self.root.instances.iter().filter(|it| !it.is_claimed) {
            let is_required = self.wanted.contains(&instance.stored);
            if is_required
                || (self.reverted.has(instance) && is_declared(self.config, &removals, instance))
            {
                comers.push(Comer { instance, holding: None, is_required });
            }
        }
        comers
    }
}

/// An instance, and the ID to import it by.
type Import = (Address, String);

impl Restoration {
    /// Gives what comes back, and the imports that it takes.
    pub(super) fn imports(
        &mut self,
        returning: &Returning,
        secrets: &Secrets,
    ) -> Result<(HashSet<Address>, Vec<Import>)> {
        let Returning { config, present, root, .. } = *returning;
        let comers = returning.comers();
        let (lacked, kept): (Vec<_>, Vec<_>) =
            comers.iter().partition(|it| !present.has(it.instance));
        if let Scope::Rollback(_, find_gone) = returning.scope {
            let resource = |it: &&Comer| {
                let attributes = it.instance.attributes.as_object()?.clone();
                Some((it.holding?.identity.to_owned(), it.instance.to_resource(attributes)))
            };
            self.gone.extend(find_gone(lacked.iter().filter_map(resource).collect())?);
        }
        let is_gone = |it: &&Comer| it.holding.is_some_and(|it| self.gone.contains(it.identity));
        let (gone, lacked): (Vec<_>, Vec<_>) = lacked.into_iter().partition(is_gone);
        self.warnings.extend(gone.iter().map(|it| {
            format!("GCP no longer has {}, so it is not imported. Where the code declares it, Terraform will create it", it.instance.stored)
        }));
        let removals = moves::removals(config);
        let taken: HashSet<_> =
            root.instances[..returning.in_state].iter().map(|it| &it.address).collect();
        for comer in kept.iter().chain(&lacked).filter(|it| it.is_required) {
            let is_replaced =
                !present.has(comer.instance) && taken.contains(&comer.instance.address);
            if is_replaced && comer.holding.is_some() {
                return Err(replaced(comer.instance));
            } else if !returning.is_unjudged && !is_declared(config, &removals, comer.instance) {
                return Err(undeclared(config, comer.instance));
            }
        }
        let blocks = config.root.module.find(&Kind::Import);
        let covered: HashSet<_> =
            blocks.iter().filter_map(|(_, item)| item.address("to")).collect();
        let is_open = |it: &&&Comer| {
            !covered.contains(&it.instance.address) && !taken.contains(&it.instance.address)
        };
        let mut imports = Vec::new();
        for comer in lacked.iter().filter(is_open) {
            imports.extend(self.import(comer, returning, secrets)?);
        }
        let needs_nothing = |it: &&Comer| {
            !it.holding.is_some_and(|it| it.is_asked)
                && !returning.wanted.contains(&it.instance.stored)
                && (present.has(it.instance) || covered.contains(&it.instance.address))
        };
        let back = comers.iter().filter(|it| !needs_nothing(it));
        Ok((back.map(|it| it.instance.stored.clone()).collect(), imports))
    }

    fn import(
        &mut self,
        Comer { instance, holding, is_required }: &Comer,
        returning: &Returning,
        secrets: &Secrets,
    ) -> Result<Option<(Address, String)>> {
        let address = &instance.address;
        let is_helper = helpers::is_helper(instance.terraform_type()) && !instance.is_claimed;
        if is_helper {
            self.warnings.push(format!(
                "{address} is no Google resource, and an import does not bring back all of its arguments. See that the plan replaces nothing that depends on it"
            ));
        }
        let has_id = !is_helper || helpers::is_importable(instance, secrets);
        if let Some(id) = import_id::of(instance).filter(|_| has_id) {
            return Ok(Some((address.clone(), id)));
        }
        let loses_its_owner = matches!(returning.scope, Scope::Rollback(..))
            && holding.is_some_and(|it| it.is_selected && (returning.is_read || it.is_asked));
        if *is_required && loses_its_owner {
            return Err(hinted(
                format!("{address} has no import id that tf2kcc knows, so nothing would manage it"),
                "leave it out with --exclude, or write an `import` block for it. If its type has no importer, run `tf2kcc release --undo --write`, have Terraform create it again, and then roll back",
            ));
        }
        self.warnings.push(format!(
            "{address} has no import id that tf2kcc knows. Import it by hand, or Terraform will try to create it again"
        ));
        Ok(None)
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
fn is_declared(config: &Config, removals: &HashMap<Address, Removal>, instance: &Instance) -> bool {
    let block = instance.address.without_keys();
    let mut calls = std::iter::successors(Some(block.clone()), Address::parent);
    !calls.any(|address| removals.contains_key(&address)) && config.may_declare(&block)
}

fn undeclared(config: &Config, instance: &Instance) -> anyhow::Error {
    hinted(
        format!(
            "the configuration in {} would not manage {} again",
            config.directory().display(),
            instance.stored
        ),
        "if a release took it out, releases/ has no record of that: pull the record, or revert it in Git, with its `moved` and `removed` blocks. If it has moved to another state, run `tf2kcc migrate`. Otherwise leave it out with --exclude",
    )
}

fn replaced(instance: &Instance) -> anyhow::Error {
    hinted(
        format!(
            "the state has another object at {}, so nothing would manage the old one",
            instance.stored
        ),
        "run `tf2kcc migrate`, which says what to do with its manifest, or leave it out with --exclude",
    )
}
