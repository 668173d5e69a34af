//! Finds the migrated object that a value points at.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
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
    all: &'a [Referent<'a>],
    /// By kind and template: the targets that resolve to each text.
    resolved: HashMap<(&'a str, &'a str), HashMap<ReferentKey, Vec<usize>>>,
}

impl<'a> Referents<'a> {
    /// Indexes the targets in each form that one of the mappings refers to them by.
    pub fn new(all: &'a [Referent<'a>], mappings: impl Iterator<Item = &'a Mapping>) -> Self {
        let (mut forms, mut seen) = (HashSet::default(), HashSet::default());
        mappings
            .filter(|mapping| seen.insert(&mapping.name))
            .for_each(|mapping| collect_forms(&mapping.spec, &mut forms));
        let mut by_kind: HashMap<&str, Vec<usize>> = HashMap::default();
        all.iter().enumerate().for_each(|(at, it)| by_kind.entry(it.kind).or_default().push(at));
        let index = |(kind, template)| {
            let mut by_text: HashMap<ReferentKey, Vec<usize>> = HashMap::default();
            for &position in by_kind.get(kind)? {
                let exports = all[position].exports;
                let Some(text) = exports.render(template) else { continue };
                let is_in_project = exports.variable("@").is_some_and(|path| path.contains('/'));
                let key = key(&text, || exports.project().filter(|_| is_in_project));
                by_text.entry(key).or_default().push(position);
            }
            Some(((kind, template), by_text))
        };
        Self { all, resolved: forms.into_par_iter().filter_map(index).collect() }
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

/// Each form is a kind and a template.
fn collect_forms<'a>(field: &'a Field, forms: &mut HashSet<(&'a str, &'a str)>) {
    let reference = field.reference.as_ref().filter(|reference| !reference.prefers_external);
    forms.extend(reference.and_then(|it| Some((it.kind.as_str(), it.resolves.as_deref()?))));
    field.fields.iter().for_each(|child| collect_forms(child, forms));
}
