//! Joins two branches' ledgers.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Side, three_way};
use crate::hint::hinted;
use crate::model::ledger::{Ledger, Owner, Phase, Record};
use crate::model::rehearsal::RehearsalRecord;

const MOST_NAMED: usize = 10;

/// Without a `base`, nothing tells which side has changed a record. `prefer` decides what is open.
pub fn join(
    base: Option<&Ledger>,
    ours: &Ledger,
    theirs: &Ledger,
    prefer: Option<Side>,
) -> Result<Ledger> {
    let (has_base, empty) = (base.is_some(), Ledger::default());
    let base = base.unwrap_or(&empty);
    let theirs = &with_our_names(base, ours, theirs.clone());
    let mut joined = without_records(base, ours, theirs)?;
    let mut open = Vec::new();
    for identity in BTreeSet::from_iter(ours.resources.keys().chain(theirs.resources.keys())) {
        let [earlier, our, their] = [base, ours, theirs].map(|it| it.resources.get(identity));
        let record = match (three_way::changed(earlier, our, their), our.zip(their)) {
            (Some(record), _) => record.cloned(),
            // A change outweighs a removal, which the next `migrate` repeats if it is due.
            (None, None) => our.or(their).cloned(),
            (None, Some((our, their))) => {
                let is_newer = serial(theirs, their) > serial(ours, our);
                let leader = leader(earlier, our, their, is_newer);
                let is_told = has_base || progress(our) == progress(their);
                match leader.filter(|_| is_told).or(prefer) {
                    Some(Side::Ours) => Some(followed(earlier, our, their)),
                    Some(Side::Theirs) => Some(followed(earlier, their, our)),
                    None => {
                        open.push(format!(
                            "{identity} ({} here, {} there)",
                            stand(our),
                            stand(their)
                        ));
                        None
                    }
                }
            }
        };
        joined.resources.extend(record.map(|record| (identity.clone(), record)));
    }
    if !open.is_empty() {
        return Err(refusal(&open, has_base));
    }
    // One side may have dropped a state to which the other has added a resource.
    for owner in joined.resources.values().flat_map(|record| &record.owners) {
        let known = [ours, theirs].into_iter().find_map(|it| it.sources.get(&owner.source));
        if let Some(known) = known.filter(|_| !joined.sources.contains_key(&owner.source)) {
            joined.sources.insert(owner.source.clone(), known.clone());
        }
    }
    Ok(joined)
}

fn refusal(open: &[String], has_base: bool) -> anyhow::Error {
    let why = match has_base {
        true => "the branches have gone different ways with",
        false => "Git does not have the sides of this merge, so nothing tells which is later for",
    };
    let named = open[..open.len().min(MOST_NAMED)].join("\n  ");
    hinted(
        format!("{why} {} resource(s), and nothing was changed:\n  {named}", open.len()),
        "see what the cluster and the state have; then keep the right line of each in tf2kcc.lock, or run it again with --prefer ours or --prefer theirs",
    )
}

fn stand(record: &Record) -> String {
    let phase = format!("{:?}", record.phase).to_lowercase();
    match &record.placement {
        Some(place) => format!("{phase} in {} of {}", place.namespace, place.cluster),
        None => phase,
    }
}

/// Each branch names its new states by their paths. One name may stand for two, and two for one.
fn with_our_names(base: &Ledger, ours: &Ledger, mut theirs: Ledger) -> Ledger {
    let is_new = |name: &&String| !base.sources.contains_key(*name);
    let (mut renamed, known) = (BTreeMap::new(), &theirs.sources);
    for name in known.keys().filter(is_new) {
        let their = &known[name];
        let is_same = |other: &&String| {
            let our = &ours.sources[*other];
            !known.contains_key(*other)
                && their.lineage.is_some()
                && (&our.lineage, &our.location) == (&their.lineage, &their.location)
        };
        let lineages =
            ours.sources.get(name).and_then(|it| it.lineage.as_ref().zip(their.lineage.as_ref()));
        let is_free = |it: &String| {
            !ours.sources.contains_key(it)
                && !known.contains_key(it)
                && !renamed.values().any(|given| given == it)
        };
        let new = match ours.sources.keys().filter(is_new).find(is_same) {
            Some(same) => Some(same.clone()),
            None if lineages.is_some_and(|(our, their)| our != their) => {
                (2..).map(|number| format!("{name} ({number})")).find(is_free)
            }
            None => None,
        };
        renamed.extend(new.map(|new| (name.clone(), new)));
    }
    let now = |name: String| renamed.get(&name).cloned().unwrap_or(name);
    theirs.sources = theirs.sources.into_iter().map(|(name, it)| (now(name), it)).collect();
    theirs.releases = theirs.releases.into_iter().map(|(name, it)| (now(name), it)).collect();
    for source in theirs.sources.values_mut() {
        source.reads = std::mem::take(&mut source.reads).into_iter().map(now).collect();
    }
    for owner in theirs.resources.values_mut().flat_map(|record| &mut record.owners) {
        owner.source = now(std::mem::take(&mut owner.source));
    }
    theirs
}

fn without_records(base: &Ledger, ours: &Ledger, theirs: &Ledger) -> Result<Ledger> {
    let [base, ours, theirs] = [base, ours, theirs].map(serde_json::to_value);
    let (base, ours, theirs) = (base?, ours?, theirs?);
    let mut joined = three_way::json(&base, &ours, &theirs);
    for (name, source) in joined["sources"].as_object_mut().into_iter().flatten() {
        let [earlier, our, their] = [&base, &ours, &theirs].map(|it| &it["sources"][name]);
        let serial = |source: &Value| source["serial"].as_u64();
        if serial(their) > serial(our) {
            *source = three_way::json(earlier, their, our);
        }
    }
    joined["resources"] = json!({});
    Ok(serde_json::from_value(joined)?)
}

