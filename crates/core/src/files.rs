//! Reading users' files as text, and writing files so that they appear whole or not at all.

use std::alloc::System;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::hint::hinted;

/// The largest input. A state of 100,000 resources is about a quarter of it.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;
const BUFFER_BYTES: usize = 1 << 16;

/// In the system's memory, since mimalloc would keep a freed state's room for most of a run.
pub type Bytes = allocator_api2::vec::Vec<u8, System>;

/// Reads a file of at most [`MAX_INPUT_BYTES`]; `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<Bytes> {
    let read = || {
        let mut bytes = Bytes::new_in(System);
        let input: Box<dyn Read> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            check_size(size)?;
            bytes.reserve_exact(size as usize);
            Box::new(file)
        };
        let limited = input.take(MAX_INPUT_BYTES + 1);
        check_size(std::io::copy(
            &mut BufReader::with_capacity(BUFFER_BYTES, limited),
            &mut bytes,
        )?)?;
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

/// Like [`write`], for what comes in many pieces.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<()> {
    replace(path, Care::Durable, |file| fill(file))
}

/// Does not wait for the disk, so it is for what the next run would write again.
pub fn write_unsynced(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, Care::Unsynced, |file| file.write_all(contents.as_ref()))
}

/// Like [`write_unsynced`], for JSON that may be too large to hold as text.
pub fn write_json_unsynced(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    replace(path, Care::Unsynced, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        file.write_all(b"\n")
    })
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

fn replace(
    path: &Path,
    care: Care,
    fill: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>,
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
        let file = builder.tempfile_in(folder)?;
        let _ = file.as_file().try_lock();
        let mut buffer = BufWriter::with_capacity(BUFFER_BYTES, file.as_file());
        fill(&mut buffer)?;
        buffer.into_inner()?;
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
