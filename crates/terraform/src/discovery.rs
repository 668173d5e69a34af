//! Finds the states below a folder or behind a pattern, without running anything.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobMatcher};
use hcl_edit::structure::Block;
use tf2kcc_core::files;
use walkdir::{DirEntry, WalkDir};

use crate::directories::MARKER_FILE;
use crate::directories::{has_code, is_code, is_terragrunt, unreadable, with_line_feeds};

const LOCAL_STATE: &str = "terraform.tfstate";
const WORKSPACES: &str = "terraform.tfstate.d";

/// Where a root module keeps its state, as far as its code says.
#[derive(Debug, PartialEq, Eq)]
pub enum StateBackend {
    /// Beside the code.
    Local,
    /// The default workspace's object, as a `gs://` URL.
    Bucket(String),
    /// Only Terraform can fetch it.
    Other,
}

impl StateBackend {
    pub fn of(directory: &Path) -> Self {
        let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
        let mut code = entries.filter(|it| is_code(&it.file_name().to_string_lossy()));
        code.find_map(|it| Self::in_code(&with_line_feeds(&files::read_text(&it.path()).ok()?)))
            .unwrap_or(Self::Local)
    }

    fn in_code(text: &str) -> Option<Self> {
        if !text.contains("backend") && !text.contains("cloud") {
            return None;
        }
        let Ok(body) = hcl_edit::parser::parse_body(text) else {
            // JSON, or code that only Terraform's own parser takes.
            let signs = ["backend \"", "\"backend\"", "cloud {", "\"cloud\""];
            let has_sign = text.contains("terraform") && signs.iter().any(|it| text.contains(it));
            return has_sign.then_some(Self::Other);
        };
        let mut blocks = body.get_blocks("terraform").flat_map(|block| block.body.blocks());
        blocks.find(|it| ["backend", "cloud"].contains(&it.ident.as_str())).map(Self::in_block)
    }

    fn in_block(block: &Block) -> Self {
        let text = |name| block.body.get_attribute(name)?.value.as_str();
        match (block.labels.first().map(|it| it.as_str()), text("bucket").zip(text("prefix"))) {
            (Some("local"), _) if block.body.is_empty() => Self::Local,
            (Some("gcs"), Some((bucket, prefix))) => {
                Self::Bucket(tf2kcc_core::state::remote::bucket_url(bucket, prefix, "default"))
            }
            _ => Self::Other,
        }
    }
}

/// What is in a folder and below it, in order.
#[derive(Default)]
pub struct Tree {
    pub state_files: Vec<PathBuf>,
    /// The root modules whose state is in a backend.
    pub roots: Vec<(PathBuf, StateBackend)>,
    /// The other directories with code: modules, and roots with a local state or none.
    pub other_code: Vec<PathBuf>,
}

impl Tree {
    pub fn search(top: &Path) -> Result<Self> {
        let mut tree = Self::default();
        for entry in WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_searched) {
            let path = entry.map_err(|error| unreadable(top, &error))?.into_path();
            if !path.is_dir() {
                tree.state_files.extend(is_state_file(&path).then_some(path));
            } else if has_code(&path) {
                match StateBackend::of(&path) {
                    StateBackend::Local => tree.other_code.push(path),
                    backend => tree.roots.push((path, backend)),
                }
            }
        }
        // What lies beside a backend's code is a copy, or is left from before the backend.
        let roots: std::collections::HashSet<&Path> = tree.roots.iter().map(|it| &*it.0).collect();
        tree.state_files.retain(|file| {
            let home = file.ancestors().find(|it| it.ends_with(WORKSPACES)).unwrap_or(file);
            home.parent().is_none_or(|home| !roots.contains(home))
        });
        Ok(tree)
    }

    /// Each as `--state` takes it.
    pub fn states(self) -> Vec<PathBuf> {
        let mut all = self.state_files;
        all.extend(self.roots.into_iter().map(|(root, _)| root));
        all.sort();
        all
    }
}

/// The root module in which Terraform itself keeps this file.
pub fn home_of(file: &Path) -> Option<&Path> {
    let home = file.parent().filter(|_| file.ends_with(LOCAL_STATE))?;
    let workspaces = home.parent().filter(|parent| parent.ends_with(WORKSPACES));
    Some(workspaces.and_then(Path::parent).unwrap_or(home))
}

/// The flag with which Terraform must be run on this file, if nothing else would lead it there.
pub fn state_flag(directory: &Path, file: &Path) -> Option<String> {
    let is_picked = file.extension().is_some_and(|it| it == "tfstate")
        && home_of(file).is_none_or(|home| !has_code(&Path::new(".").join(home)))
        && !directory.join(LOCAL_STATE).exists()
        && StateBackend::of(directory) == StateBackend::Local;
    let path = std::path::absolute(file).ok().filter(|_| is_picked)?;
    Some(format!("-state={}", path.display()))
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    // The state of a root module's copy is found through the original.
    let is_copy = || entry.file_type().is_dir() && entry.path().join(MARKER_FILE).exists();
    entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || is_copy())
}

