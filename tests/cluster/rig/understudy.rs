//! A stand-in for the controller of a rehearsal. The program is a script that writes down its
//! environment and waits. The test then acts with what the script was given.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use reqwest::{Certificate, Client, RequestBuilder};
use serde_json::{Value, json};

use super::api_server::text;
use super::{Ran, eventually, http};

/// Like an old release it lacks a flag, and like a careless wrapper it does not `exec`.
const SCRIPT: &str = r#"#!/bin/sh
case "$*" in *--metrics-bind-address*) echo "unknown flag: --metrics-bind-address"; exit 2; esac
sleep 600 &
(env; echo "CHILD=$!") >"$0.part"
mv "$0.part" "$0.env"
wait
"#;

pub fn write_script(path: &Path, script: &str) {
    std::fs::write(path, script).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

pub struct Understudy {
    pub environment: BTreeMap<String, String>,
    /// It sends all that it can through the proxy, and follows redirects.
    pub google: Client,
    pub grpc: Client,
    /// Of the objects that it reports on.
    pub namespace: &'static str,
    cluster: Client,
    server: String,
    token: String,
}

impl Understudy {
    pub fn write(program: &Path) {
        write_script(program, SCRIPT);
    }

    /// Waits until `run` has started the program, and fails with its output if it ends before.
    pub fn of(mut run: Child, program: &Path) -> (Child, Self) {
        let has_started = || environment_file(program).exists();
        eventually("the controller is started", || {
            has_started() || run.try_wait().unwrap().is_some()
        });
        assert!(has_started(), "{}", Ran::from(run.wait_with_output().unwrap()).text);
        let environment = environment_of(program);
        let trusting = |file: &str| {
            http::client()
                .tls_certs_only([Certificate::from_pem(&std::fs::read(file).unwrap()).unwrap()])
        };
        let kubeconfig: Value =
            serde_json::from_slice(&std::fs::read(&environment["KUBECONFIG"]).unwrap()).unwrap();
        let cluster = &kubeconfig["clusters"][0]["cluster"];
        let google = || {
            trusting(&environment["SSL_CERT_FILE"])
                .proxy(reqwest::Proxy::all(&environment["HTTPS_PROXY"]).unwrap())
                .user_agent("kcc/1.155.1 kcc/controller-manager/1.155.1")
        };
        let understudy = Self {
            google: google().build().unwrap(),
            grpc: google().http2_prior_knowledge().build().unwrap(),
            namespace: "default",
            cluster: trusting(text(&cluster["certificate-authority"])).build().unwrap(),
            server: text(&cluster["server"]).to_owned(),
            token: text(&kubeconfig["users"][0]["user"]["token"]).to_owned(),
            environment,
        };
        (run, understudy)
    }

    pub fn topic(name: &str) -> String {
        format!("apis/pubsub.cnrm.cloud.google.com/v1beta1/namespaces/default/pubsubtopics/{name}")
    }

    pub fn get(&self, path: &str) -> Value {
        http::send(self.cluster.get(format!("{}/{path}", self.server)).bearer_auth(&self.token)).1
    }

    /// Sets an object's status once it is there: Ready, or failed with an error.
    pub fn report(&self, group: &str, plural: &str, name: &str, error: Option<&Value>) {
        let path = format!(
            "apis/{group}.cnrm.cloud.google.com/v1beta1/namespaces/{}/{plural}/{name}",
            self.namespace
        );
        let url = format!("{}/{path}/status", self.server);
        let (status, reason) =
            if error.is_some() { ("False", "UpdateFailed") } else { ("True", "UpToDate") };
        let message = error.map(Value::to_string).unwrap_or_default();
        let ready =
            json!({"type": "Ready", "status": status, "reason": reason, "message": message});
        let patch = || json!({"status": {"observedGeneration": self.get(&path)["metadata"]["generation"], "conditions": [ready]}});
        let request = || -> RequestBuilder {
            let request = self.cluster.patch(&url).bearer_auth(&self.token);
            request.header("content-type", "application/merge-patch+json").body(patch().to_string())
        };
        eventually("the object is applied", || {
            self.get(&path)["metadata"]["generation"].is_number()
        });
        assert_eq!(http::send(request()).0, 200);
    }
}

fn environment_file(program: &Path) -> PathBuf {
    program.with_extension("env")
}

fn environment_of(program: &Path) -> BTreeMap<String, String> {
    let lines = std::fs::read_to_string(environment_file(program)).unwrap();
    let pairs = lines.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

/// Whether the script's child and the rehearsal's folder are gone.
pub fn has_left(program: &Path) -> bool {
    let environment = environment_of(program);
    let state = std::process::Command::new("sh")
        .args(["-c", "kill -0 $0 && ! grep -qs ') Z' /proc/$0/stat", &environment["CHILD"]])
        .output();
    !state.unwrap().status.success() && !PathBuf::from(&environment["HOME"]).exists()
}
