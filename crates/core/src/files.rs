//! Reading users' files as text, and writing files so that they appear whole or not at all.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::hint::hinted;

/// The largest input. A state of 100,000 resources is about a quarter of it.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;

/// Reads a file of at most [`MAX_INPUT_BYTES`]; `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let mut bytes = Vec::new();
        if path == Path::new("-") {
            std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            check_size(size)?;
            bytes.reserve_exact(size as usize + 1);
            file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
        }
        check_size(bytes.len() as u64)?;
        anyhow::Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_INPUT_BYTES {
        return Err(hinted("it is larger than the limit of 1 GiB", "split it into smaller files"));
    }
    Ok(())
}

/// Decodes UTF-8 or, by its byte order mark, UTF-16.
pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(hinted(
            format!("it is not {} text", encoding.name()),
            "save it as UTF-8, or as UTF-16 with a byte order mark",
        ));
    }
    Ok(text)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let text = decode(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.into_owned())
}

/// Writes a file that anyone may read. Once this returns, it survives a power cut.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, Care::Durable, |file| file.write_all(contents.as_ref()))
}

/// Like [`write`], for a file that only its owner may read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, Care::Private, |file| file.write_all(contents.as_ref()))
}

/// Like [`write`], for JSON that may be too large to hold as text.
pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    replace(path, Care::Durable, |file| fill_with_json(file, value))
}

/// Does not wait for the disk, so it is for what the next run would write again.
pub fn write_unsynced(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, Care::Unsynced, |file| file.write_all(contents.as_ref()))
}

/// Like [`write_unsynced`], for JSON.
pub fn write_json_unsynced(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    replace(path, Care::Unsynced, |file| fill_with_json(file, value))
}

/// Removes a file. Once this returns, no power cut brings it back.
pub fn remove(path: &Path) -> Result<()> {
    let removed = std::fs::remove_file(path).and_then(|()| sync_folder(folder_of(path)));
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Starts the name of a file that is still being written.
pub const UNFINISHED_PREFIX: &str = ".tf2kcc-unfinished-";

/// Removes what killed runs were writing in a folder, once for each. A living run has a lock on its file.
pub fn remove_unfinished(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut swept = SWEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if !swept.insert(folder.to_owned()) {
        return;
    }
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_unfinished = entry.file_name().to_string_lossy().starts_with(UNFINISHED_PREFIX)
            && entry.file_type().is_ok_and(|it| it.is_file());
        if is_unfinished && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    Unsynced,
    Durable,
    /// Durable too.
    Private,
}

fn fill_with_json(file: &mut File, value: &impl serde::Serialize) -> std::io::Result<()> {
    let mut buffer = std::io::BufWriter::with_capacity(1 << 16, file);
    serde_json::to_writer_pretty(&mut buffer, value)?;
    buffer.write_all(b"\n")?;
    buffer.flush()
}

fn replace(
    path: &Path,
    care: Care,
    fill: impl FnOnce(&mut File) -> std::io::Result<()>,
) -> Result<()> {
    let folder = folder_of(path);
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match care {
        Care::Private => 0o600,
        Care::Unsynced | Care::Durable => 0o666,
    }));
    let write = || {
        let new_folders =
            path.ancestors().skip(1).take_while(|it| !Path::new(".").join(it).exists());
        let changed: Vec<&Path> = [path].into_iter().chain(new_folders).map(folder_of).collect();
        if changed.len() > 1 {
            std::fs::create_dir_all(folder)?;
        }
        remove_unfinished(folder);
        let mut file = builder.tempfile_in(folder)?;
        let _ = file.as_file().try_lock();
        fill(file.as_file_mut())?;
        if care == Care::Unsynced {
            file.persist(path)?;
            return Ok(());
        }
        // The content must be on the disk before the name is, and a name is part of its folder.
        file.as_file().sync_all()?;
        file.persist(path)?;
        changed.into_iter().try_for_each(sync_folder)
    };
    write().map_err(|error| cannot_write(path, &error))
}

pub fn cannot_write(path: &Path, error: &std::io::Error) -> anyhow::Error {
    hinted(
        format!("cannot write {}: {error}", path.display()),
        "check the folder's permissions and free space, then run the command again",
    )
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn sync_folder(folder: &Path) -> std::io::Result<()> {
    use std::io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows opens no folder this way, and some network file systems sync none.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// A path as seen from a folder that need not exist yet, with forward slashes.
pub fn relative_to(path: &Path, folder: &Path) -> String {
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        path.ancestors().find_map(|existing| {
            Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
        })
    };
    let relative = resolved(path)
        .zip(resolved(folder))
        .and_then(|(path, folder)| pathdiff::diff_paths(path, folder));
    relative.as_deref().unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
