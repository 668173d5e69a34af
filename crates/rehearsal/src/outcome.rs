//! What adoption would do to a resource, from the controller's requests and its last word.

use serde::{Deserialize, Serialize};
use tf2kcc_gcp::write;

use super::effect::{self, FieldChange, ServerOwned};
use super::recorder::Exchange;
use super::recorder::UNINTERPRETED;
use super::settling::ObjectStanding;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AdoptionOutcome {
    Untouched,
    /// It writes, and nothing differs but its own label.
    Label,
    Changes(Vec<FieldChange>),
    /// With the request.
    Creates(String),
    Fails(String),
    Refused(String),
    Waits(String),
    NotJudged(String),
}

impl AdoptionOutcome {
    /// `standings` are those of the resource's objects, and `exchanges` the requests about it.
    pub fn of(standings: &[ObjectStanding], exchanges: &[Exchange], is_owned: ServerOwned) -> Self {
        let (mut changes, mut has_written) = (Vec::<FieldChange>::new(), false);
        for exchange in exchanges {
            let Exchange::Write { call, live } = exchange else { continue };
            if tf2kcc_catalog::shapes::only_ensures(&call.url) {
                has_written = true;
                continue;
            }
            let replacement = write::as_replacement(call);
            let (call, live) =
                replacement.as_ref().map_or((call, live.as_ref()), |(it, old)| (it, Some(old)));
            let Some(live) = live else {
                return Self::Creates(format!("{} {}", call.method, call.key()));
            };
            has_written = true;
            for change in effect::changes(call, live, is_owned) {
                if !changes.contains(&change) {
                    changes.push(change);
                }
            }
        }
        if !changes.is_empty() {
            return Self::Changes(changes);
        }
        let trouble = |standing: &ObjectStanding| match standing {
            ObjectStanding::Ready => None,
            ObjectStanding::Written if has_written => None,
            ObjectStanding::Written => Some(Self::NotJudged("its write was not seen".into())),
            ObjectStanding::Stopped(_) => {
                Some(Self::NotJudged("the controller did not get to the end of its writes".into()))
            }
            ObjectStanding::Refused(said) => Some(Self::Refused(said.clone())),
            ObjectStanding::Failed(said) | ObjectStanding::Waiting(said)
                if said.contains(UNINTERPRETED) =>
            {
                Some(Self::NotJudged(UNINTERPRETED.into()))
            }
            ObjectStanding::Failed(said) => Some(Self::Fails(said.clone())),
            ObjectStanding::Waiting(said) => Some(Self::Waits(said.clone())),
        };
        standings.iter().find_map(trouble).unwrap_or(match has_written {
            true => Self::Label,
            false if exchanges.is_empty() => Self::NotJudged("it was not seen to read".into()),
            false => Self::Untouched,
        })
    }

    pub fn is_clean(&self) -> bool {
        matches!(self, Self::Untouched | Self::Label)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Untouched => "untouched",
            Self::Label => "label",
            Self::Changes(_) => "changes",
            Self::Creates(_) => "creates",
            Self::Fails(_) => "fails",
            Self::Refused(_) => "refused",
            Self::Waits(_) => "waits",
            Self::NotJudged(_) => "not-judged",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use tf2kcc_gcp::call::ApiCall;

    #[test]
    fn only_a_ready_object_with_harmless_requests_is_clean() {
        let call = ApiCall::get("https://pubsub.googleapis.com/v1/projects/p/topics/t");
        let read = Exchange::Read { call: call.clone(), status: 200 };
        let write = |body, live| Exchange::Write {
            call: ApiCall { method: "PATCH".into(), body, ..call.clone() },
            live,
        };
        let dns = |deletions| {
            let url = "https://dns.googleapis.com/dns/v1/projects/p/managedZones/z/changes".into();
            let body = json!({"deletions": deletions, "additions": [{"ttl": 2}]});
            Exchange::Write { call: ApiCall { method: "POST".into(), url, body }, live: None }
        };
        let label = write(json!({"labels": {"managed-by-cnrm": "true"}}), Some(json!({})));
        for (standing, exchanges, expected) in [
            (ObjectStanding::Ready, vec![read.clone()], "untouched"),
            (ObjectStanding::Ready, vec![], "not-judged"),
            (ObjectStanding::Ready, vec![label.clone()], "label"),
            (ObjectStanding::Written, vec![label.clone()], "label"),
            (ObjectStanding::Failed("no".into()), vec![label.clone()], "fails"),
            (
                ObjectStanding::Ready,
                vec![label, write(json!({"a": 1}), Some(json!({})))],
                "changes",
            ),
            (ObjectStanding::Failed("no".into()), vec![write(json!({}), None)], "creates"),
            (ObjectStanding::Failed("no".into()), vec![dns(json!([{"ttl": 1}]))], "changes"),
            (ObjectStanding::Failed("no".into()), vec![dns(json!([]))], "creates"),
            (ObjectStanding::Failed(format!("desc = {UNINTERPRETED}")), vec![], "not-judged"),
            (ObjectStanding::Waiting("DependencyNotFound".into()), vec![read], "waits"),
        ] {
            assert_eq!(
                AdoptionOutcome::of(&[standing], &exchanges, &|_, _| false).name(),
                expected
            );
        }
    }

    #[test]
    fn to_ask_for_a_service_agent_again_creates_nothing() {
        let outcome = |verb: &str| {
            let url =
                format!("https://serviceusage.googleapis.com/v1beta1/projects/p/services/s:{verb}");
            let call = tf2kcc_gcp::call::ApiCall {
                method: "POST".into(),
                url,
                body: serde_json::Value::Null,
            };
            AdoptionOutcome::of(
                &[ObjectStanding::Written],
                &[Exchange::Write { call, live: None }],
                &|_, _| false,
            )
            .name()
        };
        assert_eq!([outcome("generateServiceIdentity"), outcome("enable")], ["label", "creates"]);
    }
}
