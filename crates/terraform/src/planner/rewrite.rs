//! The edits that take blocks and instances out of one module's files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use tf2kcc_core::state::address::{Address, BlockName};

use super::demand::{Demand, ValueName};
use super::literal::{Literal, Substitution};
use super::lookup::Lookup;
use super::refusal::Obstacle;
use super::repeater::{Cut, Repeater};
use super::select::{Extent, Site};
use super::values_file::ValuesFile;
use crate::blocks::Block;
use crate::config::Config;
use crate::config::references::{Reference, TraversalStep};
use crate::config::sharing::Sharing;
use crate::config::syntax::{Argument, CodeFile, Item, Kind};
use crate::edit::{self, Edit, EditRole};
use crate::evaluation::{Evaluator, Question};
use crate::layout;
use crate::value::print::Snippet;

/// What holds for one round of planning.
pub struct Round<'a> {
    pub config: &'a Config,
    pub sharing: &'a Sharing<'a>,
    pub lookup: Lookup<'a>,
    pub evaluator: &'a Evaluator,
    pub demand: Demand<'a>,
    /// What leaves, by the block's address without keys.
    pub extents: &'a BTreeMap<Address, Extent>,
    /// The `moved` and `removed` blocks that are to be added.
    pub blocks: HashSet<&'a Block>,
}

/// What a round comes across.
#[derive(Default)]
pub struct Discoveries {
    /// Blocks that cannot leave after all.
    pub obstacles: Vec<(Address, Obstacle)>,
    pub questions: Vec<(Question, Reference)>,
    /// Modules in which an obstacle may lie in something that nobody reads.
    pub to_trim: HashSet<Address>,
    /// Outputs and local values that now hold a literal.
    pub with_literals: HashSet<ValueName>,
    pub dropped: Vec<ValueName>,
}

pub struct Rewriter<'a, 'b> {
    pub round: &'a Round<'a>,
    pub site: &'a Site<'a>,
    pub file: &'a CodeFile,
    pub values: &'b mut ValuesFile<'a>,
    pub found: &'b mut Discoveries,
}

/// Each edit comes with the leaving block that it is made for.
type CausedEdits = Vec<(Address, Edit)>;

