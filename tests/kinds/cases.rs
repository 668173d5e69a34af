//! The cases in `fixtures/adoption`: each a fault that the real controller showed, as the manifest
//! or the verdict that is right.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{migrated, project_file};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AdoptionCase {
    #[serde(rename = "type")]
    terraform_type: String,
    attributes: Value,
    verdict: String,
    /// Of all findings but notes, in alphabetical order.
    #[serde(default)]
    codes: Vec<String>,
    /// By JSON pointer; null if the spec must not have it.
    #[serde(default)]
    spec: BTreeMap<String, Value>,
}

#[test]
fn each_case_has_its_verdict_and_its_values() {
    let mut count = 0;
    for file in std::fs::read_dir(project_file("fixtures/adoption")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let cases: BTreeMap<String, AdoptionCase> = serde_saphyr::from_str(&text).unwrap();
        for (title, case) in cases {
            println!("{title}");
            let address = format!("{}.it", case.terraform_type);
            let (report, spec) = migrated(&address, case.attributes);
            let codes = Vec::from_iter(case.codes.iter().map(String::as_str));
            report.expect_once_read(&address, &case.verdict, &codes);
            for (pointer, value) in &case.spec {
                assert_eq!(spec.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer}");
            }
            count += 1;
        }
    }
    assert!(count > 0);
}
