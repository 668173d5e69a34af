//! Check 6: the catalog's hazards, for the target release.

use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::model::Hazard;
use tf2kcc_catalog::template;
use tf2kcc_catalog::value::lookup;

use crate::estate::Subject;
use crate::model::finding::Finding;

pub fn check(subject: &Subject, circumstances: Circumstances) -> Vec<Finding> {
    let hazards = subject.mapping.hazards.iter();
    let present =
        hazards.filter(|hazard| circumstances.all_hold(&hazard.when, subject.values.scope()));
    present.map(|hazard| finding(hazard, subject, circumstances)).collect()
}

fn finding(hazard: &Hazard, subject: &Subject, circumstances: Circumstances) -> Finding {
    let scope = subject.values.scope();
    // Quoting refuses a sealed secret, which holds a NUL; the template then stays as it is.
    let fix = template::render_with(
        &hazard.fix,
        |name| scope.variable(name),
        |text| shlex::try_quote(text).ok(),
    );
    let top_level = hazard
        .field
        .as_ref()
        .and_then(|name| subject.mapping.spec.field(name))
        .filter(|field| !field.secret);
    let has_secrets = |value: &serde_json::Value| crate::secrets::holds_sealed(value);
    let source_value =
        top_level.and_then(|field| field.read(scope)).map(|value| value.into_owned());
    let shows_manifest = top_level.is_some_and(|field| !field.is_block())
        && !source_value.as_ref().is_some_and(has_secrets);
    Finding {
        code: hazard.code.clone().into(),
        severity: hazard.severity,
        field: hazard.field.as_ref().map(|field| format!("spec.{field}")),
        manifest_value: hazard
            .field
            .as_ref()
            .filter(|_| shows_manifest)
            .and_then(|field| lookup(circumstances.spec, field))
            .cloned(),
        source_value,
        ..Finding::new(super::codes::VALUE_DIFFERS, &hazard.message)
            .fix(fix.unwrap_or_else(|| hazard.fix.clone()))
    }
}
