//! Asks Git for the sides of a merge. Paths are relative to the output folder.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::git;
use crate::hint::hinted;

/// Of one file or of the whole merge: what each side has, if anything.
#[derive(Clone, Default)]
pub struct Sides<T> {
    pub base: Option<T>,
    pub ours: Option<T>,
    pub theirs: Option<T>,
}

impl<T> Sides<T> {
    pub fn map<U>(&self, change: impl Fn(&T) -> Option<U>) -> Sides<U> {
        let [base, ours, theirs] =
            [&self.base, &self.ours, &self.theirs].map(|side| side.as_ref().and_then(&change));
        Sides { base, ours, theirs }
    }
}

/// Without Git, or outside a repository, it knows nothing.
#[derive(Clone, Copy)]
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    fn word(self, arguments: &[&str]) -> Option<String> {
        git::text(self.0, arguments)?.split_whitespace().next().map(str::to_owned)
    }

    pub fn blob(self, name: &str) -> Option<String> {
        git::text(self.0, &["cat-file", "blob", name])
    }

    /// An empty `commit` is the index.
    pub fn file(self, commit: &str, path: &str) -> Option<String> {
        self.blob(&format!("{commit}:./{path}"))
    }

    /// By path: the blobs of each file that has a conflict.
    pub fn conflicts(self) -> BTreeMap<String, Sides<String>> {
        let listing = git::run(self.0, &["ls-files", "--unmerged", "-z"]).unwrap_or_default();
        let mut conflicts: BTreeMap<String, Sides<String>> = BTreeMap::new();
        for entry in String::from_utf8_lossy(&listing).split('\0') {
            let Some((about, path)) = entry.split_once('\t') else { continue };
            let sides = conflicts.entry(path.to_owned()).or_default();
            match Vec::from_iter(about.split(' '))[..] {
                [_, blob, "1"] => sides.base = Some(blob.to_owned()),
                [_, blob, "2"] => sides.ours = Some(blob.to_owned()),
                [_, blob, "3"] => sides.theirs = Some(blob.to_owned()),
                _ => {}
            }
        }
        conflicts
    }

    fn commit(self, name: &str) -> Option<String> {
        self.word(&["rev-parse", "--verify", "--quiet", name])
    }

    fn merge_of(self, ours: String, theirs: String) -> Sides<String> {
        let base = self.word(&["merge-base", &ours, &theirs]);
        Sides { base, ours: Some(ours), theirs: Some(theirs) }
    }

    /// The commits of the merge, rebase, cherry-pick or revert that waits for its conflicts.
    pub fn under_way(self) -> Option<Sides<String>> {
        let ours = self.commit("HEAD")?;
        if let Some(theirs) = self.commit("MERGE_HEAD") {
            return Some(self.merge_of(ours, theirs));
        }
        let parent = |commit: &str| self.commit(&format!("{commit}^"));
        if let Some(reverted) = self.commit("REVERT_HEAD") {
            return Some(Sides {
                theirs: parent(&reverted),
                base: Some(reverted),
                ours: Some(ours),
            });
        }
        // Git may leave `REBASE_HEAD` behind, but not the rebase's folder.
        let folder =
            |name| git::run(self.0, &["rev-parse", "--git-path", name]).unwrap_or_default();
        let folders = ["rebase-merge", "rebase-apply"].map(|name| String::from_utf8(folder(name)));
        let is_rebasing = folders.iter().flatten().any(|it| self.0.join(it.trim_end()).is_dir());
        let rebased = || self.commit("REBASE_HEAD").filter(|_| is_rebasing);
        let picked = self.commit("CHERRY_PICK_HEAD").or_else(rebased)?;
        Some(Sides { base: parent(&picked), ours: Some(ours), theirs: Some(picked) })
    }

    /// The commits of the latest merge after which the file had this text.
    pub fn merge_that_left(self, path: &str, text: &str) -> Option<Sides<String>> {
        let merge =
            self.word(&["rev-list", "--merges", "--full-history", "-n1", "HEAD", "--", path])?;
        self.file(&merge, path).filter(|left| left.lines().eq(text.lines()))?;
        let [ours, theirs] = [1, 2].map(|parent| self.commit(&format!("{merge}^{parent}")));
        Some(self.merge_of(ours?, theirs?))
    }

    /// The text of a deleted file.
    pub fn last_text(self, path: &str) -> Option<String> {
        self.file("", path).or_else(|| self.file("HEAD", path)).or_else(|| {
            let deletion = self.word(&["rev-list", "-n1", "HEAD", "--", path])?;
            self.file(&format!("{deletion}^"), path)
        })
    }

    /// Marks the conflicts as resolved. What is in `untracked` leaves the index.
    pub fn stage(self, changed: &[&str], untracked: &[&str]) -> Result<()> {
        const PATHS_AT_ONCE: usize = 100;
        let add = changed.chunks(PATHS_AT_ONCE).map(|paths| (&["--add", "--remove"][..], paths));
        for (flags, paths) in add.chain([(&["--force-remove"][..], untracked)]) {
            git::run(self.0, &[&["update-index"], flags, &["--"], paths].concat()).map_err(
                |cause| {
                    hinted(
                        format!("the files are joined, but Git did not stage them: {cause}"),
                        "stage them with `git add`",
                    )
                },
            )?;
        }
        Ok(())
    }
}
