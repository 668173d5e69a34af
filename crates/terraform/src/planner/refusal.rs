//! Why an instance cannot be released by an edit, and how to release it by hand.

use std::fmt;
use std::path::Path;

use tf2kcc_core::state::address::{Address, BlockName, Key, Quoted};

use super::spares::key_of;
use crate::blocks::Block;
use crate::config::Config;
use crate::config::sharing::Sharing;
use crate::instance::Instance;
use crate::script;
use crate::tool::Tool;

#[derive(Clone, Debug)]
pub enum Obstacle {
    /// Why the code is not this state's alone.
    Shared(String),
    /// Which file of TFDIR is shared through a link.
    Linked(String),
    /// Which file of TFDIR Terragrunt writes.
    Generated(String),
    NotInstalled(Address),
    /// A remote module, and an instance that a copy of it would change.
    StoredPath {
        module: Address,
        holder: Address,
    },
    HalfReleased,
    UnappliedKeys,
    Reference {
        position: String,
        target: String,
    },
    ComputedKey(String),
    Provider(Address),
    JsonCollection,
    /// With the addresses of all the block's instances.
    MiddleIndex(Vec<Address>),
    KeptElsewhere,
    Undeclared,
    Destroyed(String),
}

impl Obstacle {
    /// What keeps a file of TFDIR from being edited.
    pub fn of_file(sharing: &Sharing, file: &Path) -> Option<Self> {
        let generated = sharing.generated_file(file).map(Self::Generated);
        generated.or_else(|| sharing.file_objection(file).map(Self::Linked))
    }
}

#[derive(Clone, serde::Serialize)]
pub struct Refusal {
    /// As the state has them.
    pub instances: Vec<Address>,
    pub reason: String,
    pub steps: Vec<String>,
}

/// Writes the steps for one configuration and tool.
pub struct Adviser<'a> {
    pub config: &'a Config,
    /// Set if the tool has no `removed` block that forgets.
    pub old_tool: Option<&'a Tool>,
    pub instances: &'a [Instance],
}

impl Adviser<'_> {
    pub fn refusal(&self, block: &Address, obstacle: &Obstacle, leaving: &[&Instance]) -> Refusal {
        let by_hand = |change: String| self.by_hand(leaving, change);
        let (reason, mut steps) = match obstacle {
            Obstacle::Shared(why) => (
                format!("{why}, and --no-copy is given"),
                by_hand(format!(
                    "{} If no input can do that, leave out --no-copy, or hand over everything in the module; then skip the blocks below.",
                    switch_off(self.config, block, leaving)
                )),
            ),
            Obstacle::Linked(why) => (
                why.clone(),
                vec!["Replace the link by a copy of the file, so that each configuration has its own.".into()],
            ),
            Obstacle::Generated(file) => (
                format!("Terragrunt generates {file}, and would undo an edit of it"),
                vec![format!("Move the code of {file} out of its `generate` block, into a file of the Terragrunt unit.")],
            ),
            Obstacle::NotInstalled(module) => (
                format!("`terraform init` has not installed the code of {module}"),
                vec!["Run `terraform init`.".into()],
            ),
            Obstacle::StoredPath { module, holder } => (
                format!("{holder} stays and holds the path of {module}, which a copy of that module would change"),
                vec![format!(
                    "Hand over the rest of the module too. Or, if Terraform need not manage it any more, give --forget {}.",
                    script::quote(&holder.to_string())
                )],
            ),
            Obstacle::HalfReleased => (
                format!("a release has edited {block}, but its `moved` and `removed` blocks are gone"),
                vec!["Restore that release's tf2kcc_released file from Git: as things are, the next apply destroys these instances.".into()],
            ),
            Obstacle::UnappliedKeys => (
                format!("the keys of {block} in the state do not fit its `count` or `for_each`"),
                vec!["Run `terraform apply` until the plan is empty.".into()],
            ),
            Obstacle::Reference { position, target } => (
                format!("{position} refers to {target}"),
                vec![format!(
                    "At {position}, take the value from a variable or a data source instead, and see that the plan stays empty. In a module that is not yours, stop reading the output that has this value."
                )],
            ),
            Obstacle::ComputedKey(position) => (
                format!("{position} names instances of {block} by a key that is computed, or would change"),
                vec![format!(
                    "Delete the `import` block or the entry at {position}, or keep it from naming these instances."
                )],
            ),
            Obstacle::Provider(module) => (
                format!("{module} has a `provider` block, which must stay until the apply"),
                vec![format!(
                    "Move that block to the root module, pass it to {block} with `providers`, and apply."
                )],
            ),
            Obstacle::JsonCollection => (
                format!("the `for_each` of {block} is written as JSON, not as an expression"),
                by_hand(switch_off(self.config, block, leaving)),
            ),
            Obstacle::KeptElsewhere => (
                format!("the instances of the module around {block} cannot be told apart by their keys"),
                by_hand(switch_off(self.config, block, leaving)),
            ),
            Obstacle::MiddleIndex(addresses) => (
                format!("later instances of {block} stay, and a smaller `count` would shift them"),
                switch_to_for_each(block, addresses),
            ),
            Obstacle::Undeclared => (
                format!(
                    "the configuration lacks {block}, of which other instances are not adopted"
                ),
                vec![format!(
                    "Put the block of {block} back: as things are, the next apply destroys all its instances."
                )],
            ),
            Obstacle::Destroyed(position) => (
                format!("the `removed` block at {position} would destroy it"),
                vec![format!("Give the block at {position} `lifecycle {{ destroy = false }}`.")],
            ),
        };
        steps.push("Run `tf2kcc release` again.".into());
        Refusal { instances: leaving.iter().map(|it| it.stored.clone()).collect(), reason, steps }
    }

    /// The instances move to the root module, where `removed` affects no other caller.
    fn by_hand(&self, leaving: &[&Instance], change: String) -> Vec<String> {
        if let Some(tool) = self.old_tool {
            let addresses = leaving.iter().map(|instance| instance.stored.to_string());
            let command =
                script::command(tool, ["state".into(), "rm".into()].into_iter().chain(addresses));
            return vec![format!("Back up the state, then run:\n{command}"), change];
        }
        let Some(first) = leaving.first() else { return Vec::new() };
        let labels: Vec<_> = first.address.0.iter().map(|it| it.name.label.as_str()).collect();
        let spare =
            BlockName::new(first.terraform_type(), format!("{}_released", labels.join("_")));
        let moved = leaving.iter().map(|instance| Block::Moved {
            from: instance.address.clone(),
            to: Address::default().join(&spare, Some(key_of(&instance.address))),
        });
        let blocks = moved.chain([Block::Removed { from: Address::default().join(&spare, None) }]);
        let blocks: String = blocks.map(|block| block.to_string()).collect();
        vec![change, format!("In the same commit, add this to the root module:\n{blocks}")]
    }
}

