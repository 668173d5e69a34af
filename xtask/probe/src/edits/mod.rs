//! Has the real controller and webhook take an edit of each field of the adopted probes.

mod choice;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::condition::anywhere;
use tf2kcc_catalog::edits::{EditOutcome, KindEdits, Operation};
use tf2kcc_catalog::value::is_blank;
use tf2kcc_rehearsal::editing::Editor;
use tf2kcc_rehearsal::recorder::Recorder;
use tf2kcc_rehearsal::settling::ObjectStanding;

use crate::adoption::Adopter;
use crate::answers::Probe;
use crate::cache::ResultCache;
use crate::trial::Trial;
use crate::world::MadeUpWorld;
use crate::{hints, number};
use choice::{Edit, KnownTexts};
use verdict::Reaction;

/// How many edits a copy gets in each round. One that hangs leaves the rest to the next round.
const ROUNDS: [usize; 3] = [30, 6, 1];
const COPIES_IN_A_CLUSTER: usize = 200;
const COPIES_AT_ONCE: usize = 24;
const TIME_TO_ADOPT: Duration = Duration::from_secs(90);
const TIME_FOR_AN_EDIT: Duration = Duration::from_secs(12);

/// A copy of a probe, with a number of its own.
#[derive(Clone, Serialize, Deserialize)]
struct EditedCopy {
    probe: Probe,
    object: Value,
    secrets: Vec<Value>,
    edits: Vec<Edit>,
}