fn serial(ledger: &Ledger, record: &Record) -> Option<u64> {
    ledger.sources.get(&record.owners.first()?.source)?.serial
}

fn progress(record: &Record) -> (Phase, usize) {
    (record.phase, record.owners.iter().filter(|owner| owner.forgetting.is_some()).count())
}

/// The side whose phase and file count. None if only a person can tell.
fn leader(base: Option<&Record>, ours: &Record, theirs: &Record, is_newer: bool) -> Option<Side> {
    let start = base.map_or((Phase::Generated, 0), progress);
    let [our_way, their_way] = [ours, theirs].map(|record| progress(record).cmp(&start));
    let places = ours.placement.as_ref().zip(theirs.placement.as_ref());
    let earlier_place = base.and_then(|record| record.placement.as_ref());
    if let Some((our, their)) = places.filter(|(our, their)| our != their) {
        let place = three_way::changed(earlier_place, Some(our), Some(their))?;
        return Some(if place == Some(our) { Side::Ours } else { Side::Theirs });
    }
    let theirs_if = |is_theirs| Some(if is_theirs { Side::Theirs } else { Side::Ours });
    let has_new_file = |it: &Record| {
        base.is_none_or(|base| (&base.file, &base.file_digest) != (&it.file, &it.file_digest))
    };
    match (our_way, their_way) {
        _ if progress(ours) == progress(theirs) => {
            theirs_if(has_new_file(theirs) && (is_newer || !has_new_file(ours)))
        }
        (Ordering::Less, Ordering::Greater) | (Ordering::Greater, Ordering::Less) => None,
        (Ordering::Less, _) | (_, Ordering::Less) => theirs_if(progress(theirs) < progress(ours)),
        _ => theirs_if(progress(theirs) > progress(ours)),
    }
}

/// The leader's record, with what the other side has learnt of the owners.
fn followed<'a>(base: Option<&'a Record>, leader: &'a Record, other: &'a Record) -> Record {
    let mut record = leader.clone();
    let earlier = base.and_then(|base| base.rehearsal.as_ref());
    let sides = [&leader.rehearsal, &other.rehearsal].map(Option::as_ref);
    record.rehearsal = RehearsalRecord::joined(earlier, sides).cloned();
    // Only an owner that was verified against the adopted object may join it.
    if (leader.phase > Phase::Generated) != (other.phase > Phase::Generated) {
        return record;
    }
    let by_address = |record: Option<&'a Record>| -> BTreeMap<_, &Owner> {
        let owners = record.into_iter().flat_map(|record| &record.owners);
        owners.map(|owner| ((&owner.source, &owner.address), owner)).collect()
    };
    let sides = [base, Some(leader), Some(other)].map(by_address);
    let owner = |key| {
        let [earlier, leading, other] = sides.each_ref().map(|side| side.get(key).copied());
        three_way::changed(earlier, leading, other).unwrap_or(leading.or(other)).cloned()
    };
    let keys = BTreeSet::from_iter(sides[1].keys().chain(sides[2].keys()));
    let owners: Vec<Owner> = keys.into_iter().filter_map(owner).collect();
    if !owners.is_empty() && owners != record.owners {
        record.owners = owners;
        record.settle_phase();
    }
    record
}

#[cfg(test)]
mod tests {
    use Phase::*;

    use super::*;

    /// One topic in one state. `digest` makes each side a change of its own.
    fn ledger(topic: &str, lineage: &str, phase: Phase, digest: &str) -> Ledger {
        let record = json!({
            "phase": phase, "name": topic, "file": "manifests/a.yaml", "file_digest": digest,
            "owners": [{"source": "state", "address": "google_pubsub_topic.a"}],
        });
        let ledger =
            json!({"sources": {"state": {"lineage": lineage}}, "resources": {topic: record}});
        serde_json::from_value(ledger).unwrap()
    }

    #[test]
    fn a_step_back_wins_unless_the_other_side_has_moved_on() {
        for (base, one, other, expected) in [
            (Generated, Adopted, Generated, Some(Adopted)),
            (Generated, Adopted, Applied, Some(Adopted)),
            (Adopted, Released, Adopted, Some(Released)),
            (Adopted, Generated, Adopted, Some(Generated)),
            (Released, Generated, Adopted, Some(Generated)),
            (Adopted, Generated, Released, None),
        ] {
            let [base, one, other] =
                [(base, "0"), (one, "1"), (other, "2")].map(|it| ledger("a", "x", it.0, it.1));
            for (ours, theirs) in [(&one, &other), (&other, &one)] {
                let joined = join(Some(&base), ours, theirs, None).ok();
                assert_eq!(joined.map(|it| it.resources["a"].phase), expected);
            }
        }
    }

    #[test]
    fn without_a_base_no_phase_is_guessed() {
        let [ours, theirs] = [Adopted, Generated].map(|phase| ledger("a", "x", phase, ""));
        assert!(join(None, &ours, &theirs, None).is_err());
        assert_eq!(join(None, &ours, &theirs, Some(Side::Theirs)).unwrap(), theirs);
    }

    #[test]
    fn two_states_that_were_pulled_to_one_path_stay_two() {
        let [ours, theirs] = ["a", "b"].map(|name| ledger(name, name, Generated, ""));
        let joined = join(Some(&Ledger::default()), &ours, &theirs, None).unwrap();
        for (topic, source) in [("a", "state"), ("b", "state (2)")] {
            assert_eq!(joined.resources[topic].owners[0].source, source);
            assert_eq!(joined.sources[source].lineage.as_deref(), Some(topic));
        }
    }
}
