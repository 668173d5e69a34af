//! The `oneof`s of Google's protocol buffers, which discovery documents leave out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use upstream::protos::{self, Protos};

use super::Memo;

/// The name of a message, without those around it, and the members of one of its `oneof`s.
pub type Oneofs = BTreeSet<(String, Vec<String>)>;

pub struct ProtoFolders {
    folders: BTreeMap<String, BTreeSet<PathBuf>>,
    oneofs: Memo<Oneofs>,
}

impl ProtoFolders {
    pub fn open(checkout: &Path) -> Result<Self> {
        Ok(Self { folders: protos::folders(checkout)?, oneofs: Memo::default() })
    }

    pub fn oneofs(&self, service: &str) -> Arc<Oneofs> {
        self.oneofs.get(service, || {
            let folders = self.folders.get(service).into_iter().flatten();
            let all = Protos::read(None, folders).unwrap_or_default().oneofs.into_iter();
            let own_name = |message: &str| message.rsplit('.').next().unwrap_or_default().into();
            all.map(|(message, members)| (own_name(&message), members)).collect()
        })
    }
}
