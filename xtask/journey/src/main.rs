//! Takes Terraform roots to Config Connector and back, on a mock of GCP that keeps what is written.
//! `docs/conformance.md` has the method.

mod changes;
mod edit;
mod mock;
mod rig;
mod trip;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::Parser;

use rig::Rig;
use trip::{Ending, Trip};

#[derive(Parser)]
#[command(bin_name = "cargo xtask journey")]
struct JourneyArgs {
    /// A folder of root modules, such as a checkout of terraform-docs-samples
    #[arg(long, value_name = "DIR")]
    samples: PathBuf,
    /// Only the roots whose path in that folder has a match
    #[arg(long, value_name = "REGEX", default_value = "")]
    only: regex::Regex,
    /// Leave out the roots whose code has a match, such as for a service that the mock lacks
    #[arg(long, value_name = "REGEX")]
    without: Option<regex::Regex>,
    /// A program that serves Config Connector's `mockgcp`
    #[arg(long, value_name = "PROGRAM")]
    mock: PathBuf,
    /// A folder with Config Connector's `manager` and `webhook`
    #[arg(long, env = "TF2KCC_CONTROLLER", value_name = "DIR")]
    controller: PathBuf,
    /// A checkout of k8s-config-connector at the controller's tag
    #[arg(long, env = "TF2KCC_KCC", value_name = "DIR")]
    kcc: PathBuf,
    /// A provider mirror
    #[arg(long, env = "TF2KCC_PLUGIN_DIR", value_name = "DIR")]
    plugins: PathBuf,
    /// How many roots are under way at once, each with a mock and a cluster of its own
    #[arg(long, default_value_t = 2)]
    jobs: usize,
    #[arg(long, hide = true)]
    checkout: PathBuf,
}

fn main() -> Result<ExitCode> {
    let args = JourneyArgs::parse();
    tf2kcc_rehearsal::require_only_loopback().context("use `cargo xtask journey`")?;
    let (roots, next) = (roots(&args)?, AtomicUsize::new(0));
    let runtime = tokio::runtime::Runtime::new()?;
    let work = |job: usize| {
        let mut rig = runtime.block_on(Rig::start(&args, job))?;
        let mut endings = Vec::new();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(root) = roots.get(number) else { return anyhow::Ok(endings) };
            let ending = runtime.block_on(Trip::new(&args, &mut rig, root, number)?.run());
            println!("{}\t{}\t{}", ending.stage.name(), root.display(), ending.remark);
            endings.push(ending);
        }
    };
    let endings = std::thread::scope(|scope| {
        let jobs = Vec::from_iter((0..args.jobs).map(|job| scope.spawn(move || work(job))));
        jobs.into_iter().map(|job| job.join().expect("no job panics")).collect::<Result<Vec<_>>>()
    });
    let endings: Vec<Ending> = endings?.into_iter().flatten().collect();
    let mut counts = BTreeMap::new();
    endings.iter().for_each(|it| *counts.entry(it.stage).or_insert(0) += 1);
    counts.iter().for_each(|(stage, count)| println!("{count:>5} {}", stage.name()));
    Ok(ExitCode::from(u8::from(endings.iter().any(|it| it.stage.is_fault()))))
}

/// Relative to the folder of samples.
fn roots(args: &JourneyArgs) -> Result<Vec<PathBuf>> {
    let (mut all, mut left_out) = (BTreeSet::new(), BTreeSet::new());
    for entry in walkdir::WalkDir::new(&args.samples) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|it| it == "tf") {
            let root = path.parent().unwrap_or(Path::new("")).strip_prefix(&args.samples)?;
            let code = tf2kcc_core::files::read_text(&path)?;
            let is_wanted = args.only.is_match(&root.to_string_lossy())
                && !args.without.as_ref().is_some_and(|it| it.is_match(&code));
            if is_wanted { &mut all } else { &mut left_out }.insert(root.to_owned());
        }
    }
    Ok(all.difference(&left_out).cloned().collect())
}
