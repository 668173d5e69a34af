//! Copy on write: a module that others may run is copied for one caller, and the copy is edited.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};
use tf2kcc_core::state::address::{Address, Quoted};
use walkdir::{DirEntry, WalkDir};

use crate::config::syntax::{CodeFile, Item, Kind};
use crate::config::unit::{self, UNIT_FILE};
use crate::config::{COPIES, Call, Config, relative, resolve};
use crate::directories::{has_code, is_code};
use crate::draft::CodeDraft;
use crate::edit::{Edit, EditRole};
use crate::layout;
use crate::planner::literal::Literal;
use crate::undo::EditedFile;

pub const ORIGIN_FILE: &str = "TF2KCC_ORIGIN.md";
const LICENCES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];
const UNUSED_FOLDERS: [&str; 4] = ["docs", "examples", "test", "tests"];

#[derive(Clone, Serialize, Deserialize)]
pub struct ModuleCopy {
    /// Empty for a Terragrunt unit's own module.
    pub call: Address,
    /// The `source` that the call had, and its version.
    pub origin: String,
    /// Why the original must not be edited.
    #[serde(skip)]
    pub reason: String,
    /// All that would let the call go whole.
    #[serde(skip)]
    pub remedies: Vec<String>,
    /// From TFDIR, like the paths below.
    pub directory: PathBuf,
    /// The edits that point the call at the copy.
    pub callers: Vec<EditedFile>,
    /// Of each file, as it was before any block was taken out.
    digests: BTreeMap<PathBuf, String>,
}

impl ModuleCopy {
    pub fn draft(
        draft: &mut CodeDraft,
        config: &Config,
        call: &Call,
        reason: String,
    ) -> Result<Self> {
        let base = config.directory();
        let directory = free_directory(draft, config, call);
        let (mut files, below) = match call.is_remote || call.address.0.is_empty() {
            true => copy_package(draft, base, call, &directory),
            false => (copy_code(draft, config, call, &directory)?, PathBuf::new()),
        };
        for licence in licences(&call.module.directory, base) {
            let path = directory.join(licence.file_name().unwrap_or_default());
            if files.insert(path.clone()) {
                draft.copy(&licence, &path);
            }
        }
        let origin = origin(call);
        let caller = if call.address.0.is_empty() {
            "this Terragrunt unit".into()
        } else {
            format!("`{}`", call.address)
        };
        let note = format!(
            "Copied by tf2kcc from `{origin}` for {caller}, and changed: what Config Connector manages now was taken out.\n"
        );
        draft.set(&directory.join(ORIGIN_FILE), Some(note))?;
        files.insert(directory.join(ORIGIN_FILE));
        let callers = match config.parent_of(&call.address) {
            Some(caller) => repoint_call(draft, base, caller, call, &directory.join(below))?,
            None => vec![repoint_unit(draft, base, &directory, &below)?],
        };
        for file in &callers {
            draft.set(&resolve(base, &file.path), Some(file.after()?))?;
        }
        let digest =
            |path: &PathBuf| (relative(path, base), draft.digest(path).unwrap_or_default());
        let digests = files.iter().map(digest).collect();
        let directory = relative(&directory, base);
        Ok(Self {
            call: call.address.clone(),
            origin,
            reason,
            remedies: Vec::new(),
            directory,
            callers,
            digests,
        })
    }

    /// Whether the call still leads to it.
    pub fn is_in_place(&self, draft: &CodeDraft, base: &Path) -> bool {
        let name = self.directory.file_name().unwrap_or_default().to_string_lossy();
        let text = |file: &EditedFile| draft.read(&resolve(base, &file.path)).ok().flatten();
        let names_it = |file: &EditedFile| {
            text(file).is_some_and(|it| it.contains(&*name) && !file.is_put_back(&it))
        };
        self.callers.iter().any(names_it)
            && draft.digest(&resolve(base, &self.directory).join(ORIGIN_FILE)).is_some()
    }

    /// Points the call back at its source. The copy goes too, unless it has been edited by hand.
    pub fn undo(
        &self,
        draft: &mut CodeDraft,
        base: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        self.callers
            .iter()
            .try_for_each(|file| file.draft_undo(draft, base, warnings).map(drop))?;
        let files = || self.digests.iter().map(|(path, digest)| (resolve(base, path), digest));
        if files().any(|(path, digest)| draft.digest(&path).is_some_and(|now| now != *digest)) {
            warnings.push(format!(
                "{} has been edited since the release. It stays, but nothing calls it any more",
                self.directory.display()
            ));
        } else {
            files().for_each(|(path, _)| draft.discard(&path));
        }
        Ok(())
    }
}

