//! Takes an object out of the cluster and leaves its cloud resource.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::value::{items, text};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::DELETION_POLICY;

use super::cluster::{Cluster, Served, again_on_conflict};
use super::object::{ObjectName, is_abandoned_on_deletion, is_being_deleted};
use super::pauses;

/// The keys of the labels and annotations that Argo CD, Flux and Config Sync put on what they apply.
const GITOPS_MARKS: [&str; 5] = [
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/instance",
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
    "configmanagement.gke.io/managed",
];

/// Whether a GitOps tool has taken the object on, and would bring it back after a deletion.
pub fn is_from_git(live: &Value) -> bool {
    let metadata = &live["metadata"];
    let has =
        |key: &&str| ["labels", "annotations"].iter().any(|map| !metadata[map][key].is_null());
    let is_argo = |entry: &Value| text(&entry["manager"]).starts_with("argocd-");
    GITOPS_MARKS.iter().any(has) || items(&metadata["managedFields"]).iter().any(is_argo)
}

pub fn confirm_abandon(live: &Value) -> Result<()> {
    if is_abandoned_on_deletion(live) {
        return Ok(());
    }
    Err(hinted(
        "it lacks `deletion-policy: abandon`, so deleting it would delete the cloud resource",
        format!(
            "run `kubectl annotate --overwrite {} {DELETION_POLICY}=abandon`, and state that in Git too if it is there",
            ObjectName::of(live).kubectl_arguments()
        ),
    ))
}

/// Returns once the object is gone. The deletion holds only for the very version of the object
/// that `abandon` was confirmed on.
pub async fn withdraw(
    cluster: &Cluster,
    served: &Served,
    name: &ObjectName,
    timeout: Duration,
) -> Result<()> {
    again_on_conflict(async || {
        let Some(live) = cluster.get_object(served, name).await? else { return Ok(()) };
        confirm_abandon(&live)?;
        cluster.delete(served, &live).await
    })
    .await?;
    let (began, mut pauses) = (Instant::now(), pauses());
    while let Some(live) = cluster.get_object(served, name).await? {
        if !is_being_deleted(&live) {
            return Err(hinted(
                "it was deleted, and something has applied it again",
                "remove it from Git, then run the command again",
            ));
        }
        if began.elapsed() >= timeout {
            let finalizers: Vec<&str> =
                items(&live["metadata"]["finalizers"]).iter().map(text).collect();
            return Err(hinted(
                format!(
                    "after {timeout:?} it still waits for its finalizers: {}",
                    finalizers.join(", ")
                ),
                "Config Connector must be running, and not paused; then run the command again",
            ));
        }
        tokio::time::sleep(pauses.next().unwrap_or_default()).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_exact_word_abandons() {
        let with = |policy: Value| {
            confirm_abandon(&json!({"metadata": {"annotations": {DELETION_POLICY: policy}}}))
        };
        assert!(with("abandon".into()).is_ok());
        for policy in [json!("Abandon"), json!("delete"), json!(""), Value::Null] {
            assert!(with(policy).is_err());
        }
    }

    #[test]
    fn gitops_tools_are_known_by_their_marks() {
        let from_git = |metadata: Value| is_from_git(&json!({"metadata": metadata}));
        assert!(from_git(json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "a"}})));
        assert!(from_git(json!({"managedFields": [{"manager": "argocd-controller"}]})));
        assert!(!from_git(json!({"managedFields": [{"manager": "tf2kcc"}]})));
    }
}
