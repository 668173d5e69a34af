//! `status`: the ledger, as the states show it now.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::engine::{self, Observation};
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::plan::status::{self, EstateStatus};

use crate::Project;

pub struct Standing {
    ledger: Ledger,
    /// By name: why a state says nothing.
    unread: BTreeMap<String, String>,
}

impl Standing {
    pub fn by_state(&self) -> EstateStatus<'_> {
        status::of(&self.ledger).with_unread(&self.unread)
    }
}

pub fn status(project: &Project, reads_states: bool) -> Result<Standing> {
    let (ledger, root, given) =
        (project.ledger()?, project.root()?, &project.options.sources.states);
    let (handed_over, awaited) = status::states_to_read(&ledger);
    if !reads_states || handed_over.is_empty() {
        return Ok(Standing { ledger, unread: BTreeMap::new() });
    }
    let (catalog, mut sources, mut failures) = (Catalog::load(None), Vec::new(), BTreeMap::new());
    let location_of = |name: &String| ledger.sources.get(name)?.location.clone();
    if !given.is_empty() {
        sources = project.states(given.clone(), &catalog)?;
    } else {
        // A state that is slow to pull is left alone once it has forgotten everything.
        let files = handed_over.iter().filter_map(location_of).filter(|it| root.join(it).is_file());
        for location in BTreeSet::from_iter(files.chain(awaited.iter().filter_map(location_of))) {
            match project.states_at(&location, &catalog) {
                Ok(states) => sources.extend(states),
                Err(error) => _ = failures.insert(location, format!("{error:#}")),
            }
        }
    }
    let settings = Settings {
        secret_marks: project.config.secret_marks(),
        ..Settings::new(catalog.kcc_version())
    };
    let Observation { ledger, read } = engine::observe(sources, ledger, &catalog, &settings);
    let why_unread = |name: &String| {
        let location = ledger.sources.get(name).and_then(|source| source.location.as_ref());
        Some(match (read.get(name), location) {
            (Some(mismatch), _) => format!("it {}", mismatch.as_ref()?),
            (None, _) if !given.is_empty() => "--state does not name it".to_owned(),
            (None, None) => "it came from standard input; give it with --state".to_owned(),
            (None, Some(location)) => failures
                .get(location)
                .cloned()
                .unwrap_or_else(|| "another state is in its place".to_owned()),
        })
    };
    let unread = awaited.iter().filter_map(|it| Some((it.clone(), why_unread(it)?))).collect();
    Ok(Standing { ledger, unread })
}
