//! Saves a download, and takes programs out of it. A program gets its name only when it is whole,
//! so whatever has a name in the cache can be trusted.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use futures::{Stream, TryStreamExt};
use hyper::body::Bytes;
use tf2kcc_core::progress::Meter;

use super::MEGABYTE;

/// Into a file in `folder` that has no name, and so goes with this process.
pub async fn save<E>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    folder: &Path,
    meter: &dyn Meter,
) -> Result<File>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let created = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    let mut file = created.with_context(|| format!("cannot write to {}", folder.display()))?;
    let (mut chunks, mut size) = (std::pin::pin!(chunks), 0);
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk)?;
        (size / MEGABYTE..(size + chunk.len()) / MEGABYTE).for_each(|_| meter.advance());
        size += chunk.len();
    }
    Ok(file)
}

/// Takes these files of one directory out of a `.tar.gz`, as far as it has them.
pub fn extract(mut archive: File, directory: &str, names: &[&str], folder: &Path) -> Result<()> {
    archive.rewind()?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let path = Path::new("/").join(entry.path()?);
        let name = names.iter().find(|name| path == Path::new(directory).join(name));
        if let Some(name) = name.filter(|_| entry.header().entry_type().is_file()) {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755));
            let mut file = builder.tempfile_in(folder)?;
            std::io::copy(&mut entry, &mut file)?;
            file.as_file().sync_all()?;
            file.persist(folder.join(name))?;
        }
    }
    Ok(())
}
