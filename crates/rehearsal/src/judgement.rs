//! From what was seen of the controller to an outcome for each object of the wave.

use std::collections::HashMap;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_gcp::ServerFields;

use super::cast::{Cast, CastMember};
use super::effect;
use super::outcome::AdoptionOutcome;
use super::recorder::Exchange;
use super::refusals::{BookedRefusal, RefusedRequest};
use super::settling::ObjectStanding;
use super::stage::Performance;
use tf2kcc_gcp::call::ApiCall;

/// In the order of the wave.
pub fn outcomes(cast: &Cast, seen: &Performance, catalog: &Catalog) -> Vec<AdoptionOutcome> {
    let (mut own, mut doubts) = (vec![Vec::new(); cast.members.len()], HashMap::new());
    for BookedRefusal { request, makers } in &seen.refusals {
        let suspects = if makers.is_empty() { suspects(request, cast, seen) } else { Vec::new() };
        makers.iter().for_each(|maker| own[*maker].push(request));
        match suspects[..] {
            [only] => own[only].push(request),
            _ => suspects
                .iter()
                .for_each(|it| doubts.entry(*it).or_insert_with(Vec::new).push(request)),
        }
    }
    let reads = seen.exchanges.iter().filter(|it| matches!(it, Exchange::Read { status: 200, .. }));
    let reads: HashMap<String, &Exchange> = reads.map(|it| (it.call().service(), it)).collect();
    let judge = |(position, member): (usize, &CastMember)| {
        let Some(standing) = &seen.standings[position] else {
            return AdoptionOutcome::NotJudged(why_not_applied(member, cast, seen));
        };
        let fields = ServerFields::of(catalog, member.mapping);
        let is_owned = |path: &str, value: &Value| fields.hold(path, value);
        let read = service(member).map_or(reads.values().next(), |service| reads.get(&service));
        let outcome = of_requests(standing, &own[position], read.copied(), &is_owned);
        let is_harmful = |request: &&&RefusedRequest| match request {
            RefusedRequest::Write { call, live: Some(live) } => {
                !effect::changes(call, live, &is_owned).is_empty()
            }
            _ => true,
        };
        match doubts.get(&position).into_iter().flatten().find(is_harmful) {
            Some(request) if outcome.is_clean() => AdoptionOutcome::NotJudged(format!(
                "this may have been for it, and no object's status says: {}",
                described(request)
            )),
            _ => outcome,
        }
    };
    cast.wave().iter().enumerate().map(judge).collect()
}

fn of_requests(
    standing: &ObjectStanding,
    requests: &[&RefusedRequest],
    read: Option<&Exchange>,
    is_owned: effect::ServerOwned,
) -> AdoptionOutcome {
    let (mut exchanges, mut unanswered) = (Vec::from_iter(read.cloned()), None);
    for request in requests {
        match (*request).clone() {
            RefusedRequest::Write { call, live } => exchanges.push(Exchange::Write { call, live }),
            RefusedRequest::Unanswered { .. } => unanswered = unanswered.or(Some(request)),
        }
    }
    match (AdoptionOutcome::of(std::slice::from_ref(standing), &exchanges, is_owned), unanswered) {
        (harm @ (AdoptionOutcome::Changes(_) | AdoptionOutcome::Creates(_)), _) => harm,
        (_, Some(request)) => AdoptionOutcome::NotJudged(described(request)),
        // All that it refers to was Ready before it was applied.
        (AdoptionOutcome::Waits(said), _) if !standing.is_cut_short() => {
            AdoptionOutcome::Fails(said)
        }
        (AdoptionOutcome::Waits(said), _) => AdoptionOutcome::NotJudged(format!(
            "the controller did not finish within --timeout: {said}"
        )),
        (outcome, _) => outcome,
    }
}

fn described(request: &RefusedRequest) -> String {
    let call = request.call();
    match request {
        RefusedRequest::Write { .. } => format!("{} {}", call.method, call.key()),
        RefusedRequest::Unanswered { why, .. } => format!("{} {}: {why}", call.method, call.key()),
    }
}

fn why_not_applied(member: &CastMember, cast: &Cast, seen: &Performance) -> String {
    let is_unready = |position: &&usize| seen.standings[**position] != Some(ObjectStanding::Ready);
    let needed = member.needs.iter().find(is_unready).map(|position| &cast.members[*position].name);
    let waits = needed.map(|name| format!("it refers to {name}, which did not turn Ready"));
    member.obstacle.clone().or(waits).unwrap_or_default()
}

fn service(member: &CastMember) -> Option<String> {
    let url = &member.mapping?.api.as_ref()?.url;
    Some(ApiCall::get(url.trim_start_matches("POST ")).service())
}

/// Who may have made a request that no status names: the objects of its API that mention its
/// resource, else all of its API, else all.
fn suspects(request: &RefusedRequest, cast: &Cast, seen: &Performance) -> Vec<usize> {
    let call = request.call();
    let id = call.resource_and_verb().0.rsplit('/').next().unwrap_or_default();
    let is_of_api = |member: &CastMember| service(member).is_none_or(|it| it == call.service());
    let mentions = |member: &CastMember| {
        member.name.name == id || member.manifest["spec"].to_string().contains(id)
    };
    let applied = (0..cast.members.len()).filter(|position| seen.standings[*position].is_some());
    let mut suspects: Vec<usize> = applied.collect();
    for test in [&is_of_api as &dyn Fn(&CastMember) -> bool, &mentions] {
        if !suspects.iter().any(|position| test(&cast.members[*position])) {
            break;
        }
        suspects.retain(|position| test(&cast.members[*position]));
    }
    suspects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOPICS: &str = "https://pubsub.googleapis.com/v1/projects/p/topics";

    /// Of the Ready topics `first` and `second`.
    fn judged(request: RefusedRequest, makers: &[usize]) -> Vec<&'static str> {
        let catalog = Catalog::load(None);
        let member = |name: &str| {
            let manifest = json!({"kind": "PubSubTopic", "metadata": {"name": name}, "spec": {}});
            CastMember {
                mapping: catalog.mapping("google_pubsub_topic"),
                ..CastMember::of(manifest, None)
            }
        };
        let members = vec![member("first"), member("second")];
        let seen = Performance {
            standings: vec![Some(ObjectStanding::Ready); 2],
            refusals: vec![BookedRefusal { request, makers: makers.iter().copied().collect() }],
            exchanges: vec![Exchange::Read { call: ApiCall::get(TOPICS), status: 200 }],
            release: None,
        };
        let cast = Cast { members, wave_size: 2, secrets: Vec::new() };
        outcomes(&cast, &seen, &catalog).iter().map(AdoptionOutcome::name).collect()
    }

    #[test]
    fn no_object_is_clean_that_may_have_made_a_harmful_request() {
        let write = |id: &str| RefusedRequest::Write {
            call: ApiCall {
                method: "PATCH".into(),
                url: format!("{TOPICS}/{id}"),
                body: json!({"a": 1}),
            },
            live: Some(json!({})),
        };
        assert_eq!(judged(write("first"), &[1]), ["untouched", "changes"]);
        assert_eq!(judged(write("first"), &[]), ["changes", "untouched"]);
        assert_eq!(judged(write("third"), &[]), ["not-judged", "not-judged"]);
        let call = ApiCall::get("https://iam.googleapis.com/v1/first");
        let denied = RefusedRequest::Unanswered { call, why: "denied".into() };
        assert_eq!(judged(denied.clone(), &[0]), ["not-judged", "untouched"]);
        assert_eq!(judged(denied, &[]), ["not-judged", "not-judged"]);
    }
}
