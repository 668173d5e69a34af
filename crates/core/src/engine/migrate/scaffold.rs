//! The files around the objects, with which Kustomize builds `manifests/`.

use std::collections::{BTreeMap, BTreeSet};

use super::homes;
use crate::engine::Job;
use crate::model::ledger::Ledger;
use crate::output::kustomization::{self, NamespacePins};

#[derive(Default)]
pub struct Scaffold {
    /// Texts by path.
    pub files: BTreeMap<String, String>,
    pub remove: Vec<String>,
    pub warnings: Vec<String>,
}

impl Scaffold {
    /// `listed` has the files of `manifests/` that hold objects. The ledger gets the digests.
    pub fn plan(listed: &BTreeSet<String>, ledger: &mut Ledger, job: Job) -> Self {
        let (mut scaffold, earlier) = (Self::default(), &job.folder.scaffold);
        ledger.scaffolding.units = homes::has_units(job);
        let listed = listed.iter().map(String::as_str).collect();
        let pins = NamespacePins::of(ledger);
        for (path, entries) in kustomization::contents(&listed, ledger.scaffolding.units) {
            if let Some(file) = earlier.get(&path).filter(|file| !file.is_replaceable) {
                scaffold.warnings.extend(kustomization::unlisted(file, &entries));
                scaffold.warnings.extend(pins.unstated(file));
                continue;
            }
            let mut own = kustomization::listing(entries);
            pins.state(&path, &mut own);
            scaffold.files.insert(path, kustomization::text(&own));
        }
        let unneeded = earlier.values().filter(|it| it.is_replaceable && !scaffold.files.contains_key(&it.path));
        scaffold.remove = unneeded.map(|file| file.path.clone()).collect();
        let digests = &mut ledger.scaffolding.digests;
        digests.retain(|path, _| earlier.contains_key(path));
        scaffold.remove.iter().for_each(|path| drop(digests.remove(path)));
        scaffold.files.iter().for_each(|(path, text)| kustomization::record_digest(ledger, path, text));
        scaffold
    }
}
