//! Looks for the ledger's states that a run was not given.

use std::collections::BTreeMap;
use std::path::Path;

use tf2kcc_catalog::Catalog;
use tf2kcc_core::files;
use tf2kcc_core::model::departure::{self, Absence, Departures};
use tf2kcc_core::model::ledger::{Ledger, Owner, SourceRecord};
use tf2kcc_core::model::source::Source;
use tf2kcc_terraform::discovery::is_pattern;
use wildmatch::WildMatch;

use super::SourceOptions;
use crate::Project;
use crate::settings_file;

struct Search<'a> {
    project: &'a Project<'a>,
    wanted: &'a SourceOptions,
    sources: &'a [Source],
    root: &'a Path,
    ledger: &'a Ledger,
}

impl Project<'_> {
    /// `sources` are what `wanted` has given.
    pub(crate) fn departures(
        &self,
        (wanted, sources): (&SourceOptions, &[Source]),
        ledger: &Ledger,
        catalog: &Catalog,
    ) -> Departures {
        let search =
            |root| Search { project: self, wanted, sources, root, ledger }.departures(catalog);
        self.out.as_deref().map(search).unwrap_or_default()
    }
}

impl Search<'_> {
    fn departures(&self, catalog: &Catalog) -> Departures {
        let is_in_place = |record: &SourceRecord| self.has_location(record);
        let (is_whole, searched) = (self.is_whole(), self.searched());
        let is_at_home = self.ledger.sources.values().any(is_in_place);
        let absence = |record: &SourceRecord| {
            let path = record.location.as_ref().filter(|it| !it.contains("://"));
            // A directory and standard input give one workspace at a time.
            let has_many = path.is_none_or(|it| self.root.join(it).is_dir());
            let is_deleted = path.filter(|it| self.root.join(it).try_exists().is_ok_and(|it| !it));
            // Any other file is a copy, which people pull for one run and then delete.
            let is_kept_there =
                |path: &str| path.ends_with(".tfstate") || Path::new(path).extension().is_none();
            match is_deleted {
                Some(path)
                    if is_whole
                        || searched.iter().any(|pattern| pattern.matches(path))
                        || (is_at_home && is_kept_there(path)) =>
                {
                    Some(Absence::Deleted)
                }
                _ if is_whole && !(has_many && is_in_place(record)) => Some(Absence::Unlisted),
                _ => None,
            }
        };
        let states = self.ledger.sources.iter();
        let expected = states.filter_map(|(name, it)| Some((name.clone(), absence(it)?))).collect();
        let moved_out = self.moved_out(catalog).into_iter();
        let moved_out = moved_out.map(|it| (it.source.clone(), it.address.clone())).collect();
        Departures { expected, moved_out, ..Departures::default() }
    }

    fn has_location(&self, record: &SourceRecord) -> bool {
        self.sources.iter().any(|source| source.location == record.location)
    }

    /// Whether the sources are those of the folder's own settings file. Other settings files may
    /// each list some of its states.
    fn is_whole(&self) -> bool {
        let is_usual = self
            .project
            .options
            .settings_file
            .as_deref()
            .is_none_or(|it| it.ends_with(settings_file::FILE_NAME));
        let from_settings =
            files::relative_to(self.root, &Path::new(".").join(&self.project.config.base));
        let is_own = self.project.options.settings_file.as_deref().is_none()
            || !from_settings.starts_with("..");
        !self.wanted.names_a_source()
            && !self.project.config.states.is_empty()
            && is_usual
            && is_own
    }

    /// What the run's folders and patterns stand for, spelt as locations.
    fn searched(&self) -> Vec<WildMatch> {
        let (base, given) = match self.wanted.names_a_source() {
            true => (Path::new(""), &self.wanted.states),
            false => (&*self.project.config.base, &self.project.config.states),
        };
        let patterns = |name: &String| {
            let path = base.join(name);
            let location = files::relative_to(&path, self.root);
            let below = (is_pattern(name) || path.is_dir()).then(|| format!("{location}/*"));
            below.into_iter().chain(is_pattern(name).then_some(location))
        };
        given.iter().flat_map(patterns).map(|it| WildMatch::new(&it.replace("**/", "*"))).collect()
    }

    /// Where the run has a resource of another state, that state tells whether it has moved.
    fn moved_out(&self, catalog: &Catalog) -> Vec<&Owner> {
        let mut shared: BTreeMap<&String, Vec<&Owner>> = BTreeMap::new();
        for owner in departure::shared_with(self.ledger, self.sources) {
            shared.entry(&owner.source).or_default().push(owner);
        }
        let state_of = |name: &String| {
            let location = self.ledger.sources.get(name)?.location.as_deref();
            let location = location.filter(|it| !it.contains("://"))?;
            let states = self.project.states_at(location, catalog);
            states.ok()?.pop()
        };
        let states =
            shared.into_iter().filter_map(|(name, owners)| Some((state_of(name)?, owners)));
        states
            .flat_map(|(state, owners)| departure::lacking(self.ledger, &owners, &state))
            .collect()
    }
}
