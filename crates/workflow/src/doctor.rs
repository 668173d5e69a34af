//! `doctor`: the objects whose `managedFields` are damaged, and their repair.

use anyhow::Result;
use serde::Serialize;
use tf2kcc_cluster::doctor::{self, Damage, Examination, Patient};
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::problem::Problem;

use crate::ClusterChoice;
use crate::project::runtime;

#[derive(Serialize)]
pub struct Diagnosis {
    pub checked: usize,
    pub objects: Vec<Case>,
    /// The kinds that the user may not list.
    pub denied: Vec<String>,
}

#[derive(Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub name: ObjectName,
    /// If it is not, tf2kcc is the only owner of its fields, and would become a second one.
    pub damaged: bool,
    pub symptoms: String,
    /// Whether Config Connector ignores some of its fields.
    pub unenforced: bool,
    pub repaired: bool,
    /// Why the repair has failed.
    pub problem: Option<Problem>,
}

pub fn examine(
    cluster: &ClusterChoice,
    namespace: Option<&str>,
    repairs: bool,
) -> Result<Diagnosis> {
    runtime()?.block_on(async {
        let cluster = cluster.connect().await?;
        let Examination { objects: checked, patients, denied } =
            doctor::examine(&cluster, namespace).await?;
        let mut objects = Vec::new();
        for patient in &patients {
            let failure =
                if repairs { doctor::repair(&cluster, patient).await.err() } else { None };
            objects.push(Case {
                name: patient.name.clone(),
                damaged: patient.is_damaged(),
                symptoms: describe(patient),
                unenforced: patient.damage.is_some(),
                repaired: repairs && failure.is_none(),
                problem: failure.map(Into::into),
            });
        }
        Ok(Diagnosis { checked, objects, denied })
    })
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