impl<'a> Rewriter<'a, '_> {
    pub fn edits(&mut self) -> Result<Vec<Edit>> {
        let (file, call) = (self.file, self.site.call);
        let (mut edits, mut going, mut causes) = (Vec::new(), Vec::new(), BTreeSet::new());
        for item in &file.items {
            if let Some(block) = self.cause_to_go(item) {
                going.push(item.span.clone());
                causes.insert(block);
            } else if self.round.demand.drops(call, item) {
                self.found.dropped.push((call.address.clone(), item.kind.clone()));
                match (&item.kind, item.argument("value")) {
                    (Kind::Local(_), Some(value)) if !file.is_json => {
                        edits.extend(layout::delete_argument(file, value, EditRole::Essential)?);
                    }
                    _ => going.push(item.span.clone()),
                }
            } else {
                let mut made = self.own_instances(item);
                item.arguments
                    .iter()
                    .for_each(|argument| made.extend(self.argument(item, argument)));
                causes.extend(made.iter().map(|(block, _)| block.clone()));
                edits.extend(made.into_iter().map(|(_, edit)| edit));
            }
        }
        edits.extend(layout::delete_items(file, going)?);
        if file.path.parent() == Some(self.round.config.directory())
            && !edits.is_empty()
            && let Some(obstacle) = Obstacle::of_file(self.round.sharing, &file.path)
        {
            // What is only dropped has no one cause.
            let all = self.round.extents.keys().filter(|_| causes.is_empty()).cloned();
            let blocks: Vec<_> = causes.iter().cloned().chain(all).collect();
            self.found.obstacles.extend(blocks.into_iter().map(|it| (it, obstacle.clone())));
        }
        Ok(edits)
    }

    fn extent(&self, name: &BlockName) -> Option<(Address, &'a Extent)> {
        let block = self.site.call.address.join(name, None);
        self.round.extents.get(&block).map(|extent| (block, extent))
    }

    fn obstruct(
        &mut self,
        block: Address,
        offset: usize,
        obstacle: impl FnOnce(String) -> Obstacle,
    ) {
        let position = self.round.config.position(self.file, offset);
        self.found.obstacles.push((block, obstacle(position)));
    }

    /// The leaving block that this item is, or that it would get in the way of.
    fn cause_to_go(&mut self, item: &Item) -> Option<Address> {
        match (&item.kind, Block::read(item)) {
            (Kind::Named(name), _) => {
                self.extent(name).filter(|(_, it)| matches!(it, Extent::Whole)).map(|it| it.0)
            }
            (Kind::Import, _) => self.imported_block(item),
            // A rollback has left it, and the two would form a cycle.
            (_, Some(Block::Moved { from, to })) if self.site.call.address.0.is_empty() => {
                let block = from.without_keys();
                self.round.blocks.contains(&Block::Moved { from: to, to: from }).then_some(block)
            }
            _ => None,
        }
    }

    fn imported_block(&mut self, item: &Item) -> Option<Address> {
        let mut block = self.site.call.address.clone();
        for segment in &item.address("to")?.0 {
            block = block.join(&segment.name, None);
            let part = match self.round.extents.get(&block) {
                Some(Extent::Whole) => return Some(block),
                Some(Extent::Part(part)) => part,
                None => continue,
            };
            if part.cut.renames() || part.keys.values().any(|keys| keys.contains(&segment.key)) {
                return Some(block);
            } else if segment.key.is_none() {
                self.obstruct(block.clone(), item.span.start, Obstacle::ComputedKey);
            }
        }
        None
    }

    /// The edits to a block of which some instances leave.
    fn own_instances(&mut self, item: &Item) -> CausedEdits {
        let Kind::Named(name) = &item.kind else { return Vec::new() };
        let Some((block, Extent::Part(part))) = self.extent(name) else { return Vec::new() };
        let (call, file) = (self.site.call, self.file);
        let repeater = Repeater { call, name, file, part };
        let is_first = call.module.declaration(name).is_some_and(|(_, it)| std::ptr::eq(it, item));
        let mut edits = match call.module.repeater(name) {
            None if is_first => repeater.add_count(item, self.values),
            Some((_, argument)) if item.arguments.iter().any(|it| std::ptr::eq(it, argument)) => {
                repeater.narrow(argument, self.values).unwrap_or_else(|| {
                    self.found.obstacles.push((block.clone(), Obstacle::JsonCollection));
                    Vec::new()
                })
            }
            _ => Vec::new(),
        };
        for argument in item.arguments.iter().filter(|_| part.cut == Cut::AnyIndexes) {
            for index in argument.references.iter().filter(|it| it.root == "count") {
                if item.kind.takes_addresses(&argument.name) {
                    self.obstruct(block.clone(), index.span.start, Obstacle::ComputedKey);
                }
                let text = "tonumber(each.key)".to_owned();
                edits.push(Edit { span: index.span.clone(), text, role: EditRole::Essential });
            }
        }
        edits.into_iter().map(|edit| (block.clone(), edit)).collect()
    }

    fn argument(&mut self, item: &Item, argument: &Argument) -> CausedEdits {
        if item.kind.takes_addresses(&argument.name) {
            return self.dependencies(argument);
        }
        let (round, site) = (self.round, self.site);
        let mut edits = Vec::new();
        for reference in round.demand.references(site.call, item, argument).iter() {
            let Some(name) = reference.name() else { continue };
            let Some((block, extent)) = self.extent(&name) else { continue };
            let part = match (extent, extent.covers(site.call, reference)) {
                (_, Some(false)) => continue,
                (Extent::Part(part), None) => Some(part),
                _ => None,
            };
            let substitution = Substitution { site, name: &name, reference, part };
            let questions = &mut self.found.questions;
            match substitution.literal(round.lookup, round.evaluator, questions, self.values) {
                Ok(Literal { steps, mut code }) => {
                    // Terraform refuses a condition that refers to nothing.
                    if argument.is_condition() && part.is_none() && !code.starts_with("local.") {
                        code = self.values.local(&name.to_string(), Snippet::Word(code));
                    }
                    // The catalog may know a list where this provider has a set.
                    if argument.name == "for_each"
                        && argument.sole_reference().is_some_and(|it| it.ends.len() == steps)
                        && let Some(list) = code.strip_prefix("tolist(")
                    {
                        code = format!("toset({list}");
                    }
                    let edit = Literal { steps, code }.edit(reference);
                    edits.push((block, Edit { text: self.file.embed(&edit.text), ..edit }));
                    self.found.with_literals.insert((site.call.address.clone(), item.kind.clone()));
                }
                Err(target) => {
                    if matches!(item.kind, Kind::Local(_) | Kind::Output(_)) {
                        self.found.to_trim.insert(site.call.address.clone());
                    }
                    let obstacle = |position| Obstacle::Reference { position, target };
                    self.obstruct(block, reference.span.start, obstacle);
                }
            }
        }
        edits
    }

    /// `depends_on` and `replace_triggered_by` take no literal, so the entry goes.
    fn dependencies(&mut self, argument: &Argument) -> CausedEdits {
        let (file, call) = (self.file, self.site.call);
        let mut elements: Vec<_> = argument.elements.iter().map(|it| (it.clone(), false)).collect();
        let mut cause = None;
        for reference in &argument.references {
            let Some((block, extent)) = reference.name().and_then(|it| self.extent(&it)) else {
                continue;
            };
            let position = elements.partition_point(|(span, _)| span.end <= reference.span.start);
            let Some((_, goes)) = elements.get_mut(position) else { continue };
            let covers = extent.covers(call, reference);
            // A trigger must name an instance that exists, under the key that it has.
            let may_dangle = argument.name != "depends_on"
                && matches!(extent, Extent::Part(part) if part.cut.renames() || (call.is_repeated && covers.is_none()));
            if covers == Some(true) {
                (*goes, cause) = (true, Some(block));
            } else if may_dangle || reference.steps.get(1) == Some(&TraversalStep::Any) {
                self.obstruct(block, reference.span.start, Obstacle::ComputedKey);
            }
        }
        let Some(cause) = cause else { return Vec::new() };
        let is_bare = !file.is_json && !file.slice(&argument.span).contains(['#', '/']);
        let deletions = match is_bare && elements.iter().all(|(_, goes)| *goes) {
            true => vec![edit::with_lines(&file.text, argument.span.clone())],
            false => edit::without_elements(&file.text, &elements),
        };
        deletions
            .into_iter()
            .map(|span| (cause.clone(), Edit::delete(span, EditRole::Reference)))
            .collect()
    }
}
