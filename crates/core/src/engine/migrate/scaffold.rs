//! The files around the objects, with which Kustomize builds `manifests/`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::homes;
use super::overlays::Overlays;
use crate::engine::Job;
use crate::model::ledger::Ledger;
use crate::output::kustomization;
use crate::output::layout;
use crate::output::namespaces::NamespacePins;

pub struct Scaffold {
    /// Texts by path.
    pub files: BTreeMap<String, String>,
    /// The paths of the overlays' patches.
    pub patches: BTreeSet<String>,
    pub remove: Vec<String>,
    pub warnings: Vec<String>,
}

impl Scaffold {
    /// `listed` has the files of `manifests/` that hold objects. The ledger gets the digests.
    /// In `wanted`, what belongs to an overlay becomes its patch.
    pub fn plan(
        wanted: &mut BTreeMap<String, String>,
        listed: &BTreeSet<String>,
        ledger: &mut Ledger,
        job: Job,
    ) -> Self {
        let mut overlays = Overlays::factor(wanted, listed, ledger, job);
        let (files, warnings) = (take(&mut overlays.base_files), take(&mut overlays.warnings));
        let (mut scaffold, earlier) = (
            Self { files, warnings, patches: overlays.patch_files(), remove: Vec::new() },
            &job.folder.scaffold,
        );
        ledger.scaffolding.units = homes::has_units(job) || !overlays.kept_bases.is_empty();
        let listed = listed.iter().map(String::as_str).collect();
        let pins = NamespacePins::of(ledger, &job.folder.files);
        for (path, entries) in kustomization::contents(&listed, ledger.scaffolding.units) {
            if earlier.get(&path).is_some_and(|file| !file.is_replaceable) {
                continue;
            }
            let mut own = overlays.listing(&path, entries);
            pins.state(&path, &mut own);
            scaffold.files.insert(path, kustomization::text(&own));
        }
        let is_needed = |path: &str| {
            scaffold.files.contains_key(path)
                || layout::base_of(path).is_some_and(|base| overlays.kept_bases.contains(base))
        };
        let unneeded = earlier.values().filter(|it| it.is_replaceable && !is_needed(&it.path));
        scaffold.remove = unneeded.map(|file| file.path.clone()).collect();
        let digests = &mut ledger.scaffolding.digests;
        digests.retain(|path, _| earlier.contains_key(path));
        scaffold.remove.iter().for_each(|path| drop(digests.remove(path)));
        crate::output::authorship::record(ledger, &scaffold.files);
        scaffold
    }
}
