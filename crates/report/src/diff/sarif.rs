//! SARIF 2.1.0: a result for each finding, and for each edit that is not simply applied.

use std::collections::BTreeMap;

use serde_json::json;
use tf2kcc_core::model::diff::Diff;

use super::{by_urgency, headline, remarks};
use crate::sarif::{MOST_RESULTS, level, literal, log, physical, rule};
use crate::text::{self, visible};

pub fn render(diff: &Diff) -> String {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    let all = by_urgency(diff)
        .into_iter()
        .flat_map(|object| remarks(object).into_iter().map(move |it| (object, it)));
    for (object, finding) in all {
        rules.entry(finding.code.clone()).or_insert_with(|| rule(&finding.code, finding.severity));
        let message = format!("{}: {}", visible(&object.title()), text::lines(&finding).join("\n"));
        let identity = json!([object.title(), finding.code, finding.field]).to_string();
        results.push(json!({
            "ruleId": finding.code,
            "level": level(finding.severity),
            "message": {"text": literal(&message)},
            "locations": [physical(finding.location.as_ref().unwrap_or(&object.location))],
            "partialFingerprints": {"tf2kcc/v1": tf2kcc_core::digest::hex(identity, 32)},
        }));
    }
    let left_out = results.len().saturating_sub(MOST_RESULTS);
    results.truncate(MOST_RESULTS);
    let properties = json!({"summary": headline(diff), "kccVersion": diff.kcc_version, "resultsLeftOut": left_out, "warnings": diff.warnings});
    log(json!({"properties": properties}), rules.into_values().collect(), results)
}
