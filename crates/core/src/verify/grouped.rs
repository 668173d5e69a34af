//! What a grant needs besides the six checks when it stands in a policy.

use std::borrow::Cow;

use tf2kcc_catalog::grouping::GROUPING;

use super::{Verifier, codes, schema};
use crate::estate::Subject;
use crate::manifest::{Object, grouped};
use crate::model::finding::Finding;

/// Check 1 for the policy as a whole. Its grants have its version and metadata, and report those.
pub fn check_policy(policy: &Object) -> Vec<Finding> {
    let mut findings = schema::check(&GROUPING.policy, policy);
    let is_repeated = |field: &String| field == "apiVersion" || field.starts_with("metadata");
    findings.retain(|finding| !finding.field.as_ref().is_some_and(is_repeated));
    findings
}

/// Gives the grant with its member spelt out, and what is wrong with its being in a policy.
pub(super) fn resolve<'a>(
    subject: &Subject,
    grant: &'a Object,
    verifier: &Verifier,
    is_applied_as_a_whole: bool,
) -> (Cow<'a, Object>, Vec<Finding>) {
    let (mut findings, kind) = (Vec::new(), &GROUPING.policy.kind);
    if grant.grant.is_none() {
        return (Cow::Borrowed(grant), findings);
    }
    if !GROUPING.takes(subject.mapping) {
        let message = format!("On this kind of target, an {kind} writes the policy or fails.");
        let fix = format!("Give the grant an {} of its own.", GROUPING.grant_kind);
        findings.push(Finding::new(codes::MUST_OMIT, message).at("spec.resourceRef").fix(fix));
    }
    if let Some(why) =
        GROUPING.policy.why_unobserved().filter(|_| verifier.settings.require_observed)
    {
        findings.push(Finding::new(codes::NOT_OBSERVED, format!("{kind} is not observed: {why}.")));
    }
    let resolved = grouped::with_member(grant, |field, value| {
        let (member, account) = verifier.directory.resolve(field, value, &grant.name())?;
        if account.held_back && is_applied_as_a_whole {
            let message = "Its account is not among the verified objects that are applied with it.";
            findings.push(Finding::new(codes::UNRESOLVED_REFERENCE, message).at("spec.memberFrom"));
        }
        Some(member)
    });
    (resolved, findings)
}
