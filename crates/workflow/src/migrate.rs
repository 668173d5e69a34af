//! `migrate`: from the sources to the output folder and its report.

use anyhow::{Result, anyhow};
use tf2kcc_core::engine::{self, Migration, Witnesses};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::departure::Departures;
use tf2kcc_core::model::filter::Selector;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::settings::{Iam, Layout, Naming, References, Settings};
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::output::report_file;
use tf2kcc_core::output::secret_file::SecretFile;
use tf2kcc_core::text::visible;

use crate::footing::Footing;
use crate::{Judged, Project, ReportNeeds};

pub struct MigrateRequest {
    pub is_dry_run: bool,
    /// A dry run that fails unless the folder is what the sources give, and safe to sync.
    pub is_check: bool,
    pub namespace: Option<String>,
    pub references: Option<References>,
    pub iam: Option<Iam>,
    pub naming: Option<Naming>,
    pub layout: Option<Layout>,
    pub writes_secrets: bool,
    pub trust_state: bool,
    pub dropped_states: Vec<String>,
    pub released: Vec<Selector>,
    /// Whether the handover and the release follow in this run.
    pub goes_on: bool,
}

pub struct Migrated {
    pub judged: Judged,
    pub is_written: bool,
    /// A sentence for each file that goes.
    pub removals: Vec<String>,
    /// Whether a check has found that the folder would change.
    pub is_outdated: bool,
    /// Why a check fails.
    pub objections: Vec<anyhow::Error>,
    /// For a run that goes on.
    pub footing: Option<Footing>,
}

pub fn migrate(
    project: &Project,
    request: &MigrateRequest,
    needs: &ReportNeeds,
) -> Result<Migrated> {
    let mut criteria = project.criteria_with_warning()?;
    request.apply_to(&mut criteria.settings)?;
    let out = project.out.as_deref();
    if out.is_none() && (request.is_check || request.writes_secrets || request.goes_on) {
        return Err(hinted(
            "--check, --write-secrets and --handover need an output folder",
            "name it with --out DIR, or `out` in tf2kcc.toml",
        ));
    }
    // The sources come first, so that a bad one leaves the folder as it was.
    let wanted = &project.options.sources;
    let mut sources = project.load(wanted, &criteria.catalog)?;
    let files = project.prepare_report(needs, &mut sources, &mut criteria.settings)?;
    let kept = request.goes_on.then(|| keep_for_handover(project, &sources)).transpose()?;
    let written = out.filter(|_| !request.is_dry_run && !request.is_check);
    written.map(report_file::confirm_replaceable).transpose()?;
    let lock = written.map(FolderLock::acquire).transpose()?;
    let folder = out.map(Folder::read).transpose()?.unwrap_or_default();
    let seen = project.departures((wanted, &sources), &folder.ledger, &criteria.catalog);
    criteria.settings.departures = request.add_to(seen, &folder.ledger)?;

    let foreteller = |states, vault| project.foretell(states, vault);
    let witnesses = Witnesses { foreteller: Some(&foreteller), ..Witnesses::default() };
    let Migration { report, changes, doubts, secret_values } =
        engine::migrate(sources, criteria.job(&folder), witnesses);
    let doubt = Some(visible(&doubts.join("; ")).into_owned())
        .filter(|it| !it.is_empty() && !request.trust_state);
    if let Some(doubt) = doubt.as_ref().filter(|_| written.is_some()) {
        return Err(hinted(
            doubt,
            "check the path and the workspace; --dry-run shows what would change, and --trust-state goes on",
        ));
    }
    doubts.iter().chain(&changes.warnings).for_each(|warning| project.audience.warn(warning));
    if let Some((out, lock)) = written.zip(lock.as_ref()) {
        let secrets =
            request.writes_secrets.then(|| SecretFile::prepare(out, &secret_values)).transpose()?;
        changes.apply(out, &folder, lock, &report)?;
        if let Some(file) = secrets {
            let (count, path) = (secret_values.len(), file.path.display());
            project.audience.remark(&match file.write()? {
                true => format!("Wrote {count} secret value(s) to {path}."),
                false => format!("No secret value is new, so {path} stays as it is."),
            });
        }
    }
    let mut judged = project.with_places(report, files);
    if written.is_none() {
        judged.places.unwritten = changes.write.keys().chain(&changes.remove).cloned().collect();
        judged.places.is_checked = request.is_check;
    }
    let diff = if request.is_check { changes.diff(&folder) } else { String::new() };
    let removals = changes.removals(&folder);
    // Freeing the texts and the ledger takes a while, and the report need not wait for that.
    rayon::spawn(|| drop(changes));
    Ok(Migrated {
        objections: if request.is_check { objections(&judged, &diff, doubt) } else { Vec::new() },
        is_written: written.is_some(),
        is_outdated: !diff.is_empty(),
        removals,
        footing: kept.zip(lock).map(|(sources, lock)| Footing {
            criteria,
            lock,
            sources: Some(sources),
        }),
        judged,
    })
}

