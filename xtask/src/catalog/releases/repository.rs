//! Reads the files of revisions from a Git repository, without checking them out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use semver::Version;

pub struct Repository<'a>(pub &'a Path);

/// The blob of each file, by its path.
pub type FileTree = BTreeMap<String, String>;

impl Repository<'_> {
    /// In order, without pre-releases.
    pub fn releases(&self) -> Result<Vec<Version>> {
        let tags = String::from_utf8(self.git(&["tag", "--list", "v*"], Stdio::null())?)?;
        let versions = tags.lines().filter_map(|tag| Version::parse(&tag[1..]).ok());
        Ok(Vec::from_iter(BTreeSet::from_iter(versions.filter(|version| version.pre.is_empty()))))
    }

    /// The commit that gave the release its number. Its tag may be some merges later.
    pub fn release_commit(&self, release: &Version) -> Result<String> {
        let arguments =
            ["log", "-1", "--format=%H", &format!("v{release}"), "--", "version/VERSION"];
        Ok(String::from_utf8(self.git(&arguments, Stdio::null())?)?.trim().to_owned())
    }

    pub fn files(&self, revision: &str, below: &[&str]) -> Result<FileTree> {
        let arguments = [&["ls-tree", "-r", "--full-tree", revision], below].concat();
        let listing = String::from_utf8(self.git(&arguments, Stdio::null())?)?;
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            Some((path.to_owned(), about.rsplit(' ').next()?.to_owned()))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// Parses each distinct blob of the wanted files once, and gives the results by blob.
    pub fn parse<T: Send>(
        &self,
        trees: &[FileTree],
        is_wanted: impl Fn(&str) -> bool,
        parse: impl Fn(&str) -> Result<T> + Sync,
    ) -> Result<HashMap<String, T>> {
        let wanted = trees.iter().flatten().filter(|(path, _)| is_wanted(path));
        let paths = BTreeMap::from_iter(wanted.map(|(path, blob)| (blob, path)));
        let mut list = tempfile::tempfile()?;
        paths.keys().try_for_each(|blob| writeln!(list, "{blob}"))?;
        list.rewind()?;
        let output = self.git(&["cat-file", "--batch=%(objectsize)"], list.into())?;
        let (mut rest, mut texts) = (&output[..], Vec::new());
        for (blob, path) in paths {
            let mut header = String::new();
            rest.read_line(&mut header)?;
            let size: usize =
                header.trim().parse().with_context(|| format!("{path} is missing"))?;
            texts.push((blob, path, std::str::from_utf8(&rest[..size])?));
            rest = &rest[size + 1..];
        }
        let parsed = texts.into_par_iter().map(|(blob, path, text)| {
            Ok((
                blob.clone(),
                parse(text).with_context(|| format!("cannot parse {path} ({blob})"))?,
            ))
        });
        parsed.collect()
    }

    fn git(&self, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        let output = command.arg("-C").arg(self.0).args(arguments).stdin(input).output();
        let output = output.context("cannot run git")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git fails in {}: {complaint}", self.0.display());
        Ok(output.stdout)
    }
}
