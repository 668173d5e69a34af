//! `tf2kcc doctor`

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::doctor::{Case, Diagnosis, examine};

use super::Status;
use super::cluster::{ClusterArgs, parse_namespace, show_problem};
use super::console::{Console, FormatArgs};

const EXAMPLES: &str = "\
Examples:
  tf2kcc doctor                         Look through every namespace
  tf2kcc doctor -n shop --fix           Repair the objects of one namespace

Config Connector ignores a spec field that no field manager owns, which ends in errors such as
`\"Location\" must be set`. After --fix it enforces those fields again. It also finds the objects
of an earlier release's handover, on which your own tool cannot remove a field.";

/// Find objects whose managedFields no longer own their spec, and repair them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DoctorArgs {
    /// Look in this namespace only
    #[arg(short, long, value_name = "NAME", value_parser = parse_namespace)]
    namespace: Option<String>,
    /// Repair managedFields; the spec stays as it is
    #[arg(long)]
    fix: bool,
    /// Repair nothing, even with --fix
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &DoctorArgs, console: Console) -> Result<Status> {
    let (console, repairs) = (console.with(args.format), args.fix && !args.dry_run);
    let diagnosis = examine(&args.cluster.choice(), args.namespace.as_deref(), repairs)?;
    console.versioned_json(&diagnosis)?;
    let Diagnosis { checked, objects, denied } = diagnosis;
    for Case { name, damaged, symptoms, repaired, problem, .. } in &objects {
        if *damaged {
            console.print(format_args!("damaged   {name}: {}\n", plain(symptoms)))?;
        }
        if *repaired {
            console.print(format_args!("repaired  {name}\n"))?;
        }
        problem.iter().for_each(|problem| show_problem(console, name, problem));
    }
    let count = |is_so: fn(&Case) -> bool| objects.iter().filter(|case| is_so(case)).count();
    let (damaged, repaired) = (count(|it| it.damaged), count(|it| it.repaired));
    console.message(format_args!("{checked} checked, {damaged} damaged, {repaired} repaired."));
    if let Some(kind) = denied.first() {
        return Err(hinted(
            format!(
                "you may not list {} of the kinds, such as {kind}, so they are unchecked",
                denied.len()
            ),
            "name a namespace that you may read with --namespace, or ask for `list` on those kinds",
        ));
    }
    if repairs {
        return Ok(Status::of(repaired == objects.len()));
    }
    if count(|it| it.unenforced) > 0 {
        console
            .message("Repair them with --fix. Config Connector then enforces those fields again.");
    }
    let earlier = count(|it| !it.unenforced);
    if earlier > 0 {
        console.message(format_args!(
            "tf2kcc still owns the fields of {earlier} object(s) of an earlier handover. After --fix, the next apply takes them over, and removes those that its manifest lacks."
        ));
    }
    Ok(Status::of(damaged == 0))
}
