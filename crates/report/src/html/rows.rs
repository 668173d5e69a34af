//! An object's rows, with a marked one for each finding about a field.

use std::collections::HashMap;

use tf2kcc_core::model::finding::{Finding, Severity};
use tf2kcc_core::model::report::{Entry, FieldRow, ObjectSummary, RowOutcome};

/// Each with the word for its outcome.
pub fn of(entry: &Entry, object: &ObjectSummary) -> Vec<(&'static str, FieldRow)> {
    let mut rows: Vec<_> =
        object.fields.iter().map(|row| (word(row.outcome), row.clone())).collect();
    let paths = object.fields.iter().enumerate();
    let mut positions: HashMap<&str, usize> = paths
        .flat_map(|(position, row)| [(&*row.attribute, position), (&*row.field, position)])
        .collect();
    let is_about_it = |finding: &&Finding| {
        let file = finding.location.as_ref().map_or(&entry.objects[0].file, |it| &it.file);
        finding.severity > Severity::Note && *file == object.file
    };
    for finding in entry.findings.iter().filter(is_about_it) {
        let Some(path) = &finding.field else { continue };
        let position = *positions.entry(path).or_insert_with(|| {
            rows.push((SEE_FINDING, row_for(path, finding)));
            rows.len() - 1
        });
        let (word, row) = &mut rows[position];
        if matches!(
            row.outcome,
            RowOutcome::Same | RowOutcome::MadeExplicit | RowOutcome::LeftAlone
        ) {
            *word = SEE_FINDING;
        }
    }
    rows
}

const SEE_FINDING: &str = "see finding";

fn word(outcome: RowOutcome) -> &'static str {
    match outcome {
        RowOutcome::Same => "same",
        RowOutcome::MadeExplicit => "made explicit",
        RowOutcome::LeftAlone => "left alone",
        RowOutcome::Differs => "differs",
        RowOutcome::NotCompared => "not compared",
        RowOutcome::NotExpressible => "not expressible",
    }
}

fn row_for(path: &str, finding: &Finding) -> FieldRow {
    let is_in_manifest = path.starts_with("spec") || path.starts_with("metadata.");
    let is_in_manifest = is_in_manifest && finding.live_value.is_none();
    let (attribute, field) = if is_in_manifest { ("", path) } else { (path, "") };
    FieldRow {
        attribute: attribute.to_owned(),
        source_value: finding.source_value.clone(),
        field: field.to_owned(),
        manifest_value: finding.manifest_value.clone(),
        outcome: RowOutcome::Differs,
        target: None,
    }
}
