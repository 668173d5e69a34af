//! Whether the cluster can take each member of a wave. `survey` reads; the other files only judge.

mod namespace;
mod objects;
mod survey;

use std::collections::BTreeSet;

pub use survey::Survey;

use super::installation::Installation;
use super::problem::Problem;
use super::wave::Wave;

/// Who puts the objects into the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applier {
    Tf2kcc,
    GitOps,
}

#[derive(Debug, Default)]
pub struct Clearance {
    /// By the member's position.
    pub problems: Vec<(usize, Problem)>,
    /// What could not be checked, or may matter.
    pub warnings: BTreeSet<String>,
}

pub fn judge(
    wave: &Wave,
    installation: &Installation,
    survey: &Survey,
    applier: Applier,
) -> Clearance {
    let mut warnings = survey.warnings.clone();
    let mut problems = Vec::new();
    for (position, member) in wave.going() {
        let mut found = Vec::from_iter(namespace::problem(member, installation, &mut warnings));
        if found.is_empty() {
            found = objects::problems(member, wave, survey, applier, &mut warnings);
        }
        problems.extend(found.into_iter().map(|problem| (position, problem)));
    }
    Clearance { problems, warnings }
}
