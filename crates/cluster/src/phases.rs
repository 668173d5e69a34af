//! What a handover changes in the ledger.

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{FILE_NAME, Ledger, Phase, Placement, Record};

use super::wave::WaveMember;

/// Where the object is missing proves nothing, unless that is where it was put.
pub fn confirm_cluster<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    server: &str,
) -> Result<()> {
    for record in records {
        if let Some(Placement { cluster, .. }) =
            record.placement.as_ref().filter(|placed| placed.cluster != server)
        {
            return Err(hinted(
                format!(
                    "{} {} was handed over to the cluster at {cluster}, and this is {server}",
                    record.kind, record.name
                ),
                format!(
                    "choose that cluster with --context or, if its address has changed, replace it in {FILE_NAME}"
                ),
            ));
        }
    }
    Ok(())
}

pub fn mark_applied(ledger: &mut Ledger, member: &WaveMember, server: &str, gitops: bool) {
    for resource in member.resources() {
        let Some(record) = ledger.resources.get_mut(resource) else { continue };
        (record.phase, record.hold) = (Phase::Applied, None);
        let namespace = member.name.namespace.clone();
        record.placement = Some(Placement { cluster: server.to_owned(), namespace, gitops });
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::ObjectName;
    use crate::wave::tests::member;

    pub fn record(name: &str) -> Record {
        serde_json::from_value(json!({
            "owners": [], "api_version": "v", "kind": "PubSubTopic", "name": name, "file": "manifests/a.yaml",
            "file_digest": "", "phase": "generated",
        }))
        .unwrap()
    }

    #[test]
    fn an_object_is_bound_to_its_place_until_it_is_given_back() {
        let mut ledger = Ledger::default();
        ledger.resources.insert("topics/a".into(), record("a"));
        let place = |ledger: &Ledger| {
            let namespace = ObjectName::of_record(&ledger.resources["topics/a"], "other").namespace;
            (namespace, confirm_cluster(ledger.resources.values(), "https://two").is_ok())
        };
        mark_applied(&mut ledger, &member("a", &[]), "https://one", false);
        ledger.set_phase("topics/a", Phase::Adopted);
        assert_eq!(place(&ledger), ("team".into(), false));
        ledger.set_phase("topics/a", Phase::Generated);
        assert_eq!(place(&ledger), ("other".into(), true));
    }
}
