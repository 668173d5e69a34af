//! Manifests as a Git revision has them.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use tf2kcc_core::diff::Tree;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::{files, git};

use crate::trees;

/// The variables in which GitHub Actions, GitLab and Cloud Build name a pull request's base branch.
const BASE_VARIABLES: [&str; 3] =
    ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "_BASE_BRANCH"];
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

fn here(arguments: &[&str]) -> Option<String> {
    git::text(Path::new("."), arguments).map(|text| text.trim().to_owned())
}

pub fn is_known(revision: &str) -> bool {
    here(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")])
        .is_some()
}

/// Where the checked-out branch has left the one that it is to be merged into.
pub fn merge_base() -> Result<String> {
    let named =
        BASE_VARIABLES.iter().find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()));
    let bases =
        named.map_or(USUAL_BASES.map(str::to_owned).into(), |it| vec![format!("origin/{it}"), it]);
    bases
        .iter()
        .find_map(|base| here(&["merge-base", "--end-of-options", "HEAD", base]))
        .ok_or_else(|| {
            hinted(
                format!(
                    "Git finds no commit that this checkout shares with {}",
                    bases.join(" or ")
                ),
                "name both sides, as in `tf2kcc diff OLD NEW`. In CI, fetch the whole history",
            )
        })
}

/// A path that the revision lacks is empty.
pub fn tree(revision: &str, path: &Path) -> Result<Tree> {
    let run = |arguments: &[&str], input: &str| {
        git::run_with_input(Path::new("."), arguments, input.as_bytes())
            .map_err(|said| anyhow!("cannot read {revision}: {said}"))
    };
    let own = files::relative_to(path, Path::new("."));
    let own = if own.is_empty() { ".".into() } else { own };
    let listing = run(&["ls-tree", "-r", "-z", "--end-of-options", revision, &own], "")?;
    let listing = String::from_utf8_lossy(&listing);
    let entries =
        Vec::from_iter(listing.split_terminator('\0').filter_map(|entry| entry.split_once('\t')));
    let is_one_file = matches!(entries[..], [(_, only)] if only == own);
    let root = if is_one_file { path.parent().unwrap_or(path) } else { path };
    let above = if is_one_file {
        own.rfind('/').map_or(0, |at| at + 1)
    } else if own == "." {
        0
    } else {
        own.len() + 1
    };
    let object = |(facts, file): &(&str, &str)| {
        let name = match Vec::from_iter(facts.split(' '))[..] {
            ["120000", ..] => format!("{revision}:./{file}"),
            [_, "blob", id] => id.to_owned(),
            _ => return None,
        };
        Some((file.get(above..)?.to_owned(), name + "\n"))
    };
    let objects = Vec::from_iter(entries.iter().filter_map(object));
    let objects = if is_one_file { objects } else { trees::counted(objects) };
    let answers = run(
        &["cat-file", "--batch", "--follow-symlinks"],
        &String::from_iter(objects.iter().map(|it| &*it.1)),
    )?;
    let (mut rest, mut contents) = (&answers[..], Vec::new());
    for (file, _) in objects {
        let (is_blob, bytes) =
            next_answer(&mut rest).with_context(|| format!("cannot read {file} in {revision}"))?;
        contents.extend(is_blob.then(|| (file, bytes.to_vec())));
    }
    trees::assemble(format!("the revision {revision}"), root, contents, is_one_file)
}

/// Each is a line that ends in its size, then so many bytes and a line break.
fn next_answer<'a>(rest: &mut &'a [u8]) -> Option<(bool, &'a [u8])> {
    let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
    let header = std::str::from_utf8(header).ok()?;
    let size: usize = header.rsplit(' ').next()?.parse().ok()?;
    *rest = after.get(size + 2..)?;
    Some((header.contains(" blob "), &after[1..=size]))
}
