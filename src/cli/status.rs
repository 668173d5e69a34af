//! `tf2kcc status`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::engine::{self, Observation};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{self, Ledger};
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::plan::status;
use tf2kcc_report::estate;

use super::console::{Console, ListingFormat};
use super::sources::{GcpArgs, SourceArgs};
use super::{Status, recorded_sources};
use crate::settings_file::SettingsFile;

const EXAMPLES: &str = "\
Examples:
  tf2kcc status kcc
  tf2kcc status kcc --format json
  terraform state pull | tf2kcc status kcc --state -

It reads tf2kcc.lock, and the states from which something was handed over. It changes nothing.";

/// Show how far each state has come, what both tools own, and what to run next
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct StatusArgs {
    /// An output folder of `migrate`
    dir: PathBuf,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListingFormat,
    /// Read this state, instead of those that the ledger records (repeatable)
    #[arg(long, value_name = "STATE")]
    state: Vec<String>,
    /// Read no state
    #[arg(long, conflicts_with = "state")]
    ledger_only: bool,
    /// The program that pulls a directory's state [default: the one that its files call for]
    #[arg(long, value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    tool: Option<PathBuf>,
    #[command(flatten)]
    gcp: GcpArgs,
}

pub fn run(args: &StatusArgs, console: Console) -> Result<Status> {
    require_ledger(&args.dir)?;
    let (ledger, unread) = args.observe(Ledger::load(&args.dir)?, console)?;
    let status = status::of(&ledger).with_unread(&unread);
    match args.format {
        ListingFormat::Terminal => {
            console.print(estate::status(&status, &args.dir, console.verbose))?
        }
        ListingFormat::Json => console.print_raw(serde_json::to_string_pretty(&status)? + "\n")?,
    }
    Ok(Status::Fine)
}

impl StatusArgs {
    /// The ledger as the states show it, and by name why a state says nothing.
    fn observe(
        &self,
        ledger: Ledger,
        console: Console,
    ) -> Result<(Ledger, BTreeMap<String, String>)> {
        let (handed_over, awaited) = status::states_to_read(&ledger);
        if self.ledger_only || handed_over.is_empty() {
            return Ok((ledger, BTreeMap::new()));
        }
        let (catalog, mut sources, mut failures) =
            (Catalog::load(None), Vec::new(), BTreeMap::new());
        let (state, tool, gcp) = (self.state.clone(), self.tool.clone(), self.gcp.clone());
        let args = SourceArgs { state, tool, gcp, ..SourceArgs::default() };
        let location_of = |name: &String| ledger.sources.get(name)?.location.clone();
        if args.names_a_source() {
            sources = args.load(&SettingsFile::default(), Some(&self.dir), &catalog, console)?;
        } else {
            // A state that is slow to pull is left alone once it has forgotten everything.
            let files = handed_over.iter().filter_map(location_of);
            let files = files.filter(|location| self.dir.join(location).is_file());
            for location in BTreeSet::from_iter(files.chain(awaited.iter().filter_map(location_of)))
            {
                match recorded_sources::read(&location, &args, &self.dir, &catalog, console) {
                    Ok(states) => sources.extend(states),
                    Err(error) => _ = failures.insert(location, format!("{error:#}")),
                }
            }
        }
        let secret_marks = SettingsFile::find(None, Some(&self.dir))?.secret_marks();
        let settings = Settings { secret_marks, ..Settings::new(catalog.kcc_version()) };
        let Observation { ledger, read } = engine::observe(sources, ledger, &catalog, &settings);
        let why_unread = |name: &String| {
            let location = ledger.sources.get(name).and_then(|source| source.location.as_ref());
            Some(match (read.get(name), location) {
                (Some(mismatch), _) => format!("it {}", mismatch.as_ref()?),
                (None, _) if args.names_a_source() => "--state does not name it".to_owned(),
                (None, None) => "it came from standard input; give it with --state".to_owned(),
                (None, Some(location)) => (failures.get(location).cloned())
                    .unwrap_or_else(|| "another state is in its place".to_owned()),
            })
        };
        let unread = awaited.iter().filter_map(|it| Some((it.clone(), why_unread(it)?))).collect();
        Ok((ledger, unread))
    }
}

pub fn require_ledger(folder: &Path) -> Result<()> {
    if folder.join(ledger::FILE_NAME).exists() {
        return Ok(());
    }
    Folder::read(folder)?;
    Err(hinted(
        format!("{} has no {}", folder.display(), ledger::FILE_NAME),
        "give the folder that `tf2kcc migrate --out` wrote",
    ))
}
