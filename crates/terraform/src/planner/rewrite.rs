//! The edits that take blocks and instances out of one module's files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use tf2kcc_core::state::address::{Address, BlockName, Key, Quoted};

use super::literal::{Literal, Writer};
use super::refusal::Obstacle;
use super::select::{Extent, Site};
use super::thing::ModuleInstance;
use crate::config::references::{Reference, TraversalStep};
use crate::config::syntax::{Argument, CodeFile, Item, Kind, Span};
use crate::config::{Config, json};
use crate::edit::{self, Edit, EditRole};

const FILTER_START: &str = "{ for key, value in ";
const FILTER_KEYS: &str = " : key => value if !contains([";
const FILTER_END: &str = "], key) }";

pub struct Rewriter<'a> {
    pub config: &'a Config,
    pub writer: Writer<'a>,
    /// What leaves, by the block's address without keys.
    pub extents: &'a BTreeMap<Address, Extent>,
    /// Blocks that cannot leave after all.
    pub obstacles: Vec<(Address, Obstacle)>,
    /// Outputs and local values that now hold a literal, with their modules.
    pub with_literals: HashSet<(Address, Kind)>,
}

impl<'a> Rewriter<'a> {
    pub fn file(&mut self, site: &Site, file: &CodeFile) -> Result<Vec<Edit>> {
        let (mut edits, mut going) = (Vec::new(), Vec::new());
        let mut causes = BTreeSet::new();
        for item in &file.items {
            if let Some(block) = self.cause_to_go(site, file, item) {
                going.push(item.span.clone());
                causes.insert(block);
                continue;
            }
            for argument in &item.arguments {
                let made = self.argument(site, file, item, argument);
                causes.extend(made.iter().map(|(block, _)| block.clone()));
                edits.extend(made.into_iter().map(|(_, edit)| edit));
            }
        }
        if file.path.is_symlink() {
            let position = self.config.position(file, 0);
            let shared = format!(
                "{} is a link, which other configurations may share",
                position.trim_end_matches(":1")
            );
            self.obstacles
                .extend(causes.into_iter().map(|it| (it, Obstacle::Shared(shared.clone()))));
        }
        edits.extend(delete_items(file, going)?);
        Ok(edits)
    }

    fn extent(&self, site: &Site, name: &BlockName) -> Option<(Address, &'a Extent)> {
        let block = site.call.address.join(name, None);
        self.extents.get(&block).map(|extent| (block, extent))
    }

    /// The leaving block that this item is, or imports into.
    fn cause_to_go(&mut self, site: &Site, file: &CodeFile, item: &Item) -> Option<Address> {
        if let Kind::Named(name) = &item.kind {
            return self.extent(site, name).filter(|(_, it)| **it == Extent::Whole).map(|it| it.0);
        }
        let to = item.address("to").filter(|_| item.kind == Kind::Import)?;
        let mut block = site.call.address.clone();
        for segment in &to.0 {
            block = block.join(&segment.name, None);
            match (self.extents.get(&block), &segment.key) {
                (Some(Extent::Whole), _) => return Some(block),
                (Some(Extent::Keys(keys)), Some(key)) if keys.contains(key) => return Some(block),
                (Some(Extent::Keys(_)), None) => {
                    let position = self.config.position(file, item.span.start);
                    self.obstacles.push((block.clone(), Obstacle::ComputedKey(position)));
                }
                _ => {}
            }
        }
        None
    }

    /// Each edit comes with the leaving block that it is made for.
    fn argument(
        &mut self,
        site: &Site,
        file: &CodeFile,
        item: &Item,
        argument: &Argument,
    ) -> Vec<(Address, Edit)> {
        if item.kind.takes_addresses(&argument.name) {
            return self.dependencies(site, file, argument);
        }
        let mut edits = Vec::new();
        for reference in &argument.references {
            let Some(name) = reference.name() else { continue };
            let Some((block, extent)) = self.extent(site, &name) else { continue };
            match self.literal(site, &name, extent, reference) {
                Ok(None) => {}
                Ok(Some(literal)) => {
                    let edit = as_set(literal, argument, reference).edit(reference);
                    edits.push((block, Edit { text: file.embed(&edit.text), ..edit }));
                    self.with_literals.insert((site.call.address.clone(), item.kind.clone()));
                }
                Err(target) => {
                    let position = self.config.position(file, reference.span.start);
                    self.obstacles.push((block, Obstacle::Reference { position, target }));
                }
            }
        }
        if let Kind::Named(name) = &item.kind
            && let Some((block, Extent::Keys(keys))) = self.extent(site, name)
            && site.call.module.repeater(name).is_some_and(|(_, it)| std::ptr::eq(it, argument))
        {
            match without_keys(file, argument, keys) {
                Some(made) => edits.extend(made.into_iter().map(|edit| (block.clone(), edit))),
                None => self.obstacles.push((block, Obstacle::JsonCollection)),
            }
        }
        edits
    }

