//! A repository's states, each with the code that it belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tf2kcc_core::model::source::path_words;
use tf2kcc_core::state::address::Address;
use tf2kcc_core::{files, state};

use crate::config::neighbours::Neighbours;
use crate::config::syntax::CodeFile;
use crate::directories::{self, has_code};
use crate::discovery::{StateBackend, Tree, home_of, spelt_from};

/// Paths lead from the top of the repository.
#[derive(serde::Serialize)]
pub struct FoundState {
    /// As `--state` takes it.
    pub state: String,
    pub code: Option<String>,
    /// What the user must see to.
    pub remark: Option<String>,
    /// Its resources' addresses without keys, if it is a file.
    #[serde(skip)]
    pub blocks: BTreeSet<String>,
}

pub struct Survey {
    pub states: Vec<FoundState>,
    /// The directories in which a state may have been missed, each with the cause.
    pub doubts: BTreeMap<String, String>,
}

pub fn survey(top: &Path) -> Result<Survey> {
    let spelt = |path: &Path| Some(spelt_from(top, path)).filter(|it| !it.is_empty());
    let spelt = |path: &Path| spelt(path).unwrap_or_else(|| ".".into());
    let in_place = |directory: &Path| FoundState {
        state: spelt(directory),
        code: Some(spelt(directory)),
        remark: None,
        blocks: BTreeSet::new(),
    };
    let units = directories::units(top)?;
    let mut tree = Tree::search(top)?;
    let is_in_unit = |path: &Path| units.iter().any(|unit| path.starts_with(unit));
    tree.state_files.retain(|file| !is_in_unit(file));
    let with_code = tree.roots.iter().map(|(root, _)| root).chain(&tree.other_code).chain(&units);
    let doubt = |directory: &PathBuf| {
        let error = check_readable(directory).err()?;
        Some((
            spelt(directory),
            format!("its code cannot be read, so a state may be missing: {error:#}"),
        ))
    };
    let mut doubts: BTreeMap<_, _> = with_code.filter_map(doubt).collect();
    tree.roots.retain(|(root, _)| !is_in_unit(root));
    // Beside Terragrunt's units, code with an empty backend is a module that they run.
    let modules = tree.roots.extract_if(.., |(root, backend)| {
        !units.is_empty() && *backend == StateBackend::Other && !is_ready(root)
    });
    let mut neighbours = None;
    for (module, _) in modules {
        let place = module.canonicalize()?;
        let top = top.canonicalize()?;
        let neighbours = neighbours.get_or_insert_with(|| Neighbours::around(&top));
        if neighbours.callers(&place).chain(neighbours.possible_callers(&place)).next().is_none() {
            doubts.entry(spelt(&module)).or_insert(
                "it has a backend, but no Terragrunt unit runs it; if it is a root module, run `terraform init` there first".into(),
            );
        }
    }
    let mut found: Vec<FoundState> = units.iter().map(|unit| in_place(unit)).collect();
    let mut candidates = None;
    for file in &tree.state_files {
        let name = spelt(file);
        let (blocks, mut remark) = match blocks_in(&name, file) {
            Ok(blocks) => (blocks, None),
            Err(error) => (BTreeSet::new(), Some(format!("{error:#}"))),
        };
        let home = home_of(file).filter(|home| has_code(home));
        let code = home.map(spelt).or_else(|| {
            let candidates = candidates.get_or_insert_with(|| declared_in(&tree, spelt));
            declaring(&name, &blocks, candidates)
        });
        if code.is_none() {
            remark.get_or_insert("no single directory declares its resources".into());
        }
        found.push(FoundState { state: name, code, remark, blocks });
    }
    let with_copy: BTreeSet<String> = found.iter().filter_map(|it| it.code.clone()).collect();
    for (root, backend) in tree.roots.iter().filter(|it| !with_copy.contains(&spelt(&it.0))) {
        let own = in_place(root);
        found.push(match backend {
            _ if is_ready(root) => own,
            StateBackend::Bucket(url) => FoundState { state: url.clone(), ..own },
            _ => FoundState { remark: Some("run `terraform init` there first".into()), ..own },
        });
    }
    found.sort_by(|a, b| a.state.cmp(&b.state));
    Ok(Survey { states: found, doubts })
}

fn check_readable(directory: &Path) -> Result<()> {
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if (directories::is_code(&name) || name == directories::UNIT_FILES[0])
            && !name.starts_with('.')
        {
            let text = files::read_text(&path)?;
            ensure!(
                name.ends_with(".json") || text.contains('\n') || !text.contains('\r'),
                "the lines of {name} end in a carriage return alone, which Terraform does not take"
            );
            CodeFile::parse(name.as_ref().into(), text)?;
        }
    }
    Ok(())
}

fn is_ready(root: &Path) -> bool {
    root.join(".terraform").is_dir()
}

fn blocks_in(name: &str, file: &Path) -> Result<BTreeSet<String>> {
    let resources = state::parse(name, &files::read_bytes(file)?)?.resources;
    let addresses = resources.iter().filter_map(|it| it.address.parse::<Address>().ok());
    Ok(addresses.map(|it| it.without_keys().to_string()).collect())
}

/// By directory. Code that cannot be read declares nothing.
fn declared_in(tree: &Tree, spelt: impl Fn(&Path) -> String) -> BTreeMap<String, BTreeSet<String>> {
    let blocks = |directory: &PathBuf| {
        Some((spelt(directory), crate::declarations(directory).ok()?.into_keys().collect()))
    };
    tree.roots.iter().map(|(root, _)| root).chain(&tree.other_code).filter_map(blocks).collect()
}

/// The directory that declares the most of a state. Among copies of one another, the name decides.
fn declaring(
    name: &str,
    blocks: &BTreeSet<String>,
    candidates: &BTreeMap<String, BTreeSet<String>>,
) -> Option<String> {
    let words: BTreeSet<String> = path_words(name).into_iter().collect();
    let rank = |(directory, declared): (&String, &BTreeSet<String>)| {
        let shared_words = path_words(directory).iter().filter(|it| words.contains(*it)).count();
        ((declared.intersection(blocks).count(), shared_words), directory.clone())
    };
    let mut ranks: Vec<_> = candidates.iter().map(rank).filter(|(rank, _)| rank.0 > 0).collect();
    ranks.sort();
    let (best, directory) = ranks.pop()?;
    ranks.last().is_none_or(|(next, _)| *next < best).then_some(directory)
}
