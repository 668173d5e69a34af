//! The report, and one file per format.

mod acceptance;
pub mod causes;
pub mod format;
pub mod html;
pub mod junit;
pub mod manual;
pub mod markdown;
pub mod places;
mod progress;
pub mod sarif;
pub mod terminal;
pub mod text;

#[cfg(test)]
mod tests {
    use super::*;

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
        let places = places::Places::default();
        for text in [
            terminal::render(&report, &places, None, false),
            markdown::render(&report, &places),
            junit::render(&report, &places, Default::default()).unwrap(),
            sarif::render(&report, &places),
            html::render(&report, &places).unwrap(),
        ] {
            assert!(text.contains("IN-STATE") && text.contains("IN-CLOUD"), "{text}");
        }
    }
}
