//! Whatever tf2kcc calls safe to apply, the real API server accepts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use crate::rig::api_server::{RealCluster, text};
use crate::rig::{OlderRelease, Ran, folder_from_env, manifests_under};

const NAMESPACE: &str = "corpus";

#[test]
#[ignore = "needs kube-apiserver, etcd and TF2KCC_SHARED"]
fn every_manifest_of_the_corpus_passes_a_strict_dry_run() {
    let shared = folder_from_env("TF2KCC_SHARED");
    let cases = ["corpus", "founding"]
        .into_iter()
        .flat_map(|folder| shared.join(folder).read_dir().unwrap());
    let cases = cases.map(|case| case.unwrap().path());
    let oldest = if OlderRelease::chosen().is_some() { 7 } else { 4 };
    let states = cases
        .flat_map(|case| (oldest..=7).map(move |major| case.join(format!("v{major}.tfstate"))));
    let states: Vec<PathBuf> = states.filter(|state| state.exists()).collect();
    // The providers mostly agree, and cases share dependencies.
    let objects: BTreeMap<String, (&PathBuf, Value)> = states
        .par_iter()
        .flat_map_iter(|state| {
            migrate(state).into_iter().map(move |object| (object.to_string(), (state, object)))
        })
        .collect();
    let kinds: BTreeSet<&str> = objects.values().map(|(_, object)| text(&object["kind"])).collect();
    println!("{} states, {} distinct objects, {} kinds", states.len(), objects.len(), kinds.len());
    assert!(kinds.len() >= 100, "only {} kinds are in manifests/", kinds.len());

    // So many CRDs would slow down the shared server for every later test.
    let api = RealCluster::start();
    api.create_namespace(NAMESPACE);
    api.install(kinds);
    let refusals: Vec<String> = objects
        .par_iter()
        .filter_map(|(_, (state, object))| {
            let (status, answer) = api.try_apply(object, "dryRun=All&fieldManager=tf2kcc");
            (status != 201)
                .then(|| format!("{}: {}: {}", state.display(), object["kind"], answer["message"]))
        })
        .collect();
    assert!(
        refusals.is_empty(),
        "{} objects were refused:\n{}",
        refusals.len(),
        refusals.join("\n")
    );
}

fn migrate(state: &Path) -> Vec<Value> {
    let out = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tf2kcc"));
    command.env_clear().args(["migrate", "--state"]).arg(state).arg("--out").arg(out.path());
    let ran = Ran::of(
        command.args(OlderRelease::chosen().map(|it| format!("--kcc-version={}", it.version))),
    );
    assert!(matches!(ran.status, 0 | 1), "{}: {}", state.display(), ran.text);
    manifests_under(&out.path().join("manifests"), NAMESPACE)
}