/// Terraform leaves an empty file when a state moves to a backend. A plan's JSON is no state here:
/// it would repeat one.
pub fn is_state_file(path: &Path) -> bool {
    match path.extension().and_then(|it| it.to_str()) {
        Some("tfstate") => path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0),
        Some("json") if !is_code(&path.to_string_lossy()) => {
            let mut start = Vec::new();
            let read =
                std::fs::File::open(path).and_then(|it| it.take(4096).read_to_end(&mut start));
            // Without its zero bytes, UTF-16 reads as ASCII.
            start.retain(|byte| *byte != 0);
            let has = |key: &str| String::from_utf8_lossy(&start).contains(&format!("\"{key}\""));
            let is_shown = has("format_version") && has("values") && !has("planned_values");
            read.is_ok() && (has("lineage") || (is_shown && has("terraform_version")))
        }
        _ => false,
    }
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// The states that a pattern matches, spelt as from `base`. `*` and `?` stay within one step of
/// the path, and `**` stands for any number of folders.
pub fn matching(base: &Path, pattern: &str) -> Result<Vec<String>> {
    let base = Path::new(".").join(base);
    let steps: Vec<&str> = pattern.trim_end_matches('/').split('/').collect();
    let fixed = steps.iter().take_while(|step| !is_pattern(step)).count();
    let start: String = steps[..fixed].iter().map(|step| format!("{step}/")).collect();
    let (top, steps) = (base.join(&start), &steps[fixed..]);
    let depth = if steps.contains(&"**") { usize::MAX } else { steps.len() };
    let glob = glob(&steps.join("/"))?;
    let walk = WalkDir::new(&top).follow_links(true).max_depth(depth).sort_by_file_name();
    let (mut found, mut last_tree) = (Vec::new(), None::<PathBuf>);
    for entry in walk.into_iter().filter_entry(is_searched).flatten().filter(|it| it.depth() > 0) {
        let path = entry.path();
        if !glob.is_match(spelt_from(&top, path))
            || last_tree.as_ref().is_some_and(|it| path.starts_with(it))
        {
            continue;
        }
        let states = match () {
            () if !path.is_dir() => Vec::from_iter(is_state_file(path).then(|| path.to_owned())),
            () if is_terragrunt(path)? => vec![path.to_owned()],
            () => Tree::search(path)?.states(),
        };
        last_tree = Some(path.to_owned());
        found.extend(states.iter().map(|it| format!("{start}{}", spelt_from(&top, it))));
    }
    Ok(found)
}

/// With forward slashes, and without following links.
pub fn spelt_from(top: &Path, path: &Path) -> String {
    let steps = path.strip_prefix(top).unwrap_or(path).iter().map(|it| it.to_string_lossy());
    Vec::from_iter(steps).join("/")
}

/// Brackets and braces are text here.
fn glob(pattern: &str) -> Result<GlobMatcher> {
    let escaped = globset::escape(pattern).replace("[*]", "*").replace("[?]", "?");
    Ok(GlobBuilder::new(&escaped)
        .literal_separator(true)
        .backslash_escape(false)
        .build()?
        .compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backend_is_told_from_the_code() {
        let of = |inner: &str| StateBackend::in_code(&format!("terraform {{\n{inner}\n}}\n"));
        let url = "gs://b/net/prod/default.tfstate".to_owned();
        let bucket = "backend \"gcs\" {\nbucket = \"b\"\nprefix = \"net/prod/\"\n}";
        assert_eq!(of(bucket), Some(StateBackend::Bucket(url)));
        assert_eq!(of("backend \"gcs\" {}"), Some(StateBackend::Other));
        assert_eq!(of("cloud {}"), Some(StateBackend::Other));
        assert_eq!(of("backend \"local\" {}"), Some(StateBackend::Local));
        assert_eq!(of("# backend \"gcs\" {}"), None);
    }

    #[test]
    fn a_star_stays_within_one_step() {
        let fits = |pattern, path| glob(pattern).unwrap().is_match(path);
        assert!(fits("*/*.tfstate", "dev/a.tfstate"));
        assert!(!fits("*.tfstate", "dev/a.tfstate"));
        assert!(fits("**/*.tfstate", "a.tfstate"));
        assert!(fits("**/*.tfstate", "eu/dev/a.tfstate"));
        assert!(fits("*[a]{b}.tfstate", "x[a]{b}.tfstate"));
    }
}