/// Standard input cannot be read twice. It fails before anything is changed if no release could
/// follow the handover.
fn keep_for_handover(project: &Project, sources: &[Source]) -> Result<Vec<Source>> {
    let has_state = sources.iter().flat_map(|it| &it.resources).any(|resource| !resource.live);
    let has_code =
        project.sole_terraform_dir().is_some() || sources.iter().any(|it| it.code.is_some());
    if has_state && !has_code {
        return Err(hinted(
            "--handover also releases the resources from Terraform, which needs its directory",
            "give it with --terraform-dir, or run `tf2kcc handover` by itself",
        ));
    }
    Ok(sources.to_vec())
}

fn objections(judged: &Judged, diff: &str, doubt: Option<String>) -> Vec<anyhow::Error> {
    let unsafe_files = Vec::from_iter(engine::unsafe_to_sync(&judged.report.resources));
    let of_sync = (!unsafe_files.is_empty()).then(|| engine::sync_error(unsafe_files));
    let of_sources = match diff.trim_end() {
        "" => doubt.map(|doubt| hinted(doubt, "check the path and the workspace")),
        diff => Some(anyhow!("the manifests are no longer what the sources give:\n{diff}")),
    };
    of_sync.into_iter().chain(of_sources).collect()
}

impl MigrateRequest {
    /// Adds what the user says of the states to what was seen of them.
    fn add_to(&self, seen: Departures, ledger: &Ledger) -> Result<Departures> {
        if let Some(name) = self.dropped_states.iter().find(|it| !ledger.sources.contains_key(*it))
        {
            return Err(hinted(
                format!("tf2kcc.lock has no state named {name:?}"),
                "`tf2kcc status` lists the names",
            ));
        }
        Ok(Departures {
            dropped: self.dropped_states.iter().cloned().collect(),
            released: self.released.clone(),
            trusts_states: self.trust_state,
            ..seen
        })
    }

    fn apply_to(&self, settings: &mut Settings) -> Result<()> {
        if let Some(namespace) = &self.namespace {
            settings.namespaces = tf2kcc_core::model::settings::Namespaces {
                default: Some(namespace.clone()),
                ..Default::default()
            };
        }
        settings.references = self.references.unwrap_or(settings.references);
        settings.iam = self.iam.unwrap_or(settings.iam);
        settings.naming = self.naming.unwrap_or(settings.naming);
        settings.layout = self.layout.unwrap_or(settings.layout);
        if !settings.overlays.is_empty()
            && (settings.layout != Layout::Source || settings.units == Some(false))
        {
            return Err(hinted(
                "an overlay is the folder of one state, and this layout has none",
                "set `layout = \"source\"` in tf2kcc.toml, and leave `units` out",
            ));
        }
        if let Some(base) = settings.overlays.keys().find(|base| !names::is_namespace(base)) {
            return Err(hinted(
                format!("{base:?} is no valid name for a base"),
                "use at most 63 lower-case letters, digits and dashes",
            ));
        }
        let mut namespaces =
            settings.namespaces.default.iter().chain(settings.namespaces.projects.values());
        if let Some(namespace) = namespaces.find(|namespace| !names::is_namespace(namespace)) {
            return Err(hinted(
                format!("{namespace:?} is no valid namespace"),
                "use at most 63 lower-case letters, digits and dashes",
            ));
        }
        match settings.annotations.keys().find(|key| !names::is_key(key)) {
            Some(key) => Err(hinted(
                format!("{key:?} is no valid annotation key"),
                "use a key such as example.com/team",
            )),
            None => Ok(()),
        }
    }
}
