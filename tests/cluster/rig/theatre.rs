//! The surroundings of a rehearsal.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use super::understudy::Understudy;
use super::{Ran, http};

pub const TOKEN: &str = "the-users-own-token";
pub const TOPICS: &str = "https://pubsub.googleapis.com/v1/projects/acme/topics";

/// A folder with the manifests of some topics, GCP, and a server that stands for another host.
pub struct Theatre {
    folder: tempfile::TempDir,
    gcp: MockServer,
    pub elsewhere: MockServer,
    /// Each request's server, method and path.
    pub log: Arc<Mutex<Vec<String>>>,
}

impl Theatre {
    pub fn with_topics(names: &[&str]) -> Self {
        let log = Arc::<Mutex<Vec<String>>>::default();
        let note = |server: &'static str| {
            let log = log.clone();
            move |request: &Request| {
                log.lock().unwrap().push(format!(
                    "{server} {} {}",
                    request.method,
                    request.url.path()
                ))
            }
        };
        let (other_note, gcp_note) = (note("elsewhere"), note("gcp"));
        let elsewhere = http::serve(move |request: &Request| {
            other_note(request);
            ResponseTemplate::new(200)
        });
        let other = elsewhere.uri();
        let gcp = http::serve(move |request: &Request| {
            gcp_note(request);
            let token = request.headers["authorization"].to_str().unwrap();
            let error = json!({"error": {"message": format!("not with {token}")}});
            match request.url.path().rsplit('/').next().unwrap() {
                _ if !token.ends_with(TOKEN) => ResponseTemplate::new(401),
                "moved" => ResponseTemplate::new(307).insert_header("location", &other),
                "missing" => ResponseTemplate::new(404).set_body_json(error),
                "denied" => ResponseTemplate::new(403).set_body_json(error),
                _ => ResponseTemplate::new(200)
                    .set_body_json(json!({"name": "it", "messageRetentionDuration": "600s"})),
            }
        });
        let theatre = Self { folder: tempfile::tempdir().unwrap(), gcp, elsewhere, log };
        let topic = |name: &&str| {
            let attributes = json!({"id": format!("projects/acme/topics/{name}"), "name": name, "project": "acme"});
            json!({
                "mode": "managed", "type": "google_pubsub_topic", "name": name,
                "provider": "provider[\"registry.terraform.io/hashicorp/google\"]",
                "instances": [{"schema_version": 0, "attributes": attributes}],
            })
        };
        let state = json!({"version": 4, "resources": Value::from_iter(names.iter().map(topic))});
        std::fs::write(theatre.path("state.json"), state.to_string()).unwrap();
        Ran::of(&mut theatre.tf2kcc("migrate --state state.json --out out")).exits(0);
        Understudy::write(&theatre.path("manager"));
        theatre
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn tf2kcc(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tf2kcc"));
        command.args(arguments.split(' ')).args(["--endpoint", &self.gcp.uri()]);
        command.current_dir(self.folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GOOGLE_OAUTH_ACCESS_TOKEN", TOKEN);
        command
    }

    pub fn rehearse(&self) -> (Child, Understudy) {
        self.start("rehearse out")
    }

    pub fn start(&self, command: &str) -> (Child, Understudy) {
        let _ = std::fs::remove_file(self.path("manager.env"));
        let run = self.tf2kcc(&format!("{command} --controller ./manager --format json")).spawn();
        Understudy::of(run.unwrap(), &self.path("manager"))
    }
}
