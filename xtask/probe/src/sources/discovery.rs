//! Google's discovery documents: the schema of what each read returns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tf2kcc_gcp::call::ApiCall;
use upstream::discovery::{self, ApiSchema, DiscoveryDocument};

use super::Memo;

pub struct DescribedRead {
    pub document: Arc<DiscoveryDocument>,
    pub response: ApiSchema,
    /// Whether its resources are named by their whole path, as in google.aip.dev/122.
    pub has_full_names: bool,
}

pub struct DiscoveryFolder {
    files: Vec<(String, String, PathBuf)>,
    documents: Memo<DiscoveryDocument>,
}

impl DiscoveryFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { files: discovery::files_in(folder)?, documents: Memo::default() })
    }

    /// From the version that the call names or, failing that, from another.
    pub fn describe(&self, call: &ApiCall) -> Option<DescribedRead> {
        let key = call.key();
        let (service, path) = key.split_once('/')?;
        let mut versions = Vec::from_iter(self.files.iter().filter(|it| it.0 == service));
        versions.sort_by_key(|(_, it, _)| {
            (!call.url.contains(&format!("/{it}/")), it.contains("alpha"))
        });
        versions.into_iter().find_map(|(.., file)| {
            let read = || DiscoveryDocument::read(file).unwrap_or_default();
            let document = self.documents.get(&file.to_string_lossy(), read);
            let method = document.methods().into_iter().find(|method| {
                let url = || format!("https://x/{}", document.path_of(method));
                method.http_method == call.method && fits(&ApiCall::get(&url()).key(), path)
            })?;
            let (response, has_full_names) = (method.response.clone(), method.path.contains("{+"));
            Some(DescribedRead { document, response, has_full_names })
        })
    }
}

/// The pattern starts with a service, which does not count.
fn fits(pattern: &str, path: &str) -> bool {
    let wanted = pattern.split(['/', ':']).skip(1);
    wanted.clone().count() == path.split(['/', ':']).count()
        && pattern.contains(':') == path.contains(':')
        && wanted.zip(path.split(['/', ':'])).all(|(it, part)| it.starts_with('{') || it == part)
}
