//! The files of a root module's copy. Code is copied, and the rest is linked, so that both
//! directories go on reading the same variables, templates and local states.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use walkdir::WalkDir;

use super::MARKER_FILE;
use crate::config::backend::data_directory;
use crate::config::{Config, relative};
use crate::directories::is_code;

const COPIED: [&str; 2] = [".terraform.lock.hcl", ".gitignore"];
/// Version managers, and the packing of a remote run, read these.
const HIDDEN_SETTINGS: [&str; 5] =
    [".terraform-version", ".opentofu-version", ".tool-versions", ".mise.toml", ".terraformignore"];

pub struct Mirror {
    original: PathBuf,
    /// The modules inside the original that it calls, and the folders above them.
    folders: HashSet<PathBuf>,
    /// The root module's own, in which a hidden file may be named.
    code: String,
}

impl Mirror {
    pub fn of(config: &Config) -> Self {
        let original = config.directory();
        let calls = config.root.tree().into_iter().filter(|call| !call.is_remote);
        let folders = calls.flat_map(|call| call.module.directory.ancestors());
        Self {
            folders: folders.filter(|it| it.starts_with(original)).map(Path::to_owned).collect(),
            code: config.root.module.files.iter().map(|file| &*file.text).collect(),
            original: original.to_owned(),
        }
    }

    pub fn write(&self, to: &Path) -> Result<()> {
        self.write_folder(&self.original, to)?;
        let (data, own_data) = (data_directory(&self.original), data_directory(to));
        // A `TF_DATA_DIR` that leads out of the directory serves both.
        if data.is_dir() && !own_data.exists() {
            copy_data(&data, &own_data)?;
        }
        Ok(())
    }

    fn write_folder(&self, from: &Path, to: &Path) -> Result<()> {
        let entries = fs::read_dir(from)?.collect::<Result<Vec<_>, _>>()?;
        fs::create_dir(to)?;
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().display().to_string());
            let place = to.join(entry.file_name());
            let is_read = is_code(&name) && !name.starts_with('.');
            if self.folders.contains(&path) {
                self.write_folder(&path, &place)?;
            } else if path.is_file() && (is_read || COPIED.contains(&&*name)) {
                files::write(&place, files::read_bytes(&path)?)?;
            } else if self.may_be_read(&path, &name) {
                link(&relative(&path, to), &place, path.is_dir())?;
            }
        }
        Ok(())
    }

    fn may_be_read(&self, path: &Path, name: &str) -> bool {
        let is_named = || {
            name != ".git" && ['"', '/'].iter().any(|it| self.code.contains(&format!("{it}{name}")))
        };
        let is_tf2kccs = name == "tf2kcc.toml"
            || [MARKER_FILE, "tf2kcc.lock"].iter().any(|file| path.join(file).exists());
        let is_terraforms =
            data_directory(&self.original).starts_with(path) || name.ends_with(".backup");
        !is_tf2kccs
            && !is_terraforms
            && (!name.starts_with('.') || HIDDEN_SETTINGS.contains(&name) || is_named())
    }
}

/// Providers are large and never change, so they are shared where the disk allows.
fn copy_data(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let (path, below) = (entry.path(), entry.path().strip_prefix(from)?);
        let place = to.join(below);
        if entry.depth() == 0 || entry.file_type().is_dir() {
            fs::create_dir_all(&place)?;
        } else if entry.path_is_symlink() {
            link(&fs::read_link(path)?, &place, path.is_dir())?;
        } else if !below.starts_with("providers") || fs::hard_link(path, &place).is_err() {
            fs::copy(path, &place)?;
        }
    }
    Ok(())
}

fn link(target: &Path, place: &Path, is_folder: bool) -> Result<()> {
    #[cfg(unix)]
    let (made, _) = (std::os::unix::fs::symlink(target, place), is_folder);
    #[cfg(windows)]
    let made = match is_folder {
        true => std::os::windows::fs::symlink_dir(target, place),
        false => std::os::windows::fs::symlink_file(target, place),
    };
    made.map_err(|error| {
        hinted(
            format!("cannot make a link to {}: {error}", target.display()),
            "allow symbolic links (on Windows, turn Developer Mode on), or give --no-copy",
        )
    })
}

/// Whether deleting the copy loses nothing but its marker and what `init` installs.
pub fn has_nothing_of_its_own(copy: &Path, original: &Path) -> bool {
    let data = data_directory(copy);
    let mut entries = WalkDir::new(copy).into_iter().filter_entry(|it| it.path() != data);
    entries.all(|entry| {
        entry.is_ok_and(|it| {
            let twin = || original.join(relative(it.path(), copy));
            !it.file_type().is_file()
                || it.file_name() == MARKER_FILE
                || fs::read(it.path()).is_ok_and(|own| fs::read(twin()).is_ok_and(|it| it == own))
        })
    })
}
