//! What else in the repository leads to Terraform code: module calls, Terragrunt sources, links.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tf2kcc_core::state::address::{Address, BlockName};
use walkdir::{DirEntry, WalkDir};
use wildmatch::WildMatch;

use super::native;
use crate::directories::has_code;
use crate::discovery::{home_of, is_state_file};

/// Outside a Git work tree nothing says where a project ends.
const MAX_ENTRIES_WITHOUT_GIT: usize = 50_000;
const CACHES: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", ".tf2kcc", "node_modules"];

#[derive(Default)]
pub struct Neighbours {
    top: PathBuf,
    /// For each directory that a source names, the files that do.
    callers: HashMap<PathBuf, Vec<PathBuf>>,
    /// Every directory that a computed source could be, with the file that has it.
    patterns: Vec<(PathBuf, WildMatch)>,
    /// Each link, and the canonical path that it leads to.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The files that may be for `-var-file` or `init -backend-config`.
    pub settings_files: Vec<PathBuf>,
    state_files: Vec<PathBuf>,
    loose_states: OnceCell<Vec<LooseState>>,
}

/// A state file that does not lie where Terraform itself would keep it.
pub struct LooseState {
    pub path: PathBuf,
    pub lineage: Option<String>,
    /// The resources and module calls of its root module.
    pub blocks: HashSet<BlockName>,
}

enum SourceTarget {
    Directory(PathBuf),
    Pattern(WildMatch),
}

impl Neighbours {
    /// Searches the Git work tree or, without one, the directory above. `directory` is canonical.
    pub fn around(directory: &Path) -> Self {
        let top = top_of(directory);
        let limit = if top.join(".git").exists() { usize::MAX } else { MAX_ENTRIES_WITHOUT_GIT };
        let mut found = Self { top: top.to_owned(), ..Self::default() };
        let is_own =
            |it: &DirEntry| it.depth() == 0 || !CACHES.iter().any(|c| it.file_name() == *c);
        let walk = |from| WalkDir::new(from).sort_by_file_name().into_iter().filter_entry(is_own);
        let outside = walk(top).flatten().filter(|it| !it.path().starts_with(directory));
        for entry in walk(directory).flatten().chain(outside.take(limit)) {
            let path = entry.path();
            if entry.path_is_symlink() {
                found.links.extend(path.canonicalize().map(|target| (path.to_owned(), target)));
            }
            let name = entry.file_name().to_string_lossy();
            match name.trim_end_matches(".json").rsplit_once('.').unwrap_or_default().1 {
                "tfbackend" | "tfvars" | "hcl" | "conf" | "config" | "backend" => {
                    found.settings_files.push(path.to_owned());
                }
                "tfstate" => found.state_files.push(path.to_owned()),
                _ => {}
            }
            for source in sources_in(path) {
                match found.target(path, &source) {
                    Some(SourceTarget::Directory(it)) => {
                        found.callers.entry(it).or_default().push(path.to_owned());
                    }
                    Some(SourceTarget::Pattern(it)) => found.patterns.push((path.to_owned(), it)),
                    None => {}
                }
            }
        }
        found
    }

    /// The files with a source that names the directory.
    pub fn callers(&self, directory: &Path) -> impl Iterator<Item = &PathBuf> {
        self.callers.get(directory).into_iter().flatten()
    }

    /// The files with a computed source that could be the directory.
    pub fn possible_callers(&self, directory: &Path) -> impl Iterator<Item = &PathBuf> {
        let directory = directory.to_string_lossy().replace('\\', "/");
        self.patterns.iter().filter(move |(_, it)| it.matches(&directory)).map(|(file, _)| file)
    }

    pub fn loose_states(&self) -> &[LooseState] {
        self.loose_states.get_or_init(|| {
            let loose = self.state_files.iter().filter(|it| !home_of(it).is_some_and(has_code));
            loose.filter_map(|path| LooseState::read(path)).collect()
        })
    }

    pub fn are_around(&self, directory: &Path) -> bool {
        self.top == top_of(directory) && self.top.join(".git").exists()
    }

    fn target(&self, file: &Path, source: &str) -> Option<SourceTarget> {
        let folder = file.parent()?;
        let is_terraform = !file.to_string_lossy().trim_end_matches(".json").ends_with(".hcl");
        // In a file that units include, a relative path starts from each of them.
        let own_folder = (is_terraform || is_unit_file(file)).then_some(folder);
        let source = spell_out(source, own_folder, &self.top);
        let source = source.split('?').next()?.trim_start_matches("git::");
        let source = source.trim_start_matches("file://");
        let is_relative = source.starts_with('.') || (!is_terraform && !source.contains(':'));
        if Path::new(source).is_absolute() || source.starts_with('*') || is_relative {
            let known = own_folder.or(Path::new(source).is_absolute().then_some(folder));
            return match known.filter(|_| !source.contains('*')) {
                Some(from) => from.join(source).canonicalize().ok().map(SourceTarget::Directory),
                None => Some(pattern(source)),
            };
        }
        let address = source.split_once("://").map_or(source, |(_, address)| address);
        let (repository, below) = address.split_once("//").unwrap_or((address, ""));
        let name = repository.rsplit(['/', ':']).next()?.trim_end_matches(".git");
        let is_this_one = name.contains('*') || self.is_called(name);
        is_this_one.then(|| SourceTarget::Pattern(glob(&self.top.join(below).to_string_lossy())))
    }

