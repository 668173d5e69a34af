//! `tf2kcc migrate`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::engine::{self, Job, Migration};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::departure::Departures;
use tf2kcc_core::model::filter::Selector;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::model::report::Report;
use tf2kcc_core::model::settings::{Iam, Layout, Naming, References, Settings};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::output::report_file;
use tf2kcc_core::output::secret_file::SecretFile;
use tf2kcc_report::terminal::{Next, plain};

use super::Status;
use super::console::Console;
use super::handover::HandoverContext;
use super::judging::JudgingArgs;
use super::one_shot::OneShotArgs;
use super::reporting::ReportArgs;
use super::sources::SourceArgs;
use super::{absent_states, state_paths};

/// Convert resources to Config Connector manifests, and prove that adoption changes nothing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tf2kcc migrate --state terraform.tfstate                 a dry run
  tf2kcc migrate --state terraform.tfstate --out kcc       write the manifests
  tf2kcc migrate --state net.tfstate --state app.tfstate --include kind:Storage* --out kcc
  tf2kcc migrate --state infra/terraform.tfstate --out kcc --handover --config infra
  tf2kcc migrate --check                                   in CI, with a tf2kcc.toml")]
pub struct MigrateArgs {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    judging: JudgingArgs,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    one_shot: OneShotArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputArgs {
    /// The output folder. Without one, only the reports asked for are written
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave the output folder as it is
    #[arg(long)]
    dry_run: bool,
    /// Leave the output folder as it is, and fail if it is not what the sources give or not safe to sync
    #[arg(long)]
    check: bool,
    /// The namespace of every object
    #[arg(short, long)]
    namespace: Option<String>,
    /// How objects refer to each other [default: name]
    #[arg(long, value_enum, ignore_case = true)]
    references: Option<References>,
    /// How IAM grants are written [default: members]
    #[arg(long, value_enum, ignore_case = true)]
    iam: Option<Iam>,
    /// What new objects are named after [default: resource]
    #[arg(long, value_enum, ignore_case = true)]
    naming: Option<Naming>,
    /// How files are grouped [default: service]
    #[arg(long, value_enum, ignore_case = true)]
    layout: Option<Layout>,
    /// Write the Secrets that the manifests need to DIR/secrets/, readable only by you
    #[arg(long, conflicts_with_all = ["dry_run", "check"])]
    write_secrets: bool,
    /// Go on although a state is older than the one that the folder was made from, empty, or another
    #[arg(long)]
    trust_state: bool,
    /// This state of the ledger is gone for good: take it for an empty one (repeatable)
    #[arg(long, value_name = "NAME")]
    drop_state: Vec<String>,
    /// What matches has left its state on purpose, and stays with Config Connector (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    mark_released: Vec<Selector>,
}

pub fn run(args: &MigrateArgs, console: Console) -> Result<Status> {
    let config = args.judging.config(args.output.out.as_deref())?;
    let (catalog, mut settings) = args.judging.resolve(&config)?;
    catalog.warning_for(&settings.kcc_version).inspect(|warning| console.warning(warning));
    args.output.apply_to(&mut settings)?;
    let out = args.output.out.clone().or_else(|| config.out.as_ref().map(|out| config.path(out)));
    if out.is_none() && (args.output.check || args.output.write_secrets) {
        return Err(hinted(
            "--check and --write-secrets need an output folder",
            "name it with --out DIR, or `out` in tf2kcc.toml",
        ));
    }
    // The sources come first, so that a bad one leaves the folder as it was.
    let mut sources = args.sources.load(&config, out.as_deref(), &catalog, console)?;
    let mut reports = args.reports.prepare(&config, &mut sources, out.as_deref(), console)?;
    settings.side_by_side = reports.show_fields();
    let written = out.as_deref().filter(|_| !args.output.dry_run && !args.output.check);
    let kept_sources = args.one_shot.prepare(&sources, written)?;
    written.map(report_file::confirm_replaceable).transpose()?;
    let lock = written.map(FolderLock::acquire).transpose()?;
    let folder = out.as_deref().map(Folder::read).transpose()?.unwrap_or_default();
    if let Some(root) = out.as_deref() {
        let run = absent_states::Run {
            args: &args.sources,
            sources: &sources,
            config: &config,
            settings_path: args.judging.settings.as_deref(),
            root,
            ledger: &folder.ledger,
        };
        let seen = run.departures(&catalog, console);
        settings.departures = args.output.add_to(seen, &folder.ledger)?;
    }

    let Migration { mut report, mut changes, doubts, secret_values } =
        engine::migrate(sources, Job { catalog: &catalog, settings: &settings, folder: &folder });
    reports.locate(&mut report);
    for source in &report.sources {
        if let Some(record) = changes.ledger.sources.get_mut(&source.name) {
            record.release = source.release.clone().or(record.release.take());
        }
    }
    reports.add_plan(&mut report, &catalog, || changes.applied_to(&folder));
    if written.is_none() {
        reports.leave_unwritten(&changes, args.output.check);
    }
    if written.is_some() && !doubts.is_empty() && !args.output.trust_state {
        return Err(hinted(
            plain(&doubts.join("; ")),
            "check the path and the workspace; --dry-run shows what would change, and --trust-state goes on",
        ));
    }
    doubts.iter().chain(&changes.warnings).for_each(|warning| console.warning(plain(warning)));
    if let Some((out, lock)) = written.zip(lock.as_ref()) {
        let secrets = args.output.write_secrets.then(|| SecretFile::prepare(out, &secret_values));
        let secrets = secrets.transpose()?;
        changes.apply(out, &folder, lock, &report)?;
        if let Some(file) = secrets {
            let (count, path) = (secret_values.len(), file.path.display());
            console.message(match file.write()? {
                true => format!("Wrote {count} secret value(s) to {path}."),
                false => format!("No secret value is new, so {path} stays as it is."),
            });
        }
    }
    show_removals(&changes.removals(&folder), written.is_some(), console);
    let diff = if args.output.check { changes.diff(&folder) } else { String::new() };
    let next = match written {
        Some(out) => handover_hint(&report, out).filter(|_| kept_sources.is_none()),
        None => (!args.output.check || !diff.is_empty())
            .then(|| writing_hint(out.is_some(), &args.sources.state)),
    };
    let mut status = reports.publish(&report, next.as_ref())?;
    if let (Some(sources), Some(root), Some(lock)) = (kept_sources, written, &lock) {
        let (source_args, judging) = (&args.sources, &args.judging);
        let (config, catalog, settings) = (&config, &catalog, &settings);
        let context = HandoverContext {
            root,
            lock,
            source_args,
            judging,
            config,
            catalog,
            settings,
            terraform_dirs: Vec::new(),
            release: Default::default(),
            console,
        };
        return Ok(args.one_shot.run(context, sources)?.max(status));
    }
    let unsafe_files = Vec::from_iter(engine::unsafe_to_sync(&report.resources));
    if args.output.check && !unsafe_files.is_empty() {
        console.error(&engine::sync_error(unsafe_files));
        status = Status::Failed;
    }
    if diff.is_empty() {
        let is_doubted = args.output.check && !doubts.is_empty() && !args.output.trust_state;
        if is_doubted {
            console.error(&hinted(plain(&doubts.join("; ")), "check the path and the workspace"));
        }
        return Ok(if is_doubted { Status::Failed } else { status });
    }
    console.error(&anyhow::anyhow!(
        "the manifests are no longer what the sources give:\n{}",
        diff.trim_end()
    ));
    Ok(Status::Failed)
}

impl OutputArgs {
    /// Adds what the user says of the states to what was seen of them.
    fn add_to(&self, seen: Departures, ledger: &Ledger) -> Result<Departures> {
        if let Some(name) = self.drop_state.iter().find(|it| !ledger.sources.contains_key(*it)) {
            return Err(hinted(
                format!("the ledger has no state named {name:?}"),
                "`tf2kcc status` lists the names",
            ));
        }
        Ok(Departures {
            dropped: self.drop_state.iter().cloned().collect(),
            released: self.mark_released.clone(),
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

fn show_removals(removals: &[String], is_done: bool, console: Console) {
    const MOST_SHOWN: usize = 20;
    if removals.is_empty() {
        return;
    }
    let verb = if is_done { "Removed" } else { "Would remove" };
    console.message(format_args!("{verb} {} file(s):", removals.len()));
    let shown = if console.verbose { removals.len() } else { removals.len().min(MOST_SHOWN) };
    removals[..shown].iter().for_each(|line| console.message(format_args!("  {}", plain(line))));
    if shown < removals.len() {
        console.message(format_args!("  and {} more; --verbose lists all", removals.len() - shown));
    }
}

fn command(words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<String> = words.into_iter().collect();
    shlex::try_join(["tf2kcc"].into_iter().chain(words.iter().map(String::as_str)))
        .unwrap_or_default()
}

/// The same command line, as one that writes. One that is too long to read is not repeated.
fn writing_hint(has_folder: bool, states: &[String]) -> Next {
    const LONGEST: usize = 160;
    let typed = || std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let is_holding = |word: &String| word == "--check" || word == "--dry-run";
    let folder = || ["--out", "kcc"].into_iter().filter(|_| !has_folder).map(str::to_owned);
    let writing = || typed().filter(|word| !is_holding(word)).chain(folder());
    let by_folder = Some(states).filter(|it| it.len() > 2).and_then(state_paths::common_folder);
    let line = match by_folder {
        Some(states) => {
            command(state_paths::without_states(writing()).chain(["--state".into(), states]))
        }
        None => command(writing()),
    };
    if line.len() <= LONGEST || states.len() < 2 {
        return Next { why: "Nothing was written. To write the manifests:".into(), command: line };
    }
    let change = match typed().find(is_holding).filter(|_| has_folder) {
        Some(flag) => format!("without {flag}"),
        None => "with --out kcc".to_owned(),
    };
    Next {
        why: format!(
            "Nothing was written: run it again {change}. To list the states in tf2kcc.toml instead:"
        ),
        command: command(["init".to_owned()]),
    }
}

pub fn handover_hint(report: &Report, folder: &Path) -> Option<Next> {
    let waiting = report
        .resources
        .iter()
        .filter(|entry| entry.is_ready() && entry.phase.is_some_and(|phase| phase < Phase::Adopted))
        .count();
    (waiting > 0).then(|| Next {
        why: format!(
            "{waiting} ready in {}. To try them against your cluster:",
            folder.join("manifests").display()
        ),
        command: command([
            "handover".to_owned(),
            folder.to_string_lossy().into_owned(),
            "--dry-run".to_owned(),
        ]),
    })
}