/// Terragrunt runs a unit's module in a cache, so copies of its modules go inside its own copy.
fn free_directory(draft: &CodeDraft, config: &Config, call: &Call) -> PathBuf {
    let labels: Vec<_> = call.address.0.iter().map(|it| it.name.label.as_str()).collect();
    let (parent, stem) = match labels.is_empty() {
        true => (config.directory().to_owned(), format!("{COPIES}_unit")),
        false => (config.root.module.directory.join(COPIES), labels.join(".")),
    };
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut names = [stem.clone()].into_iter().chain(numbered).map(|name| parent.join(name));
    names.find(|path| !path.exists() && !draft.has_files_in(path)).unwrap_or_default()
}

/// Copies a module with the modules that it calls by a path, and with their templates and scripts.
/// Gives the files, and where the module itself is in the copy.
fn copy_package(
    draft: &mut CodeDraft,
    base: &Path,
    call: &Call,
    to: &Path,
) -> (BTreeSet<PathBuf>, PathBuf) {
    let calls = call.with_path_callees();
    let package = package_of(&call.module.directory);
    let texts = calls.iter().flat_map(|call| &call.module.files).map(|file| &file.text);
    let reads_outside = texts.into_iter().any(|text| text.contains("path.module}/.."));
    let mut modules: BTreeSet<_> = calls.iter().map(|call| &*call.module.directory).collect();
    modules.extend(package.filter(|_| reads_outside));
    let mut ancestors = call.module.directory.ancestors();
    let top =
        ancestors.find(|top| modules.iter().all(|it| it.starts_with(top))).unwrap_or(Path::new(""));
    // A unit's module runs in its own directory, so it can read files without `path.module`.
    let mentions =
        |call: &&Call, word: &str| call.module.files.iter().any(|it| it.text.contains(word));
    let only_code = calls
        .iter()
        .filter(|it| !(call.address.0.is_empty() || reads_outside || mentions(it, "path.module")));
    let only_code: BTreeSet<_> = only_code.map(|it| &*it.module.directory).collect();
    let is_needed = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_unread = match entry.path().parent().is_some_and(|it| only_code.contains(it)) {
            true => !is_code(&name),
            false => {
                entry.depth() == 1
                    && name.ends_with(".md")
                    && !calls.iter().any(|it| mentions(it, &name))
            }
        };
        let is_other_code = entry.file_type().is_dir()
            && (UNUSED_FOLDERS.contains(&&*name) || has_code(entry.path()));
        // Terragrunt has put the unit's own files beside the module's.
        let is_from_unit = call.address.0.is_empty()
            && entry.path().parent() == Some(&call.module.directory)
            && (base.join(&*name).is_file() || unit::is_generated(entry.path()));
        let is_private = name.starts_with('.') || name.contains(".tfstate") || name == UNIT_FILE;
        entry.depth() == 0 || !(is_private || is_from_unit || is_other_code || is_unread)
    };
    let mut files = BTreeSet::new();
    for entry in
        modules.iter().flat_map(|it| WalkDir::new(it).into_iter().filter_entry(is_needed)).flatten()
    {
        // A link in someone else's module must not bring one of the user's files into Git.
        let is_inside =
            |target: PathBuf| !call.is_remote || target.starts_with(package.unwrap_or(top));
        if entry.path().is_file() && entry.path().canonicalize().is_ok_and(is_inside) {
            let path = to.join(relative(entry.path(), top));
            draft.copy(entry.path(), &path);
            files.insert(path);
        }
    }
    (files, relative(&call.module.directory, top))
}

/// A local module stays where it is, so the copy needs only its code, and leads back for the rest.
fn copy_code(
    draft: &mut CodeDraft,
    config: &Config,
    call: &Call,
    to: &Path,
) -> Result<BTreeSet<PathBuf>> {
    let old_path = slashed(&relative(&call.module.directory, &config.root.module.directory));
    let mut files = BTreeSet::new();
    for file in &call.module.files {
        let mut edits = Vec::new();
        for item in &file.items {
            let references = item.arguments.iter().flat_map(|argument| &argument.references);
            for path in
                references.filter(|it| it.name().is_some_and(|it| it.to_string() == "path.module"))
            {
                let edit = Literal { steps: 1, code: Quoted(&old_path).to_string() }.edit(path);
                edits.push(Edit { text: file.embed(&edit.text), ..edit });
            }
            if let Kind::Named(name) = &item.kind
                && let Some(child) = call.children.get(name).filter(|child| !child.is_remote)
            {
                edits.extend(set_source(item, &source_path(&child.module.directory, to)));
            }
        }
        let path = to.join(file.path.file_name().unwrap_or_default());
        draft.copy(&file.path, &path);
        draft.set(&path, Some(EditedFile::new(file, path.clone(), edits).after()?))?;
        files.insert(path);
    }
    Ok(files)
}