fn switch_to_for_each(block: &Address, addresses: &[Address]) -> Vec<String> {
    let (mut keys, mut blocks) = (Vec::new(), String::new());
    for address in addresses {
        let mut to = address.clone();
        if let Some(last) = to.0.last_mut()
            && let Some(Key::Count(index)) = last.key
        {
            last.key = Some(Key::ForEach(index.to_string()));
            keys.push(Quoted(&index.to_string()).to_string());
            blocks += &Block::Moved { from: address.clone(), to }.to_string();
        }
    }
    vec![
        format!(
            "In {block}, replace `count` with `for_each = toset([{}])` and `count.index` with `tonumber(each.key)`. Elsewhere, write `values(…)[*]` for its `[*]`.",
            keys.join(", ")
        ),
        format!("Add this to the root module:\n{blocks}"),
    ]
}

/// Says how to keep code that others share from declaring these instances.
pub fn switch_off(config: &Config, block: &Address, leaving: &[&Instance]) -> String {
    let module = config.parent_of(block).map(|call| &call.module);
    let Some((module, name)) = module.zip(block.0.last().map(|last| &last.name)) else {
        return format!("Set the inputs so that {block} no longer has these instances.");
    };
    let keys = leaving.iter().filter_map(|instance| instance.address.0.last()?.key.as_ref());
    let keys: std::collections::BTreeSet<_> = keys.map(Key::to_string).collect();
    let keys = Vec::from_iter(keys).join(", ");
    match (module.repeater(name), module.declaration(name)) {
        (Some((file, argument)), _) => format!(
            "Set the inputs so that the `{}` of {block} ({}) no longer yields {keys}, and no other block loses an instance.",
            argument.name,
            config.position(file, argument.span.start)
        ),
        (None, Some((file, item))) => format!(
            "Give {block} ({}) a `count` that an input controls, 1 by default, and set it to 0 here. References to it then need `[0]` or `one(…)`.",
            config.position(file, item.span.start)
        ),
        (None, None) => format!("Set the inputs so that {block} no longer has these instances."),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Not released, because {}:", self.reason)?;
        self.instances.iter().try_for_each(|address| writeln!(out, "  {address}"))?;
        for (number, step) in (1..).zip(&self.steps) {
            writeln!(out, "  {number}. {}", step.trim_end().replace('\n', "\n       "))?;
        }
        Ok(())
    }
}
