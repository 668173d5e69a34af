//! Finds the migrated object that a value points at.

use std::collections::{HashMap, HashSet};

use tf2kcc_catalog::model::{Field, Mapping};
use tf2kcc_catalog::value::{canonical, relative};

use crate::estate::Subject;
use crate::estate::target::Exports;
use crate::model::name::Name;

pub struct Referent<'a> {
    pub kind: &'a str,
    pub name: Name,
    pub exports: Exports<'a>,
}

/// A short name means something only within a project.
type ReferentKey = (Option<String>, String);

#[derive(Default)]
pub struct Referents<'a> {
    all: Vec<Referent<'a>>,
    /// By kind and template: the targets that resolve to each text.
    resolved: HashMap<(&'a str, &'a str), HashMap<ReferentKey, Vec<usize>>>,
}

impl<'a> Referents<'a> {
    /// Indexes the targets in each form that one of the mappings refers to them by.
    pub fn new(all: Vec<Referent<'a>>, mappings: impl Iterator<Item = &'a Mapping>) -> Self {
        let mut templates: HashMap<&str, HashSet<&str>> = HashMap::new();
        let mut seen = HashSet::new();
        mappings
            .filter(|mapping| seen.insert(&mapping.name))
            .for_each(|mapping| collect_templates(&mapping.spec, &mut templates));
        let mut resolved: HashMap<_, HashMap<ReferentKey, Vec<usize>>> = HashMap::new();
        for (position, target) in all.iter().enumerate() {
            for template in templates.get(target.kind).into_iter().flatten() {
                let Some(text) = target.exports.render(template) else { continue };
                let is_in_project =
                    target.exports.variable("@").is_some_and(|path| path.contains('/'));
                let key = key(&text, || target.exports.project().filter(|_| is_in_project));
                resolved
                    .entry((target.kind, *template))
                    .or_default()
                    .entry(key)
                    .or_default()
                    .push(position);
            }
        }
        Self { all, resolved }
    }

    pub fn name(&self, position: usize) -> &Name {
        &self.all[position].name
    }

    /// The one target whose name would resolve to this very value.
    pub fn find(&self, referrer: &Subject, field: &Field, text: &str) -> Option<usize> {
        let reference = field
            .reference
            .as_ref()
            .filter(|reference| !reference.prefers_external && !reference.external_only)?;
        let template = reference.resolves.as_deref()?;
        let by_text = self.resolved.get(&(reference.kind.as_str(), template))?;
        let candidates = by_text
            .get(&key(text, || referrer.project()))
            .or_else(|| by_text.get(&key(text, || None)))?;
        // Equal short names in one project are in different places, and a parent's path starts its child's.
        let is_ancestor = |position: &&usize| {
            let path = self.all[**position].exports.variable("@").unwrap_or_default();
            referrer.values.path.strip_prefix(&*path).is_some_and(|rest| rest.starts_with('/'))
        };
        let position = match candidates.as_slice() {
            [only] => *only,
            several => *several.iter().take(MOST_NAMESAKES).find(is_ancestor)?,
        };
        let resolved = self.all[position].exports.render(template)?;
        (canonical(&resolved, field.compare) == canonical(text, field.compare)).then_some(position)
    }
}

/// Past this many a reference stays external, which keeps the search linear.
const MOST_NAMESAKES: usize = 64;

fn key(text: &str, project: impl FnOnce() -> Option<String>) -> ReferentKey {
    let is_short = !text.contains(['/', '@', '.']);
    (is_short.then(project).flatten(), relative(text).to_owned())
}

fn collect_templates<'a>(field: &'a Field, templates: &mut HashMap<&'a str, HashSet<&'a str>>) {
    if let Some(reference) =
        field.reference.as_ref().filter(|reference| !reference.prefers_external)
    {
        templates.entry(&reference.kind).or_default().extend(reference.resolves.as_deref());
    }
    field.fields.iter().for_each(|child| collect_templates(child, templates));
}
