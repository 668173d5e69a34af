//! What a run prints, and the details that it leaves in its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use tf2kcc_catalog::evidence::Observations;

use crate::answers::Made;
use crate::trial::{Trial, TrialRemark};

/// Prints the faults, and writes all remarks to `remarks.txt`. Gives whether there is no fault.
pub fn write(
    made: &[Made],
    trials: &[Trial],
    observations: &Observations,
    work: &Path,
) -> Result<bool> {
    let details = work.join("probes");
    std::fs::create_dir_all(&details)?;
    trials.par_iter().try_for_each(|trial| -> Result<()> {
        let file = details.join(format!("{}.{}.json", trial.probe.mapping, trial.probe.name));
        Ok(std::fs::write(file, serde_json::to_vec_pretty(trial)?)?)
    })?;
    let mut remarks: Vec<(TrialRemark, String)> = trials.iter().flat_map(Trial::remarks).collect();
    for (mapping, made) in made {
        let said = match made {
            Ok(made) if made.uncovered == 0 => continue,
            Ok(made) => format!("{} fields are in no probe", made.uncovered),
            Err(reason) => format!("has no probe: {reason}"),
        };
        remarks.push((TrialRemark::Unjudged, format!("{} {} {said}", mapping.kind, mapping.name)));
    }
    remarks.sort();
    let (mut all, mut counts) = (String::new(), BTreeMap::<TrialRemark, usize>::new());
    for (remark, said) in &remarks {
        let line = format!("{} {said}\n", format!("{remark:?}").to_uppercase());
        if *remark <= TrialRemark::Wolf {
            print!("{line}");
        }
        all += &line;
        *counts.entry(*remark).or_default() += 1;
    }
    let mut observed = BTreeSet::new();
    for (mapping, _) in made {
        match mapping.why_unobserved_by(observations.get(&mapping.kind)) {
            Some(why) => all += &format!("UNOBSERVED {} {}: {why}\n", mapping.kind, mapping.name),
            None => drop(observed.insert(&mapping.kind)),
        }
    }
    std::fs::write(work.join("remarks.txt"), all)?;
    println!("{} of {} kinds are observed", observed.len(), observations.len());
    println!("{} probes: {counts:?}. The details are in {}", trials.len(), work.display());
    Ok(remarks.iter().all(|(remark, _)| *remark > TrialRemark::Differs))
}
