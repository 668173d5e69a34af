//! `tf2kcc plan`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::engine::{self, Job};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::plan::Needs;
use tf2kcc_core::model::report::Entry;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::plan::ordering::{self, GitOpsTool, Repository};
use tf2kcc_core::plan::setup_file::{self, SetupFile};
use tf2kcc_core::plan::{self, namespaces};
use tf2kcc_core::verify::codes;
use tf2kcc_report::estate;
use tf2kcc_report::terminal::plain;

use super::Status;
use super::console::{Console, ListingFormat};
use super::judging::JudgingArgs;

const EXAMPLES: &str = "\
Examples:
  tf2kcc plan kcc
  tf2kcc plan kcc --format json
  tf2kcc plan kcc --write-namespaces --service-account kcc@acme.iam.gserviceaccount.com
  tf2kcc plan kcc --write-ordering flux --repository https://git.example.com/infra.git

It reads the folder alone: no state, no cluster and no cloud. --verbose adds each wave's needs.";

/// Put the states in waves, and list the APIs, roles, namespaces and Secrets that they need
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PlanArgs {
    /// An output folder of `migrate`
    dir: PathBuf,
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListingFormat,
    /// Write the Namespaces to DIR/setup/namespaces.yaml
    #[arg(long)]
    write_namespaces: bool,
    /// Add a ConfigConnectorContext with this account to each, or to one (repeatable)
    #[arg(long, value_name = "[NAMESPACE=]EMAIL", requires = "write_namespaces")]
    service_account: Vec<String>,
    /// The namespace that `handover` will get, for the objects that name none
    #[arg(short, long, requires = "write_namespaces")]
    namespace: Option<String>,
    /// Write the order of manifests/ for this tool to DIR/setup
    #[arg(long, value_enum, value_name = "TOOL", ignore_case = true, requires = "repository")]
    write_ordering: Option<GitOpsTool>,
    /// The Git repository that the tool syncs from
    #[arg(long, value_name = "URL", requires = "write_ordering")]
    repository: Option<String>,
    /// Its branch
    #[arg(long, default_value = "main", requires = "write_ordering")]
    branch: String,
    /// Where DIR is in it [default: as seen from the nearest folder with .git]
    #[arg(long, requires = "write_ordering")]
    path: Option<String>,
}

pub fn run(args: &PlanArgs, console: Console) -> Result<Status> {
    super::status::require_ledger(&args.dir)?;
    let judging = JudgingArgs::default();
    let (catalog, settings) = judging.resolve(&judging.config(Some(&args.dir))?)?;
    let mut folder = Folder::read(&args.dir)?;
    let faults = engine::faults(Job { catalog: &catalog, settings: &settings, folder: &folder });
    engine::count_as_open(&faults, &mut folder.ledger);
    // The plan names a manifest that it cannot read, and this command writes `setup/` itself.
    let is_told =
        |it: &Finding| [codes::UNREADABLE_MANIFEST.id, codes::STALE_SETUP.id].contains(&&*it.code);
    let (told, unsafe_files): (Vec<_>, Vec<_>) =
        engine::unsafe_to_sync(&faults).partition(|it| is_told(it.1));
    if args.write_ordering.is_some() && !unsafe_files.is_empty() {
        return Err(engine::sync_error(unsafe_files));
    }
    let plan = plan::of(&folder, &catalog);
    let mut setup = Vec::new();
    if args.write_namespaces {
        setup.push(namespaces::file(&args.accounts(&plan.needs)?));
    }
    if let Some((tool, url)) = args.write_ordering.zip(args.repository.as_deref()) {
        let path = args.path.clone().map_or_else(|| path_in_repository(&args.dir), Ok)?;
        let repository = Repository { url, branch: &args.branch, path: &path };
        setup.extend(ordering::files(tool, &repository, &folder, &catalog)?);
    }
    write(&args.dir, &setup, console)?;
    match args.format {
        ListingFormat::Terminal => {
            console.print(estate::plan(&plan, &args.dir, console.verbose))?
        }
        ListingFormat::Json => console.print_raw(serde_json::to_string_pretty(&plan)? + "\n")?,
    }
    let is_left = |entry: &Entry| !setup.iter().any(|file| file.path == entry.source);
    for (_, finding) in
        told.iter().filter(|(entry, it)| it.code == codes::STALE_SETUP.id && is_left(entry))
    {
        console.warning(plain(&format!("{} {}", finding.message, finding.fix)));
    }
    if unsafe_files.is_empty() {
        return Ok(Status::Fine);
    }
    console.error(&engine::sync_error(unsafe_files));
    Ok(Status::Failed)
}

impl PlanArgs {
    /// By namespace.
    fn accounts<'a>(&'a self, needs: &'a Needs) -> Result<BTreeMap<&'a str, Option<&'a str>>> {
        if let Some(name) = self.namespace.as_ref().filter(|it| !names::is_namespace(it)) {
            return Err(hinted(
                format!("{name:?} is no valid namespace"),
                "use at most 63 lower-case letters, digits and dashes",
            ));
        }
        if needs.objects_without_namespace > 0 && self.namespace.is_none() {
            return Err(hinted(
                "some objects name no namespace",
                "give the one that `handover` will get with --namespace",
            ));
        }
        let general = self.service_account.iter().rfind(|it| !it.contains('=')).map(String::as_str);
        let all = needs.namespaces.iter().chain(&self.namespace);
        let mut accounts = BTreeMap::from_iter(all.map(|name| (name.as_str(), general)));
        for (name, email) in self.service_account.iter().filter_map(|it| it.split_once('=')) {
            let unknown = || {
                hinted(format!("no object is in {name:?}"), "`tf2kcc plan` lists the namespaces")
            };
            *accounts.get_mut(name).ok_or_else(unknown)? = Some(email);
        }
        match accounts.values().flatten().find(|it| !it.ends_with(".gserviceaccount.com")) {
            Some(email) => Err(hinted(
                format!("{email:?} is no service account"),
                "give its address, such as kcc@PROJECT.iam.gserviceaccount.com",
            )),
            None => Ok(accounts),
        }
    }
}

fn path_in_repository(folder: &Path) -> Result<String> {
    let folder = std::fs::canonicalize(folder)?;
    let root = folder.ancestors().find(|it| it.join(".git").exists()).ok_or_else(|| {
        hinted(
            format!("{} is in no Git repository", folder.display()),
            "say where it will be in the repository with --path",
        )
    })?;
    Ok(files::relative_to(&folder, root))
}

/// All or none.
fn write(folder: &Path, setup: &[SetupFile], console: Console) -> Result<()> {
    for path in setup.iter().map(|file| folder.join(&file.path)).filter(|path| path.exists()) {
        if !setup_file::is_unedited(&files::read_text(&path)?) {
            return Err(hinted(
                format!("{} was edited, so nothing is written", path.display()),
                "move it away to have it written again",
            ));
        }
    }
    for file in setup {
        files::write(&folder.join(&file.path), &file.text)?;
        console.message(format_args!("Wrote {}.", folder.join(&file.path).display()));
    }
    Ok(())
}