    /// Whether a remote source of that name can be this very repository.
    fn is_called(&self, name: &str) -> bool {
        let settings = std::fs::read_to_string(self.top.join(".git/config")).unwrap_or_default();
        let mut urls = settings.lines().filter(|line| line.trim_start().starts_with("url"));
        self.top.ends_with(name)
            || urls.any(|url| url.trim_end_matches(".git").rsplit(['/', ':']).next() == Some(name))
    }
}

impl LooseState {
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(Some(path).filter(|it| is_state_file(it))?).ok()?;
        let state = tf2kcc_core::state::parse("a state", &bytes).ok()?;
        let addresses = state.resources.iter().filter_map(|it| it.address.parse::<Address>().ok());
        let blocks = addresses.filter_map(|it| Some(it.0.first()?.name.clone())).collect();
        Some(Self { path: path.to_owned(), lineage: state.lineage, blocks })
    }
}

pub fn top_of(directory: &Path) -> &Path {
    let work_tree = directory.ancestors().find(|folder| folder.join(".git").exists());
    work_tree.or(directory.parent()).unwrap_or(directory)
}

fn is_unit_file(file: &Path) -> bool {
    file.ends_with("terragrunt.hcl") || file.ends_with("terragrunt.hcl.json")
}

/// Takes a source as a template, and puts `*` for each part that cannot be worked out.
pub fn spell_out(source: &str, unit: Option<&Path>, top: &Path) -> String {
    let mut source = source.replace('\\', "/");
    for (function, path) in [("get_repo_root", Some(top)), ("get_terragrunt_dir", unit)] {
        if let Some(path) = path {
            source = source.replace(&format!("${{{function}()}}"), &path.to_string_lossy());
        }
    }
    let (mut spelt, mut depth) = (String::new(), 0);
    for character in source.replace("${", "\0").replace("%{", "\0").chars() {
        match character {
            '\0' if depth == 0 => (depth, spelt) = (1, spelt + "*"),
            '\0' | '{' if depth > 0 => depth += 1,
            '}' if depth > 0 => depth -= 1,
            _ if depth == 0 => spelt.push(character),
            _ => {}
        }
    }
    spelt
}

/// Only what follows the last `..` says anything of where a computed path ends.
fn pattern(source: &str) -> SourceTarget {
    let end = source.rsplit("..").next().unwrap_or_default();
    SourceTarget::Pattern(glob(&format!("*{end}")))
}

fn glob(path: &str) -> WildMatch {
    let path = path.replace('\\', "/");
    let parts = path.split('/').enumerate().filter(|(at, it)| *at == 0 || !["", "."].contains(it));
    WildMatch::new(&parts.map(|(_, part)| part).collect::<Vec<_>>().join("/"))
}

/// The sources of a file's modules or units, as templates.
fn sources_in(file: &Path) -> Vec<String> {
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^[^#/\n]*\bsource"?\s*[=:]\s*"(.*)""#).expect("a valid pattern")
    });
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let blocks: &[&str] = match name.trim_end_matches(".json").rsplit_once('.') {
        Some((_, "tf" | "tofu")) => &["module"],
        Some((_, "hcl")) => &["terraform", "unit", "stack"],
        _ => return Vec::new(),
    };
    let text = tf2kcc_core::files::read_text(file).unwrap_or_default();
    if !text.contains("source") || !blocks.iter().any(|block| text.contains(block)) {
        return Vec::new();
    }
    let parsed = match name.ends_with(".json") {
        true => serde_json::from_str::<Value>(&text)
            .ok()
            .map(|json| blocks.iter().flat_map(|block| json_sources(&json[block], 3)).collect()),
        false => native::sources(&text, blocks),
    };
    // Other people's files need not parse.
    parsed.unwrap_or_else(|| SOURCE.captures_iter(&text).map(|it| it[1].to_owned()).collect())
}

fn json_sources(value: &Value, depth: usize) -> Vec<String> {
    let inner: Vec<_> = match value {
        _ if value["source"].is_string() => {
            return value["source"].as_str().map(Into::into).into_iter().collect();
        }
        Value::Array(items) if depth > 0 => items.iter().collect(),
        Value::Object(members) if depth > 0 => members.values().collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|value| json_sources(value, depth - 1)).collect()
}
