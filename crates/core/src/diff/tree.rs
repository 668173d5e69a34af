//! One side of a comparison, and the objects that a GitOps tool would apply from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;
use tf2kcc_catalog::crd::GROUP_SUFFIX;

use crate::manifest::lines::Lines;
use crate::manifest::{Object, read};
use crate::model::finding::Location;
use crate::model::ledger::Ledger;
use crate::output::kustomize::{self, Inputs};

/// In a longer file, a built object is not searched for its line.
const MOST_DOCUMENTS_SEARCHED: usize = 50;

#[derive(Default)]
pub struct Tree {
    /// What messages call it.
    pub name: String,
    /// Leads from the working directory to its files.
    pub prefix: String,
    /// By path, with forward slashes.
    pub files: BTreeMap<String, String>,
    /// Whether it is one file that the user has named, which must then be valid.
    pub is_one_file: bool,
    pub ledgers: Vec<Ledger>,
}

/// One YAML document, which can be compared before it is parsed.
#[derive(Clone, Copy)]
pub struct Document<'t> {
    pub file: &'t str,
    lines_before: usize,
    pub text: &'t str,
}

pub struct Placed<'t> {
    pub object: Object,
    /// The folder of the kustomization that takes it, or else its own.
    pub unit: &'t str,
    pub file: String,
    /// Its document and its place in that, if known.
    source: Option<(Document<'t>, Object)>,
    lines: OnceLock<Lines>,
}