/// By kind. `edits.jsonl` in the work folder gets the details.
pub async fn observe(
    catalog: &Catalog,
    trials: &[Trial<'_>],
    adopter: &Adopter<'_>,
) -> Result<BTreeMap<String, KindEdits>> {
    let mut kinds = BTreeMap::<&str, Vec<_>>::new();
    trials.iter().for_each(|trial| kinds.entry(&trial.probe.kind).or_default().push(trial));
    let (mut observed, mut details) = (BTreeMap::<String, KindEdits>::new(), String::new());
    let first = kinds.values().flat_map(|trials| originals(catalog, trials, None)).collect();
    try_all(first, (catalog, adopter), &mut observed, &mut details).await?;
    let second = kinds
        .iter()
        .flat_map(|(kind, trials)| Some(originals(catalog, trials, Some(observed.get(*kind)?))));
    try_all(second.flatten().collect(), (catalog, adopter), &mut observed, &mut details).await?;
    std::fs::write(adopter.work.join("edits.jsonl"), details)?;
    Ok(observed)
}

async fn try_all(
    mut due: Vec<EditedCopy>,
    (catalog, adopter): (&Catalog, &Adopter<'_>),
    observed: &mut BTreeMap<String, KindEdits>,
    details: &mut String,
) -> Result<()> {
    let cache = adopter.cache()?;
    for size in ROUNDS {
        let copies = Vec::from_iter(due.drain(..).flat_map(|it| it.copies(size)));
        let is_new = |it: &&EditedCopy| cache.get::<Vec<Reaction>>(it).is_none();
        let new = Vec::from_iter(copies.iter().filter(is_new));
        for (position, batch) in new.chunks(COPIES_IN_A_CLUSTER).enumerate() {
            let left = new[position * COPIES_IN_A_CLUSTER..].iter().map(|it| it.edits.len());
            eprintln!("{} edits are left, {size} to a copy", left.sum::<usize>());
            edit_all(batch, adopter, &cache).await?;
        }
        for mut copy in copies {
            let reactions = cache.get::<Vec<Reaction>>(&copy).unwrap_or_default();
            let (mut again, mut has_moved) = (Vec::new(), false);
            let mut last_value = Value::Null;
            for (edit, reaction) in copy.edits.drain(..reactions.len()).zip(reactions) {
                // That is a late answer to the edit before it.
                let is_echo = reaction
                    .substitute(&edit)
                    .is_some_and(|it| it.is_string() && *it == last_value);
                last_value = edit.new.clone();
                if is_echo {
                    continue;
                }
                // Once an object has named another resource, the controller may never take it back.
                if has_moved && matches!(reaction.standing, ObjectStanding::Failed(_)) {
                    again.push(edit);
                    continue;
                }
                let top = edit.path.split('.').next().unwrap_or_default();
                let is_identity = catalog
                    .mapping(&copy.probe.mapping)
                    .and_then(|it| it.spec.field(top))
                    .is_some_and(|it| it.identity);
                has_moved |=
                    is_identity && !matches!(reaction.standing, ObjectStanding::Refused(_));
                *details += &format!(
                    "{}\n",
                    serde_json::json!([copy.probe.kind, reaction.outcome(&edit), edit, reaction])
                );
                record(
                    observed.entry(copy.probe.kind.clone()).or_default(),
                    &edit,
                    &reaction,
                    &copy.object,
                );
            }
            copy.edits.extend(again);
            due.push(copy);
        }
    }
    Ok(())
}

fn record(own: &mut KindEdits, edit: &Edit, reaction: &Reaction, object: &Value) {
    let Some(outcome) = reaction.outcome(edit) else { return };
    own.record(&edit.path, edit.operation, outcome);
    let top = edit.path.split('.').next().unwrap_or_default();
    for block in reaction.replaced.iter().filter(|_| outcome == EditOutcome::Applied) {
        own.replaces.entry(block.clone()).or_default().insert(top.into());
    }
    let is_stated = |path: &&str| anywhere(&object["spec"], path, &|value| !is_blank(value));
    for cleared in reaction.cleared(edit).into_iter().filter(is_stated) {
        own.clears.entry(edit.path.clone()).or_default().insert(cleared.into());
    }
    if let Some(sent) = reaction.substitute(edit) {
        own.substitutes.entry(edit.path.clone()).or_default().insert(edit.operation, sent.clone());
    }
}

async fn edit_all(batch: &[&EditedCopy], adopter: &Adopter<'_>, cache: &ResultCache) -> Result<()> {
    let objects = Vec::from_iter(batch.iter().map(|it| &it.object));
    let secrets = batch.iter().flat_map(|it| &it.secrets);
    let stage = adopter.stage(&objects, secrets, batch.iter().map(|it| &it.probe)).await?;
    let editor = &Editor::new(&stage.server, &stage.plurals, &objects);
    let recorder = stage.proxy.recorder();
    // The longest first, so that none of them is left to run alone.
    let mut batch = batch.to_vec();
    batch.sort_by_key(|copy| std::cmp::Reverse(copy.edits.len()));
    let each = futures::stream::iter(batch)
        .map(|copy| async move { cache.put(copy, &react(copy, editor, recorder).await?) });
    each.buffer_unordered(COPIES_AT_ONCE).try_collect().await
}

impl EditedCopy {
    fn copies(&self, size: usize) -> Vec<Self> {
        let copy = |(position, edits): (usize, &[Edit])| {
            let old = &self.probe.number;
            let own = number::of(old, &position.to_string());
            let copy = Self { edits: edits.into(), ..self.clone() };
            let mut copy =
                number::replaced(&number::replaced(&copy, &number::twin(old), &own), old, &own);
            // A name without the number would be that of every copy.
            if !copy.object["metadata"]["name"].to_string().contains(&own) {
                copy.object["metadata"]["name"] = format!("n{own}").into();
            }
            copy
        };
        self.edits.chunks(size).enumerate().map(copy).collect()
    }
}

/// Each edit of a kind is tried once, on the first probe that was adopted cleanly and allows it.
///
/// A neighbour in a full probe can make a field seem stuck, as Autoclass does a bucket's class. So
/// the fields that `earlier` could not set are tried again on the least probe, which then decides.
fn originals(catalog: &Catalog, trials: &[&Trial], earlier: Option<&KindEdits>) -> Vec<EditedCopy> {
    let adopted = trials.iter().filter_map(|trial| {
        let conversion = trial.attempts.iter().rev().find(|it| it.bears_out())?.conversion;
        let object = conversion.objects.iter().find(|it| it["kind"] == *trial.probe.kind)?;
        Some((
            trial.probe,
            &catalog.mapping(&trial.probe.mapping)?.spec,
            object,
            &conversion.secrets,
        ))
    });
    let mut adopted = Vec::from_iter(adopted);
    // A full probe has values that are nobody's default.
    adopted.sort_by_key(|(probe, ..)| !probe.name.starts_with("full"));
    let mut known = KnownTexts::new();
    for edit in adopted
        .iter()
        .flat_map(|(_, spec, object, _)| choice::all(spec, object, &KnownTexts::new()))
    {
        known.entry(edit.path).or_default().extend(edit.old.as_str().map(str::to_owned));
    }
    let (mut tried, mut copies) = (BTreeSet::new(), Vec::new());
    for (probe, spec, object, secrets) in adopted {
        let mut edits = choice::all(spec, object, &known);
        edits.retain(|edit| {
            let is_first = tried.insert((edit.path.clone(), edit.operation));
            earlier.map_or(is_first, |it| {
                let is_stuck = matches!(
                    it.outcome(&edit.path, Operation::Set),
                    Some(EditOutcome::Ignored | EditOutcome::Fails)
                );
                is_stuck && !is_first && probe.name == "least"
            })
        });
        copies.push(EditedCopy {
            probe: probe.clone(),
            object: object.clone(),
            secrets: secrets.clone(),
            edits,
        });
    }
    copies
}

/// One for each edit, until the controller hangs. Each edit starts from the adopted resource.
async fn react(
    copy: &EditedCopy,
    editor: &Editor<'_>,
    recorder: &Recorder<MadeUpWorld>,
) -> Result<Vec<Reaction>> {
    let is_adopted =
        |it: &ObjectStanding| matches!(it, ObjectStanding::Ready | ObjectStanding::Written);
    if !is_adopted(&editor.apply(&copy.object, TIME_TO_ADOPT).await?) {
        return Ok(Vec::new());
    }
    let adopted = recorder.written(&copy.probe.number);
    let is_owned = |path: &str, _: &Value| hints::lists(&copy.probe.owned, path);
    let mut refusals = Vec::new();
    for edit in &copy.edits {
        refusals.push(editor.refusal(&edit.of(&copy.object)).await?);
    }
    let attempt = async |object: &Value| {
        recorder.rewind(&adopted);
        let standing = editor.apply(object, TIME_FOR_AN_EDIT).await?;
        anyhow::Ok(Reaction::new(standing, &recorder.rewind(&adopted), &is_owned))
    };
    let (mut reactions, mut is_used) = (Vec::new(), false);
    for (edit, refusal) in copy.edits.iter().zip(refusals) {
        if let Some(refusal) = refusal {
            reactions.push(Reaction::new(ObjectStanding::Refused(refusal), &[], &is_owned));
            continue;
        }
        let mut reaction = attempt(&edit.of(&copy.object)).await?;
        // The controller may be answering to the way back from the last edit.
        let is_doubtful = reaction.has_written && !reaction.carries(edit)
            || reaction.outcome(edit) == Some(EditOutcome::Fails);
        if is_doubtful && is_used && !reaction.standing.is_cut_short() {
            attempt(&copy.object).await?;
            reaction = attempt(&edit.of(&copy.object)).await?;
        }
        let is_stuck = reaction.standing.is_cut_short();
        // What the last edit has made of the object may be what is refused.
        if matches!(reaction.standing, ObjectStanding::Refused(_))
            || is_stuck && is_used && !reaction.carries(edit)
        {
            return Ok(reactions);
        }
        reactions.push(reaction);
        if is_stuck {
            return Ok(reactions);
        }
        is_used = true;
    }
    attempt(&copy.object).await?;
    Ok(reactions)
}
