//! Moves what a handover holds back to `review/`, and moves it back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::policies;
use super::scaffold::Scaffold;
use super::slots::Slot;
use crate::digest;
use crate::engine::Job;
use crate::engine::judgement::Judgement;
use crate::engine::verified::Verified;
use crate::estate::Estate;
use crate::hint::hinted;
use crate::manifest::read;
use crate::model::ledger::{Hold, Phase};
use crate::model::settings::Settings;
use crate::output::changes::Changes;
use crate::output::folder::{File, Folder};
use crate::output::layout::{self, Area};

/// Marks the line of a user's kustomization that lists a file which is held back.
const MARK: &str = "# held back: ";

/// The hold that a migration leaves on a resource.
pub(super) fn after(
    slot: &Slot,
    estate: &Estate,
    outcomes: &[Verified],
    judgement: &Judgement,
) -> Option<Hold> {
    let object = outcomes[slot.subjects[0]].object.as_ref()?;
    let is_listed = |file: &str| Area::of(file) == Area::Manifests;
    let earlier = slot.record.and_then(|record| record.hold);
    if earlier.is_some_and(Hold::is_of_handover) && !is_listed(&object.file) {
        return earlier;
    }
    let mut owners = slot.subjects.iter().flat_map(|subject| &estate.subjects[*subject].owners);
    let is_open = owners.any(|owner| judgement.holds_back(*owner));
    (is_open && (is_listed(&object.file) || policies::has_left(slot, object)))
        .then_some(Hold::Findings)
}

/// `holds` says by identity why a resource is held back, or that it no longer is.
pub fn relocate(holds: &BTreeMap<&str, Option<Hold>>, job: Job) -> Result<Changes> {
    let (folder, mut ledger) = (job.folder, job.folder.ledger.clone());
    let files: HashMap<&str, &File> = folder.files.iter().map(|it| (&*it.path, it)).collect();
    let (mut moves, mut wanted) = (BTreeMap::new(), BTreeMap::new());
    for (identity, hold) in holds {
        if hold.is_some() {
            ledger.set_phase(identity, Phase::Generated);
        }
        let Some(record) = ledger.resources.get_mut(*identity) else { continue };
        (record.hold, record.needs_refresh) = (*hold, false);
        let area = if hold.is_some() { Area::Review } else { Area::Manifests };
        let file = files.get(&*record.file).filter(|file| Area::of(&file.path) != area);
        let Some((file, text)) = file.and_then(|file| Some((file, whole_text(file)?))) else {
            continue;
        };
        let below = file.path.split_once('/').unwrap_or_default().1;
        let path = format!("{}/{below}", area.name());
        if files.contains_key(&*path) || layout::is_kustomization(&file.path) {
            return Err(cannot_move(&file.path, &format!("it cannot become {path}")));
        }
        let (digests, _) = moves.entry(&*file.path).or_insert_with(|| {
            let digests = [file.stored().unwrap_or_default(), &text].map(digest::of_text);
            wanted.insert(path.clone(), text.into_owned());
            (digests, path.clone())
        });
        if record.file_digest == digests[0] {
            record.file_digest.clone_from(&digests[1]);
        }
        record.file = path;
    }
    if let Some(record) = ledger.resources.values().find(|it| moves.contains_key(&*it.file)) {
        let cause = format!("it also holds {}, which must stay", record.name);
        return Err(cannot_move(&record.file, &cause));
    }

    let has_objects = |file: &&File| {
        let objects = file.text.iter().flat_map(|text| read::resources(text).unwrap_or_default());
        file.is_replaceable || objects.count() > 0
    };
    let staying =
        folder.files.iter().filter(|it| !moves.contains_key(&*it.path)).filter(has_objects);
    let listed = staying.map(|file| &file.path).chain(wanted.keys());
    let listed =
        listed.filter(|it| Area::of(it) == Area::Manifests && !layout::is_kustomization(it));
    let listed: BTreeSet<String> = listed.cloned().collect();
    // The folder keeps the shape that the flags of `migrate` have given it.
    let units = Some(ledger.scaffolding.units);
    let settings = &Settings { units, overlays: BTreeMap::new(), ..job.settings.clone() };
    let scaffold = Scaffold::plan(&mut wanted, &listed, &mut ledger, Job { settings, ..job });
    wanted.extend(scaffold.files);
    let paths = Vec::from_iter(moves.iter().map(|(from, (_, to))| (*from, to.as_str())));
    wanted.extend(relisted(folder, &paths, &scaffold.remove, &wanted));
    let remove = moves.keys().map(|path| (*path).to_owned()).chain(scaffold.remove).collect();
    let changes = Changes::new(folder, wanted, remove, ledger, Vec::new());
    match changes.applied_to(folder).unbuildable.zip(paths.first()) {
        Some((cause, (first, _))) => Err(cannot_move(first, &format!("then {cause}"))),
        None => Ok(changes),
    }
}

fn cannot_move(path: &str, cause: &str) -> anyhow::Error {
    hinted(
        format!(
            "{path} must move, since only what is handed over may be in manifests/, but {cause}"
        ),
        "give the object a file of its own that no patch names, or move it yourself and run `tf2kcc migrate`",
    )
}

/// An overlay's patch means nothing in another place, so it goes as the object that it builds.
fn whole_text(file: &File) -> Option<std::borrow::Cow<'_, str>> {
    let Some(patch) = file.patch.as_ref().filter(|patch| patch.target.is_some()) else {
        return file.stored().map(Into::into);
    };
    let comments = patch.stored.lines().take_while(|line| line.starts_with('#'));
    Some(comments.flat_map(|line| [line, "\n"]).chain([file.text.as_deref().ok()?]).collect())
}

/// The user's kustomizations, with a comment in place of each line that lists what leaves.
fn relisted(
    folder: &Folder,
    moves: &[(&str, &str)],
    removed: &[String],
    written: &BTreeMap<String, String>,
) -> Vec<(String, String)> {
    let folder_of = |path: &'_ str| {
        path.trim_end_matches("kustomization.yaml").trim_end_matches('/').to_owned()
    };
    let leaving =
        moves.iter().map(|it| it.0.to_owned()).chain(removed.iter().map(|it| folder_of(it)));
    let leaving = BTreeSet::from_iter(leaving);
    let coming = BTreeSet::from_iter(written.keys().map(|it| folder_of(it)));
    let relist = |file: &File| {
        let home = folder_of(&file.path);
        let path_in = |line: &str| {
            let entry = line
                .trim()
                .strip_prefix("- ")?
                .split(" #")
                .next()?
                .trim()
                .trim_matches(['"', '\'']);
            Some(format!("{home}/{}", entry.trim_start_matches("./").trim_end_matches('/')))
        };
        let line = |line: &str| match line.strip_prefix(MARK) {
            Some(own) if path_in(own).is_some_and(|it| coming.contains(&it)) => own.to_owned(),
            None if path_in(line).is_some_and(|it| leaving.contains(&it)) => {
                format!("{MARK}{line}")
            }
            _ => line.to_owned(),
        };
        Some((file.path.clone(), file.stored()?.split_inclusive('\n').map(line).collect()))
    };
    let all = folder.scaffold.values().chain(&folder.files);
    let users = all.filter(|it| !it.is_replaceable && it.path.ends_with("/kustomization.yaml"));
    users.filter_map(relist).collect()
}
