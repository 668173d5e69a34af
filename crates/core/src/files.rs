//! Reading users' files as text, and writing files atomically.

use std::io::{Read, Write};
use std::path::Path;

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
            let file = std::fs::File::open(path)?;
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

/// Writes a file that anyone may read. It appears whole or not at all.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, 0o666, |file| file.write_all(contents.as_ref()))
}

/// Like [`write`], for a file that only its owner may read.
pub fn write_private(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, 0o600, |file| file.write_all(contents.as_ref()))
}

/// Like [`write`], for JSON that may be too large to hold as text.
pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_with_mode(path, 0o666, |file| {
        let mut buffer = std::io::BufWriter::with_capacity(1 << 16, file);
        serde_json::to_writer_pretty(&mut buffer, value)?;
        buffer.write_all(b"\n")?;
        buffer.flush()
    })
}

/// Starts the name of a file that is still being written.
pub const UNFINISHED_PREFIX: &str = ".tf2kcc-unfinished-";

fn write_with_mode(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&mut std::fs::File) -> std::io::Result<()>,
) -> Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED_PREFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let write = || {
        let in_new_folder =
            |_| std::fs::create_dir_all(folder).and_then(|()| builder.tempfile_in(folder));
        let mut file = builder.tempfile_in(folder).or_else(in_new_folder)?;
        fill(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| {
        hinted(
            format!("cannot write {}: {error}", path.display()),
            "check the folder's permissions and free space, then run the command again",
        )
    })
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
