//! The report, and one file per format.

pub mod acceptance;
pub mod causes;
pub mod diff;
pub mod estate;
pub mod html;
pub mod junit;
pub mod manual;
pub mod markdown;
mod progress;
pub mod sarif;
pub mod terminal;
pub mod text;

#[cfg(test)]
mod tests {
    use super::*;

    fn renderings(report: &tf2kcc_core::model::report::Report) -> [String; 5] {
        let places = tf2kcc_core::model::places::Places::default();
        [
            terminal::render(report, &places, None, false),
            markdown::render(report, &places),
            junit::render(report, &places, Default::default()).unwrap(),
            sarif::render(report, &places),
            html::render(report, &places).unwrap(),
        ]
    }

    #[test]
    fn every_format_shows_a_rehearsals_outcome_and_both_values() {
        let report = serde_json::from_value(serde_json::json!({
            "version": 1, "kcc_version": "1.155.1", "sources": [], "secrets": [], "released": [],
            "resources": [{
                "source": "s", "address": "a.b", "type": "a", "verdict": "blocked", "objects": [],
                "rehearsal": {"outcome": "creates", "changes": ["tier"]},
                "findings": [{
                    "code": "rehearsal-changes", "severity": "blocked", "message": "m", "fix": "f",
                    "live_value": "IN-CLOUD", "sent_value": "IN-WRITE",
                }],
            }],
        }))
        .unwrap();
        let outcomes = ["1 creates", "1 creates", "rehearsal: creates", "1 creates", "\"creates\""];
        for (text, outcome) in renderings(&report).into_iter().zip(outcomes) {
            assert!(["IN-CLOUD", "IN-WRITE", outcome].iter().all(|it| text.contains(it)), "{text}");
        }
    }

    #[test]
    fn every_format_shows_both_values_of_a_drift() {
        let report: tf2kcc_core::model::report::Report = serde_json::from_value(serde_json::json!({
            "version": 1, "kcc_version": "1.155.1", "sources": [], "secrets": [], "released": [],
            "resources": [{
                "source": "s", "address": "a.b", "type": "a", "verdict": "review", "objects": [],
                "findings": [{
                    "code": "drift", "severity": "review", "message": "m", "fix": "f",
                    "source_value": "IN-STATE", "live_value": "IN-CLOUD",
                }],
            }],
        }))
        .unwrap();
        for text in renderings(&report) {
            assert!(text.contains("IN-STATE") && text.contains("IN-CLOUD"), "{text}");
        }
    }
}
