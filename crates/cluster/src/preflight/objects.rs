//! Whether a member may be applied, clashes with no object, and finds what it refers to.

use std::collections::BTreeSet;

use tf2kcc_catalog::value::items;

use super::{Applier, Survey};
use crate::installation::Seen;
use crate::object::{ObjectName, is_being_deleted};
use crate::problem::Problem;
use crate::readiness::Readiness;
use crate::wave::{Wave, WaveMember};

pub fn problems(
    member: &WaveMember,
    wave: &Wave,
    survey: &Survey,
    applier: Applier,
    warnings: &mut BTreeSet<String>,
) -> Vec<Problem> {
    let mut problems = Vec::from_iter(denied(member, survey));
    problems.extend(same_name(member, survey, applier));
    problems.extend(same_resource(member, survey));
    for (_, name) in member.references.iter().filter(|(_, name)| !wave.contains(name)) {
        problems.extend(unusable_reference(name, survey, warnings));
    }
    for (name, key) in member.secrets() {
        problems.extend(missing_secret(&member.name.namespace, name, key, survey, warnings));
    }
    problems
}

fn denied(member: &WaveMember, survey: &Survey) -> Option<Problem> {
    let ObjectName { kind, namespace, .. } = &member.name;
    let verbs =
        survey.denied.get(&(kind.clone(), namespace.clone())).filter(|verbs| !verbs.is_empty())?;
    Some(Problem::new(
        format!("you may not {} {kind} objects in {namespace}", verbs.join(", ")),
        "ask the cluster's administrator for that, or let a GitOps tool apply and use --no-apply",
    ))
}

fn same_name(member: &WaveMember, survey: &Survey, applier: Applier) -> Option<Problem> {
    let existing = survey.existing.get(&member.name)?;
    if is_being_deleted(existing) {
        Some(Problem::new("an object of this name is being deleted", "wait until it is gone"))
    } else if !survey.holds(member) {
        Some(Problem::new(
            "an object of this name already stands for another cloud resource",
            "use another namespace, or change `metadata.name` in the manifest and in those that refer to it",
        ))
    } else if applier == Applier::Tf2kcc && !member.applied_before {
        Some(Problem::new(
            "this object is already in the cluster, and tf2kcc did not apply it from this folder",
            "if a GitOps tool or a person did, check its adoption with --no-apply",
        ))
    } else {
        None
    }
}

fn same_resource(member: &WaveMember, survey: &Survey) -> Option<Problem> {
    let rival = member
        .resources()
        .filter_map(|it| survey.claims.get(it))
        .flatten()
        .find(|name| **name != member.name)?;
    Some(Problem::new(
        format!("{rival} already claims the same cloud resource, and the two would fight"),
        "leave this one out with --exclude, or set `deletion-policy: abandon` on that object and delete it",
    ))
}

fn unusable_reference(
    name: &ObjectName,
    survey: &Survey,
    warnings: &mut BTreeSet<String>,
) -> Option<Problem> {
    match survey.referenced.get(name)? {
        Seen::Absent => Some(Problem::new(
            format!("it refers to {name}, which is neither in this wave nor in the cluster"),
            "hand that object over first, or widen --include",
        )),
        Seen::Found(object) => match Readiness::of(object) {
            Readiness::Failed(said) => Some(Problem::new(
                format!("it refers to {name}, which is not Ready: {said}"),
                "see to that object first",
            )),
            Readiness::Ready | Readiness::Pending(_) => None,
        },
        Seen::Hidden => {
            warnings.insert(format!("you may not read {name}, which the wave refers to"));
            None
        }
    }
}

fn missing_secret(
    namespace: &str,
    name: &str,
    key: &str,
    survey: &Survey,
    warnings: &mut BTreeSet<String>,
) -> Option<Problem> {
    match survey.secrets.get(&(namespace.to_owned(), name.to_owned()))? {
        Seen::Found(keys) if items(keys).iter().any(|found| found == key) => None,
        Seen::Hidden => {
            warnings.insert(format!("you may not read the Secret {namespace}/{name}; an object that misses it never turns Ready"));
            None
        }
        Seen::Found(_) | Seen::Absent => Some(Problem::new(
            format!(
                "it needs the key `{key}` of the Secret {namespace}/{name}, which the cluster lacks"
            ),
            "create it with the value that the resource has today",
        )),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wave::tests::member;

    fn causes(member: &WaveMember, survey: &Survey, applier: Applier) -> String {
        let wave = Wave::new(vec![member.clone(), self::member("inside", &[])]);
        let problems = problems(member, &wave, survey, applier, &mut BTreeSet::new());
        problems.into_iter().map(|problem| problem.cause).collect::<Vec<_>>().join("; ")
    }

    /// A cluster with one topic of this name, which stands for `resource`.
    fn holding(name: &str, resource: &str) -> Survey {
        let WaveMember { name, manifest, .. } = member(name, &[]);
        Survey {
            existing: [(name.clone(), manifest)].into(),
            claims: [(resource.to_owned(), [name].into())].into(),
            ..Survey::default()
        }
    }

    #[test]
    fn an_object_of_the_same_name_must_be_ours_and_for_the_same_resource() {
        let new = member("a", &[]);
        let resumed = WaveMember { applied_before: true, ..new.clone() };
        assert!(
            causes(&new, &holding("a", "topics/a"), Applier::Tf2kcc).contains("did not apply it")
        );
        assert_eq!(causes(&new, &holding("a", "topics/a"), Applier::GitOps), "");
        assert_eq!(causes(&resumed, &holding("a", "topics/a"), Applier::Tf2kcc), "");
        for applier in [Applier::Tf2kcc, Applier::GitOps] {
            assert!(
                causes(&resumed, &holding("a", "topics/z"), applier)
                    .contains("another cloud resource")
            );
        }
    }

    #[test]
    fn another_object_for_the_same_resource_is_a_rival() {
        let judged = |resource: &str| {
            causes(&member("a", &[]), &holding("other", resource), Applier::Tf2kcc)
        };
        assert!(judged("topics/a").starts_with("PubSubTopic team/other already claims"));
        assert_eq!(judged("topics/other"), "");
    }

    #[test]
    fn a_reference_outside_the_wave_must_be_in_the_cluster() {
        let referrer = member("a", &["inside", "earlier"]);
        let judged = |seen: Seen| {
            let survey = Survey {
                referenced: [(member("earlier", &[]).name, seen)].into(),
                ..Survey::default()
            };
            causes(&referrer, &survey, Applier::Tf2kcc)
        };
        let failed =
            json!({"status": {"conditions": [{"type": "Ready", "reason": "UpdateFailed"}]}});
        assert!(judged(Seen::Absent).contains("team/earlier, which is neither"));
        assert!(judged(Seen::Found(failed)).contains("not Ready: UpdateFailed"));
        assert_eq!(judged(Seen::Found(json!({}))), "");
    }

    #[test]
    fn a_secret_must_have_its_key() {
        let mut member = member("a", &[]);
        member.manifest["spec"]["password"] =
            json!({"valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
        let judged = |seen: Seen| {
            let survey = Survey {
                secrets: [(("team".into(), "s".into()), seen)].into(),
                ..Survey::default()
            };
            causes(&member, &survey, Applier::Tf2kcc)
        };
        assert_eq!([judged(Seen::Found(json!(["k"]))), judged(Seen::Hidden)], ["", ""]);
        assert!(judged(Seen::Found(json!(["other"]))).contains("the key `k` of the Secret team/s"));
        assert!(judged(Seen::Absent).contains("which the cluster lacks"));
    }
}
