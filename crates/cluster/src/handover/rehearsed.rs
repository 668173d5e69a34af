//! What the ledger's rehearsals say against a wave.

use std::collections::HashMap;

use semver::Version;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::rehearsal::{RehearsalOutcome, RehearsalRecord, digest};

use crate::problem::Problem;
use crate::wave::{Wave, WaveMember};

const REHEARSE: &str = "run `tf2kcc rehearse`";

#[derive(Default)]
pub struct RehearsalPolicy {
    /// Whether each object needs a rehearsal of its present manifest, by the cluster's release.
    pub is_required: bool,
    /// The outcomes that go ahead although they are not clean.
    pub accepted: Vec<RehearsalOutcome>,
}

impl RehearsalPolicy {
    /// `versions` has the release of Config Connector in each namespace.
    pub(super) fn problems(
        &self,
        wave: &Wave,
        ledger: &Ledger,
        versions: &HashMap<String, Version>,
    ) -> Vec<(usize, Problem)> {
        let problem = |(position, member): (usize, &WaveMember)| {
            // A grouped policy has a record for each of its grants, and the worst counts.
            let records = member.resources().filter_map(|it| ledger.resources.get(it));
            let records = records.filter_map(|record| record.rehearsal.as_ref());
            let record = records.max_by_key(|it| (self.holds_back(it.outcome), it.outcome));
            Some((position, self.objection(member, record, &versions[&member.name.namespace])?))
        };
        wave.going().into_iter().filter_map(problem).collect()
    }

    fn holds_back(&self, outcome: RehearsalOutcome) -> bool {
        !outcome.is_clean() && !self.accepted.contains(&outcome)
    }

    fn objection(
        &self,
        member: &WaveMember,
        record: Option<&RehearsalRecord>,
        version: &Version,
    ) -> Option<Problem> {
        let lack = match record {
            None => "it has had none".to_owned(),
            // An edit may or may not mend it, and only another rehearsal can tell.
            Some(RehearsalRecord { outcome, .. }) if self.holds_back(*outcome) => {
                let outcome = outcome.name();
                return Some(Problem::new(
                    format!("its rehearsal ended as `{outcome}`"),
                    format!("{REHEARSE} until it is clean, or give --accept-rehearsal {outcome}"),
                ));
            }
            Some(record) if record.digest != digest(&member.manifest) => {
                "its manifest has changed since the last".to_owned()
            }
            Some(RehearsalRecord { controller: Some(own), .. }) if own != version => {
                format!("the last was with Config Connector {own}, where the cluster has {version}")
            }
            Some(_) => return None,
        };
        let cause = format!("`require_rehearsal` demands a rehearsal, and {lack}");
        self.is_required.then(|| Problem::new(cause, REHEARSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wave::tests::member;

    #[test]
    fn a_clean_rehearsal_counts_for_its_own_manifest_and_a_failed_one_for_any() {
        use RehearsalOutcome::{Changes, Label, NotJudged};
        let (member, release) = (member("a", &[]), Version::new(1, 155, 1));
        let own = digest(&member.manifest);
        let record = |outcome, digest: &str, minor| {
            let controller = Some(Version::new(1, minor, 1));
            Some(RehearsalRecord { outcome, digest: digest.into(), controller })
        };
        // Whether it is held back by default, and with the setting.
        for (record, expected) in [
            (None, [false, true]),
            (record(Label, &own, 155), [false, false]),
            (record(Label, &own, 150), [false, true]),
            (record(Label, "other", 155), [false, true]),
            (record(Changes, &own, 150), [true, true]),
            (record(Changes, "other", 155), [true, true]),
            (record(NotJudged, "other", 155), [false, true]),
            (record(NotJudged, &own, 155), [false, false]),
        ] {
            let is_held = [false, true].map(|is_required| {
                let policy = RehearsalPolicy { is_required, accepted: vec![NotJudged] };
                policy.objection(&member, record.as_ref(), &release).is_some()
            });
            assert_eq!(is_held, expected, "{record:?}");
        }
    }
}
