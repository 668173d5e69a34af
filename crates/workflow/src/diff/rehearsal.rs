//! `diff --rehearse`: the controller adopts the old side of each changed object, and gets the new.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use tf2kcc_core::diff::inventory::Inventory;
use tf2kcc_core::diff::{Tree, rehearsed};
use tf2kcc_core::model::diff::{Action, Diff, ObjectDiff};
use tf2kcc_rehearsal::cast::{Cast, CastMember};
use tf2kcc_rehearsal::redaction::Redactor;
use tf2kcc_rehearsal::results;

use crate::criteria::Criteria;
use crate::staging::Staging;

/// An object that goes is not tried.
pub fn add(
    diff: &mut Diff,
    staging: &Staging,
    ([old, new], secrets): ([&Tree; 2], Vec<Value>),
    Criteria { catalog, settings }: &Criteria,
) -> Result<()> {
    let member = |object: &ObjectDiff| match (object.action, object.manifests.clone()) {
        (Action::Update, [Some(old), new]) => Some(CastMember::of(old, new)),
        (Action::Create, [_, Some(new)]) => Some(CastMember::of(new, None)),
        _ => None,
    };
    let (wave, changed): (Vec<_>, Vec<_>) =
        diff.objects.iter_mut().filter_map(|it| Some((member(it)?, it))).unzip();
    if wave.is_empty() {
        return Ok(());
    }
    let (old, new) = (Inventory::of(old)?, Inventory::of(new)?);
    let mut resources = Vec::from_iter(new.resources.into_iter().chain(old.resources));
    // Two environments may use the same names, so an object beside a changed one is preferred.
    let folders = HashSet::<_>::from_iter(
        changed.iter().map(|it| Path::new(&it.location.file).parent().map(Path::to_owned)),
    );
    resources.sort_by_key(|(_, location)| {
        folders.contains(&Path::new(&location.file).parent().map(Path::to_owned))
    });
    let beside = [secrets, old.others, new.others].concat();
    let cast = Cast::of_objects(wave, resources.into_iter().map(|it| it.0.json), &beside, catalog);
    let redactor = Arc::new(Redactor::of_cast(&cast, catalog, &settings.secret_marks));
    let staged = staging.perform(&cast, &beside, catalog, &redactor)?;
    for (object, seen) in
        changed.into_iter().zip(results::of_edits(&cast, &staged.acts, catalog, &redactor))
    {
        rehearsed::add(object, seen, staged.sees_refusals);
    }
    Ok(())
}
