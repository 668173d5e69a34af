//! What `tf2kcc diff` reports, in each format.

pub mod html;
pub mod junit;
pub mod markdown;
pub mod sarif;
pub mod terminal;

use serde_json::Value;
use tf2kcc_core::diff::codes;
use tf2kcc_core::model::diff::{
    Action, Basis, Diff, Effect, FieldEdit, FieldWrite, ObjectDiff, Prediction,
};
use tf2kcc_core::model::finding::{Finding, Location, Severity};

use super::causes::abridged;
use super::text::counted;

const LONGEST_VALUE: usize = 160;

fn headline(diff: &Diff) -> String {
    if diff.objects.is_empty() {
        return "No changes.".into();
    }
    let count = |action| diff.objects.iter().filter(|it| it.action == action).count();
    let counts = Action::ALL[..4].iter().map(|it| format!("{} to {}", count(*it), it.name()));
    let troubled = diff.objects.iter().filter(|it| !it.is_clean()).count();
    let verdict = match troubled {
        0 => String::new(),
        1 => " 1 object needs a look.".into(),
        _ => format!(" {} need a look.", counted(troubled, "object")),
    };
    format!("Plan: {}.{verdict}", Vec::from_iter(counts).join(", "))
}

fn releases(diff: &Diff) -> String {
    match diff.from_kcc_version == diff.kcc_version {
        true => format!("Judged for Config Connector {}.", diff.kcc_version),
        false => format!(
            "Judged for Config Connector going from {} to {}.",
            diff.from_kcc_version, diff.kcc_version
        ),
    }
}

/// Those that need a look come first.
fn by_urgency(diff: &Diff) -> Vec<&ObjectDiff> {
    let mut objects = Vec::from_iter(&diff.objects);
    objects.sort_by_key(|it| it.is_clean());
    objects
}

fn fate(object: &ObjectDiff) -> &'static str {
    match object.action {
        Action::Create => "will be created",
        Action::Update => "is edited",
        Action::Abandon => "will be abandoned",
        Action::Delete => "will be deleted",
        Action::None => "is unchanged",
    }
}

fn shown(value: &Option<Value>) -> String {
    value.as_ref().map_or("(none)".into(), |value| abridged(value, LONGEST_VALUE))
}

/// As in `ignored` or `applied, by rule`.
fn label(prediction: &Prediction) -> String {
    let remark = match prediction.basis {
        _ if prediction.harmless => ", harmless",
        Basis::Rule => ", by rule",
        Basis::Rehearsed => ", rehearsed",
        _ => "",
    };
    format!("{}{remark}", prediction.effect.name())
}

/// With the prediction, where a rehearsal has overturned it.
fn field_label(field: &FieldEdit) -> String {
    let overturned = field.predicted.filter(|it| *it != field.prediction.effect);
    label(&field.prediction)
        + &overturned.map(|it| format!(", predicted {}", it.name())).unwrap_or_default()
}

/// What a rehearsal has shown: a sentence, and a line for each write.
fn rehearsed(object: &ObjectDiff) -> Option<(String, Vec<String>)> {
    let seen = object.rehearsal.as_ref()?;
    let line = |start: &str, write: &FieldWrite| {
        let [live, sent] = [&write.live, &write.sent]
            .map(|it| shown(&Some(it.clone()).filter(|it| !it.is_null())));
        format!("{start} {}: {live} -> {sent}", write.path)
    };
    let writes = seen
        .writes
        .iter()
        .map(|it| line("writes", it))
        .chain(seen.drift.iter().map(|it| line("drift", it)));
    Some((format!("Rehearsed: {}.", seen.outcome.name()), writes.collect()))
}

fn severity(prediction: &Prediction) -> Severity {
    match prediction.effect {
        _ if prediction.is_clean() => Severity::Note,
        Effect::Ignored => Severity::Review,
        _ => Severity::Blocked,
    }
}

/// Its findings, and one for each edit that is not simply applied.
fn remarks(object: &ObjectDiff) -> Vec<Finding> {
    let of_field = |FieldEdit { path, old, new, prediction, line, .. }: &FieldEdit| {
        let code = match prediction.effect {
            _ if prediction.harmless => return None,
            Effect::Applied => return None,
            Effect::Ignored => codes::IGNORED,
            Effect::Unknown => codes::UNKNOWN,
            Effect::Fails => codes::FAILS,
            Effect::Refused => codes::REFUSED,
        };
        let message = format!(
            "From {} to {}: {}. {}",
            shown(old),
            shown(new),
            label(prediction),
            prediction.cause
        );
        let location = Some(Location { line: *line, ..object.location.clone() });
        let fix = prediction.fix.clone().map_or(code.fix.into(), Into::into);
        Some(Finding { location, fix, ..Finding::new(code, message).at(path) })
    };
    object.fields.iter().filter_map(of_field).chain(object.findings.iter().cloned()).collect()
}

/// None where there is nothing to do.
fn advice(finding: &Finding) -> Option<&str> {
    Some(&*finding.fix).filter(|fix| !fix.starts_with("Nothing"))
}