/// A tree, sorted into what each kustomization takes.
pub struct Layout<'t> {
    pub tree: &'t Tree,
    /// The kustomizations that no other takes, by their folder.
    units: Vec<(&'t str, Inputs)>,
    documents: BTreeMap<&'t str, Vec<Document<'t>>>,
    pub warnings: Vec<String>,
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl<'t> Layout<'t> {
    pub fn of(tree: &'t Tree) -> Self {
        let text_of = |path: &str| tree.files.get(path).map(String::as_str);
        let folders = BTreeSet::from_iter(tree.files.keys().map(|file| folder_of(file)));
        let (mut units, mut warnings) = (Vec::new(), Vec::new());
        for folder in folders.into_iter().filter(|it| kustomize::file_in(it, &text_of).is_some()) {
            match kustomize::inputs(folder, &text_of) {
                Ok(inputs) => units.push((folder, inputs)),
                Err(why) => warnings.push(format!(
                    "tf2kcc cannot follow {}{why}. Its files are compared as they stand; give `diff` the output of `kustomize build` instead.",
                    tree.prefix
                )),
            }
        }
        let inner = units.iter().flat_map(|(folder, inputs)| {
            inputs
                .kustomizations
                .iter()
                .map(|it| folder_of(it).to_owned())
                .filter(move |it| it != folder)
        });
        let inner = BTreeSet::from_iter(inner);
        units.retain(|(folder, _)| !inner.contains(*folder));
        let is_below = |file: &str, folder: &str| {
            folder.is_empty() || file.strip_prefix(folder).is_some_and(|it| it.starts_with('/'))
        };
        let is_synced = |file: &String| {
            units.iter().any(|(_, inputs)| inputs.resources.contains(file))
                || !units
                    .iter()
                    .map(|it| it.0)
                    .chain(inner.iter().map(|it| &**it))
                    .any(|folder| is_below(file, folder))
        };
        let is_wanted = |(file, text): &(&String, &String)| {
            is_synced(file) && (tree.is_one_file || text.contains(GROUP_SUFFIX))
        };
        let documents = tree
            .files
            .par_iter()
            .filter(is_wanted)
            .map(|(file, text)| (&**file, split(file, text)))
            .collect();
        Self { tree, units, documents, warnings }
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document<'t>> {
        self.documents.values().flatten()
    }

    /// The kustomizations that change what they take, and their patches.
    pub fn transformers(&self) -> BTreeMap<&str, &str> {
        let active = self.units.iter().map(|(_, inputs)| inputs).filter(|it| it.transforms);
        let files = active.flat_map(|inputs| inputs.kustomizations.iter().chain(&inputs.patches));
        files.map(|file| (file.as_str(), self.tree.files[file].as_str())).collect()
    }

    /// The files with objects that a kustomization beside them does not list.
    pub fn unlisted(&self) -> impl Iterator<Item = (&'t String, &'t String)> {
        self.tree.files.iter().filter(|(file, text)| {
            let is_taken = |inputs: &Inputs| {
                inputs.patches.contains(*file) || inputs.kustomizations.contains(*file)
            };
            !self.documents.contains_key(file.as_str())
                && text.contains(GROUP_SUFFIX)
                && !self.units.iter().any(|it| is_taken(&it.1))
        })
    }

    /// At least those of the wanted documents.
    pub fn objects(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<Vec<Placed<'t>>> {
        let mut objects = Vec::new();
        for (folder, _) in self.units.iter().filter(|(_, inputs)| inputs.transforms) {
            objects.extend(self.build(folder, is_wanted)?);
        }
        let plain = |document: &Document<'t>| {
            let mut units =
                self.units.iter().filter(|(_, it)| it.resources.contains(document.file)).peekable();
            let unit = match units.peek() {
                None => Some(folder_of(document.file)),
                Some(_) => units.find(|(_, inputs)| !inputs.transforms).map(|it| it.0),
            };
            let Some(unit) = unit else { return Ok(Vec::new()) };
            let place = |object: Object| {
                let source = Some((*document, Object { json: Default::default(), ..object }));
                Placed { object, unit, file: document.file.into(), source, lines: OnceLock::new() }
            };
            Ok(self.parse(document)?.into_iter().map(place).collect())
        };
        let wanted = self.documents.par_iter().flat_map(|it| it.1).filter(|it| is_wanted(it.text));
        let parsed: Vec<Result<Vec<Placed>>> = wanted.map(plain).collect();
        for placed in parsed {
            objects.extend(placed?);
        }
        Ok(objects)
    }

    fn parse(&self, document: &Document) -> Result<Vec<Object>> {
        // The blank lines make the parser count as an editor does.
        let again = |_| read::resources(&("\n".repeat(document.lines_before) + document.text));
        read::resources(document.text).or_else(again).with_context(|| {
            format!("cannot read {}{} in {}", self.tree.prefix, document.file, self.tree.name)
        })
    }

    fn build(
        &self,
        unit: &'t str,
        is_wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Vec<Placed<'t>>> {
        let cut = |(file, documents): (&&'t str, &Vec<Document>)| {
            let blank = |it: &Document| "\n".repeat(it.text.lines().count());
            let kept = documents
                .iter()
                .map(|it| if is_wanted(it.text) { it.text.to_owned() } else { blank(it) });
            (*file, String::from_iter(kept))
        };
        let texts: HashMap<&str, String> = self.documents.par_iter().map(cut).collect();
        let text_of =
            |path: &str| texts.get(path).or(self.tree.files.get(path)).map(String::as_str);
        let whole = |path: &str| self.tree.files.get(path).map(String::as_str);
        // A patch without a target needs its object, wanted or not.
        let built = kustomize::build(unit, &text_of).or_else(|_| kustomize::build(unit, &whole));
        let built = built.map_err(|why| {
            anyhow::anyhow!("cannot build {}{why}, in {}", self.tree.prefix, self.tree.name)
        })?;
        let place = |built: kustomize::BuiltObject| {
            let file = built.file.or(built.user).unwrap_or_default();
            let documents =
                self.documents.get(&*file).filter(|it| it.len() <= MOST_DOCUMENTS_SEARCHED);
            let mut holders = documents.into_iter().flatten();
            let own = holders.find(|it| {
                [&built.original["kind"], &built.original["metadata"]["name"]]
                    .iter()
                    .all(|word| it.text.contains(word.as_str().unwrap_or_default()))
            });
            let source = own.map(|document| (*document, Object::new(Default::default())));
            Placed { object: Object::new(built.json), unit, file, source, lines: OnceLock::new() }
        };
        Ok(built.into_iter().filter(|it| read::is_resource(&it.json)).map(place).collect())
    }
}

impl Placed<'_> {
    /// The line of a field, or of as much of its path as the file has.
    pub fn locate(&self, tree: &Tree, path: &str) -> Location {
        let line = self.source.as_ref().map_or(1, |(document, object)| {
            let lines = self.lines.get_or_init(Lines::default);
            document.lines_before
                + match path {
                    "" => lines.start(document.text, object),
                    _ => lines.find(document.text, object, path),
                }
        });
        Location { file: format!("{}{}", tree.prefix, self.file), line }
    }
}

/// YAML allows `---` at the start of a line only between documents.
fn split<'t>(file: &'t str, text: &'t str) -> Vec<Document<'t>> {
    let (mut documents, mut start, mut end, mut lines_before) = (Vec::new(), 0, 0, 0);
    let mut has_content = false;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        if has_content
            && line
                .strip_prefix("---")
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        {
            documents.push(Document { file, lines_before, text: &text[start..end] });
            (start, lines_before) = (end, number);
        }
        has_content |= !line.starts_with(['#', '%']) && !line.trim().is_empty();
        end += line.len();
    }
    documents.push(Document { file, lines_before, text: &text[start..] });
    documents
}