fn repoint_call(
    draft: &CodeDraft,
    base: &Path,
    caller: &Call,
    call: &Call,
    copy: &Path,
) -> Result<Vec<EditedFile>> {
    let Some(kind) = call.address.0.last().map(|last| Kind::Named(last.name.clone())) else {
        return Ok(Vec::new());
    };
    let paths: BTreeSet<_> = caller.module.find(&kind).iter().map(|(file, _)| &file.path).collect();
    let mut files = Vec::new();
    for path in paths {
        // Another call in the file may just have been edited.
        let file = CodeFile::parse(path.clone(), draft.read(path)?.unwrap_or_default())?;
        let mut edits = Vec::new();
        for item in file.items.iter().filter(|item| item.kind == kind) {
            edits.extend(set_source(item, &source_path(copy, &caller.module.directory)));
            if let Some(version) = item.argument("version") {
                edits.extend(layout::delete_argument(&file, version, EditRole::Essential)?);
            }
        }
        files.extend(
            (!edits.is_empty()).then(|| EditedFile::new(&file, relative(path, base), edits)),
        );
    }
    Ok(files)
}

/// A unit's own `source` wins over that of a file which it includes.
fn repoint_unit(draft: &CodeDraft, base: &Path, copy: &Path, below: &Path) -> Result<EditedFile> {
    let path = base.join(UNIT_FILE);
    let file = CodeFile::parse(path.clone(), draft.read(&path)?.unwrap_or_default())?;
    let below = Some(slashed(below)).filter(|it| !it.is_empty()).unwrap_or(".".into());
    let source = format!("{}//{below}", source_path(copy, base));
    let code = Quoted(&source).to_string();
    let edits = match file.items.iter().find(|item| item.kind == Kind::Terraform) {
        Some(item) => match set_source(item, &source) {
            Some(edit) => vec![edit],
            None => layout::add_argument(&file, item, "source", &code),
        },
        None => {
            let (end, text) = (file.text.len(), format!("\nterraform {{\n  source = {code}\n}}\n"));
            vec![Edit { span: end..end, text, role: EditRole::Essential }]
        }
    };
    Ok(EditedFile::new(&file, UNIT_FILE.into(), edits))
}

fn set_source(item: &Item, source: &str) -> Option<Edit> {
    let span = item.argument("source")?.value.clone();
    Some(Edit { span, text: Quoted(source).to_string(), role: EditRole::Essential })
}

fn source_path(module: &Path, from: &Path) -> String {
    let path = slashed(&relative(module, from));
    if path.starts_with("..") { path + "/" } else { format!("./{path}") }
}

fn slashed(path: &Path) -> String {
    let parts = path.components().map(|part| part.as_os_str().to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

/// The top of what was downloaded, or of the work tree.
fn package_of(module: &Path) -> Option<&Path> {
    module.ancestors().find(|folder| {
        let above = |levels: usize| folder.ancestors().nth(levels).unwrap_or(folder);
        folder.join(".git").exists()
            || above(1).join("modules.json").exists()
            || above(2).ends_with(".terragrunt-cache")
    })
}

/// The nearest come first. One that covers TFDIR covers the copy too.
fn licences(module: &Path, base: &Path) -> Vec<PathBuf> {
    let top = package_of(module).unwrap_or(module);
    let folders = module.ancestors().take_while(|it| it.starts_with(top) && !base.starts_with(it));
    let entries =
        folders.flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
    let is_licence = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_uppercase();
        LICENCES.iter().any(|start| name.starts_with(start))
            && entry.file_type().is_ok_and(|it| it.is_file())
    };
    entries.filter(is_licence).map(|entry| entry.path()).collect()
}

/// A source can hold a password, a token or a key, so of its query only the revision is kept.
fn origin(call: &Call) -> String {
    static USER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/]*@").expect("a valid pattern"));
    let (address, query) = call.source.split_once('?').unwrap_or((&call.source, ""));
    let revision = query.split('&').find(|it| it.starts_with("ref=") || it.starts_with("version="));
    let revision =
        revision.map(|it| format!("?{it}")).or(call.version.as_ref().map(|it| format!(" {it}")));
    format!("{}{}", USER.replace(address, "://"), revision.unwrap_or_default())
}
