//! What the provider and the controller did before with exactly the same input.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tf2kcc_core::digest;

/// The code between a probe and those programs. A change to it outdates every entry.
const STAGE: [&str; 5] = [
    include_str!("world.rs"),
    include_str!("../../../crates/gcp/src/call.rs"),
    include_str!("../../../crates/gcp/src/write.rs"),
    include_str!("../../../crates/rehearsal/src/proxy.rs"),
    include_str!("../../../crates/rehearsal/src/recorder.rs"),
];

pub struct ResultCache {
    folder: PathBuf,
}

impl ResultCache {
    /// For the results of these programs, as `code` drives them.
    pub fn open(root: &Path, programs: &[&Path], code: &str) -> Result<Self> {
        let mut identity = STAGE.concat() + code;
        for program in programs {
            let file = program.metadata()?;
            identity += &format!("{} {:?}", file.len(), file.modified()?);
        }
        let folder = root.join(digest::hex(identity, 12));
        std::fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    fn file(&self, input: &impl Serialize) -> PathBuf {
        self.folder.join(digest::hex(serde_json::to_vec(input).unwrap_or_default(), 32))
    }

    pub fn get<T: DeserializeOwned>(&self, input: &impl Serialize) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.file(input)).ok()?).ok()
    }

    pub fn put(&self, input: &impl Serialize, result: &impl Serialize) -> Result<()> {
        Ok(std::fs::write(self.file(input), serde_json::to_vec(result)?)?)
    }
}
