//! `tf2kcc doctor`

use anyhow::Result;
use tf2kcc_cluster::doctor::{self, Damage, Examination, Patient};
use tf2kcc_core::hint::hinted;
use tf2kcc_report::terminal::plain;

use super::Status;
use super::cluster::{ClusterArgs, parse_namespace, runtime, show_problem};
use super::console::Console;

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
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn run(args: &DoctorArgs, console: Console) -> Result<Status> {
    runtime()?.block_on(examine_and_repair(args, console))
}

async fn examine_and_repair(args: &DoctorArgs, console: Console) -> Result<Status> {
    let cluster = args.cluster.connect().await?;
    let Examination { objects, patients, denied } =
        doctor::examine(&cluster, args.namespace.as_deref()).await?;
    let mut repaired = 0;
    for patient in &patients {
        if patient.is_damaged() {
            let symptoms = describe(patient);
            console.print(format_args!("damaged   {}: {}\n", patient.name, plain(&symptoms)))?;
        }
        if args.fix {
            match doctor::repair(&cluster, patient).await {
                Ok(()) => {
                    repaired += 1;
                    console.print(format_args!("repaired  {}\n", patient.name))?;
                }
                Err(error) => show_problem(console, &patient.name, &error.into()),
            }
        }
    }
    let damaged = patients.iter().filter(|patient| patient.is_damaged()).count();
    console.message(format_args!("{objects} checked, {damaged} damaged, {repaired} repaired."));
    if let Some(kind) = denied.first() {
        return Err(hinted(
            format!(
                "you may not list {} of the kinds, such as {kind}, so they are unchecked",
                denied.len()
            ),
            "name a namespace that you may read with --namespace, or ask for `list` on those kinds",
        ));
    }
    if args.fix {
        return Ok(if repaired == patients.len() { Status::Fine } else { Status::Failed });
    }
    if patients.iter().any(|patient| patient.damage.is_some()) {
        console
            .message("Repair them with --fix. Config Connector then enforces those fields again.");
    }
    let earlier = patients.iter().filter(|patient| patient.damage.is_none()).count();
    if earlier > 0 {
        console.message(format_args!(
            "tf2kcc still owns the fields of {earlier} object(s) of an earlier handover. After --fix, the next apply takes them over, and removes those that its manifest lacks."
        ));
    }
    Ok(if damaged == 0 { Status::Fine } else { Status::Failed })
}

fn describe(patient: &Patient) -> String {
    let second_owner = "tf2kcc is a second owner, so a field that is removed in Git stays";
    let symptoms = patient.damage.iter().flat_map(symptoms);
    let symptoms = symptoms.chain(patient.has_second_owner.then(|| second_owner.to_owned()));
    Vec::from_iter(symptoms).join("; ")
}

fn symptoms(Damage { mislabelled, unowned }: &Damage) -> Vec<String> {
    let mut symptoms = Vec::new();
    if !unowned.is_empty() {
        let paths: Vec<String> =
            unowned.iter().map(|path| format!("spec.{}", path.join("."))).collect();
        symptoms.push(format!("no manager owns {}", paths.join(", ")));
    }
    let wrongly_marked =
        |manager| format!("the entry of {manager} is wrongly marked `subresource: status`");
    symptoms.extend(mislabelled.iter().map(wrongly_marked));
    symptoms
}