    /// The one piece of code that is right in every instance of the module.
    fn literal(
        &self,
        site: &Site,
        name: &BlockName,
        extent: &Extent,
        reference: &Reference,
    ) -> Result<Option<Literal>, String> {
        let mut literals = Vec::new();
        for &scope in &site.scopes {
            let place = ModuleInstance { call: site.call, scope };
            literals.push(match (extent, extent.covers(reference)) {
                (_, Some(false)) => return Ok(None),
                (Extent::Keys(keys), None) => {
                    self.writer.completed(place, name, keys, reference)?
                }
                _ => self.writer.literal(place, name, reference)?,
            });
            literals.dedup();
        }
        if literals.len() > 1 {
            return Err(format!(
                "a value that differs between the instances of {}",
                site.call.address
            ));
        }
        Ok(literals.pop())
    }

    /// `depends_on` and `replace_triggered_by` take no literal, so the entry goes.
    fn dependencies(
        &mut self,
        site: &Site,
        file: &CodeFile,
        argument: &Argument,
    ) -> Vec<(Address, Edit)> {
        let mut elements: Vec<_> = argument.elements.iter().map(|it| (it.clone(), false)).collect();
        let mut cause = None;
        for reference in &argument.references {
            let Some((block, extent)) = reference.name().and_then(|it| self.extent(site, &it))
            else {
                continue;
            };
            let position = elements.partition_point(|(span, _)| span.end <= reference.span.start);
            let Some((_, goes)) = elements.get_mut(position) else { continue };
            match extent.covers(reference) {
                Some(true) => (*goes, cause) = (true, Some(block)),
                None if reference.steps.get(1) == Some(&TraversalStep::Any) => {
                    let position = self.config.position(file, reference.span.start);
                    self.obstacles.push((block, Obstacle::ComputedKey(position)));
                }
                _ => {}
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

pub fn delete_items(file: &CodeFile, items: Vec<Span>) -> Result<Vec<Edit>> {
    let (spans, role) = match file.is_json {
        true => {
            (json::without_items(&file.text, &items.into_iter().collect())?, EditRole::Essential)
        }
        false => (edit::without_blocks(&file.text, items), EditRole::Block),
    };
    Ok(spans.into_iter().map(|span| Edit::delete(span, role)).collect())
}

/// The state stores a set like a list, and `for_each` takes no list.
fn as_set(literal: Literal, argument: &Argument, reference: &Reference) -> Literal {
    let is_all =
        argument.code.as_ref() == Some(&reference.span) && literal.steps == reference.ends.len();
    match argument.name == "for_each" && is_all && literal.code.starts_with('[') {
        true => Literal { code: format!("toset({})", literal.code), ..literal },
        false => literal,
    }
}

/// Filters at the block, since other blocks may iterate the same collection.
fn without_keys(file: &CodeFile, argument: &Argument, keys: &BTreeSet<Key>) -> Option<Vec<Edit>> {
    let replace =
        |span: Span, code: &str| Edit { span, text: file.embed(code), role: EditRole::Essential };
    if let (Some(Key::Count(left)), Some(_)) = (keys.first(), &argument.constant) {
        return Some(vec![replace(argument.value.clone(), &left.to_string())]);
    }
    let code = argument.code.as_ref()?;
    let insert = |at: usize, text: &str| replace(at..at, text);
    if let Some(Key::Count(left)) = keys.first() {
        return Some(vec![insert(code.start, "min("), insert(code.end, &format!(", {left})"))]);
    }
    let labels = keys.iter().filter_map(|key| TraversalStep::Key(key.clone()).member());
    let list = labels.map(|label| Quoted(&label).to_string()).collect::<Vec<_>>().join(", ");
    let old = file.slice(code);
    if old.starts_with(FILTER_START) && old.contains(FILTER_KEYS) && old.ends_with(FILTER_END) {
        return Some(vec![insert(code.end - FILTER_END.len(), &format!(", {list}"))]);
    }
    let filter = format!("{FILTER_KEYS}{list}{FILTER_END}");
    Some(vec![insert(code.start, FILTER_START), insert(code.end, &filter)])
}
