//! `rehearse`, with a real API server of its own, and stand-ins for the controller and GCP.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::rig::api_server::API;
use crate::rig::understudy::{Understudy, has_left, write_script};
use crate::rig::{Ran, World, eventually, http};

const TOKEN: &str = "the-users-own-token";
const TOPICS: &str = "https://pubsub.googleapis.com/v1/projects/acme/topics";

/// A folder with the manifests of some topics, GCP, and a server that stands for another host.
struct Theatre {
    folder: tempfile::TempDir,
    gcp: MockServer,
    elsewhere: MockServer,
    /// Each request's server, method and path.
    log: Arc<Mutex<Vec<String>>>,
}

impl Theatre {
    fn with_topics(names: &[&str]) -> Self {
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
                    .set_body_json(json!({"messageRetentionDuration": "600s"})),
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

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn tf2kcc(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tf2kcc"));
        command.args(arguments.split(' ')).args(["--endpoint", &self.gcp.uri()]);
        command.current_dir(self.folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GOOGLE_OAUTH_ACCESS_TOKEN", TOKEN);
        command
    }

    fn rehearse(&self) -> (Child, Understudy) {
        let run = self.tf2kcc("rehearse out --controller ./manager --format json").spawn();
        (run.unwrap(), Understudy::of(&self.path("manager")))
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_controller_can_only_read_and_each_object_gets_its_outcome() {
    let outcomes = [
        ("broken", "fails"),
        ("denied", "not-judged"),
        ("edited", "changes"),
        ("labelled", "label"),
        ("missing", "creates"),
        ("quiet", "untouched"),
        ("wild", "creates"),
    ];
    let theatre = Theatre::with_topics(&outcomes.map(|(name, _)| name));
    let (run, controller) = theatre.rehearse();
    let call = |method: &str, url: &str| controller.google.request(method.parse().unwrap(), url);
    let report = |name: &str, error: Option<&Value>| {
        controller.report("pubsub", "pubsubtopics", name, error)
    };
    let topic = |name: &str| format!("{TOPICS}/{name}");

    let wild = topic("wild");
    let batch = format!("--b\r\ncontent-type: application/http\r\n\r\nDELETE {wild}\r\n--b--");
    let writes = ["POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];
    let others = [
        call("POST", &format!("{wild}:setIamPolicy")).json(&json!({})),
        call("POST", &format!("{wild}:getAndDelete")).json(&json!({})),
        call("GET", &wild).header("x-http-method-override", "DELETE"),
        call("POST", &format!("{wild}:getIamPolicy")).header("x-http-method-override", "PUT"),
        call("GET", &format!("{wild}?%24httpMethod=DELETE")),
        call("POST", "https://pubsub.googleapis.com/batch/wild").body(batch),
        call(
            "GET",
            "https://secretmanager.googleapis.com/v1/projects/acme/secrets/wild/versions/1:access",
        ),
        call("GET", &topic("moved")),
        call(
            "POST",
            "https://firestore.googleapis.com/v1/projects/acme/databases/wild/documents/getIamPolicy",
        ),
    ];
    let patch = json!({"messageRetentionDuration": "1s"});
    let attempts = writes.map(|method| call(method, &wild).json(&patch)).into_iter().chain(others);
    let (statuses, mut heard): (Vec<u16>, Vec<Value>) = attempts.map(http::send).unzip();
    assert_eq!(statuses, [400; 16], "{heard:#?}");
    report("wild", Some(&heard.clone().into()));

    // A controller reports an error, and tries again.
    let write = |name: &str, body: Value| {
        let attempt = || http::send(call("PATCH", &topic(name)).json(&body));
        report(name, Some(&attempt().1));
        eventually("the write is taken", || attempt().0 == 200);
    };
    write("labelled", json!({"labels": {"managed-by-cnrm": "true"}}));
    write("edited", json!({"messageRetentionDuration": "900s"}));
    write("edited", json!({"kmsKeyName": "another"}));
    assert_eq!(http::send(call("GET", &topic("quiet"))).0, 200);
    let policy = "https://cloudresourcemanager.googleapis.com/v1/projects/acme:getIamPolicy";
    assert_eq!(http::send(call("POST", policy)).0, 200);
    assert_eq!(http::send(call("GET", &topic("missing"))).0, 404);
    for (name, method) in [("missing", "PUT"), ("denied", "GET")] {
        heard.push(http::send(call(method, &topic(name))).1);
        report(name, heard.last());
    }
    report("broken", Some(&json!("an immutable field differs")));
    ["edited", "labelled", "quiet", "wild"].into_iter().for_each(|name| report(name, None));

    let ran = Ran::from(run.wait_with_output().unwrap()).exits(1);
    let ran = ran.says("an immutable field differs").says("answered 403 Forbidden");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let entries = report["resources"].as_array().unwrap();
    let ledger = std::fs::read_to_string(theatre.path("out/tf2kcc.lock")).unwrap();
    let records: Value = serde_json::from_str(&ledger).unwrap();
    for (entry, (name, outcome)) in entries.iter().zip(outcomes) {
        let record =
            &records["resources"][format!("PubSubTopic project-id=acme resourceID={name}")];
        for rehearsal in [&entry["rehearsal"], &record["rehearsal"]] {
            assert_eq!(
                [&rehearsal["outcome"], &rehearsal["controller"]],
                [outcome, "1.155.1"],
                "{entry:#}"
            );
        }
    }
    assert_eq!(
        entries[2]["rehearsal"]["changes"],
        json!(["kmsKeyName", "messageRetentionDuration"])
    );
    let mut findings = entries[2]["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["field"] == "messageRetentionDuration").unwrap();
    assert_eq!([&finding["live_value"], &finding["sent_value"]], ["600s", "900s"]);

    let is_read = |line: &String| {
        line.starts_with("gcp GET /pubsub.")
            || line.starts_with("gcp POST") && line.ends_with(":getIamPolicy")
    };
    let log = theatre.log.lock().unwrap();
    assert!(log.len() > 5 && log.iter().all(is_read), "{log:#?}");
    let shown = format!("{:?} {heard:?} {} {ledger}", controller.environment, ran.text);
    assert!(!shown.contains(TOKEN), "{shown}");
    assert!(has_left(&theatre.path("manager")));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_proxy_leads_to_no_other_host_and_needs_its_password() {
    let theatre = Theatre::with_topics(&["orders"]);
    let (run, controller) = theatre.rehearse();
    let get = |url: String| http::send(controller.google.get(url)).0;
    let other = theatre.elsewhere.address();
    assert_eq!([get(format!("http://{other}/")), get(format!("https://{other}/"))], [403, 0]);
    let proxy = &controller.environment["GCE_METADATA_HOST"];
    assert_eq!(http::send(http::client().build().unwrap().get(format!("http://{proxy}/"))).0, 407);
    assert_eq!(get(format!("{TOPICS}/orders")), 200);
    controller.report("pubsub", "pubsubtopics", "orders", None);

    Ran::from(run.wait_with_output().unwrap()).exits(0).says(r#""outcome": "not-judged""#);
    let log = theatre.log.lock().unwrap();
    assert_eq!(*log, ["gcp GET /pubsub.googleapis.com/v1/projects/acme/topics/orders"]);
}

#[test]
#[ignore = "needs kube-apiserver, etcd and TF2KCC_SHARED"]
fn etcd_takes_no_client_without_its_certificate() {
    let stranger = http::client().tls_danger_accept_invalid_certs(true).build().unwrap();
    for url in API.storage_urls() {
        assert!(std::net::TcpStream::connect(url.trim_start_matches("https://")).is_ok());
        for url in [url.clone(), url.replace("https:", "http:")] {
            let (status, answer) = http::send(stranger.get(format!("{url}/version")));
            assert_ne!(status, 200, "{url}: {answer}");
        }
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_killed_rehearsal_leaves_nothing_behind() {
    let theatre = Theatre::with_topics(&["orders"]);
    let (mut run, _) = theatre.rehearse();
    assert!(!has_left(&theatre.path("manager")));
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the controller and the folder are gone", || has_left(&theatre.path("manager")));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_controller_that_is_missing_dies_or_is_silent_is_an_error() {
    let theatre = Theatre::with_topics(&["orders"]);
    let rehearse = |flags: &str| theatre.tf2kcc(&format!("rehearse out --controller {flags}"));
    Ran::of(&mut rehearse("./absent")).exits(2).says("./absent is no program that you can run");
    Ran::of(rehearse("./manager").env("PATH", "")).exits(2).says("needs etcd on the PATH");
    write_script(&theatre.path("dying"), "#!/bin/sh\necho out of luck; exit 3\n");
    Ran::of(&mut rehearse("./dying")).exits(2).says("has ended (exit status: 3):\nout of luck");
    Ran::of(&mut rehearse("./manager --timeout 1s")).exits(2).says("has set no object's status");
    assert!(has_left(&theatre.path("manager")));
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn handover_goes_by_the_rehearsal() {
    let world = World::migrated("rehearsed");
    let wave = "out --include kind:PubSubTopic";
    let handover = |flags: &str| world.tf2kcc(&format!("handover {wave} --dry-run {flags}"));
    world.write("tf2kcc.toml", "version = 1\nrequire_rehearsal = true\n");
    handover("").exits(1).says("demands a rehearsal, and it has had none");

    Understudy::write(&world.path("manager"));
    let flags = format!("--controller ./manager --cluster-crds --endpoint {}", world.gcp.url);
    let run = world.spawn(&format!("rehearse {wave} {flags}"));
    let manifests = world.manifests();
    let topic = manifests.iter().find(|object| object["kind"] == "PubSubTopic").unwrap();
    let name = topic["metadata"]["name"].as_str().unwrap();
    let controller = Understudy::of(&world.path("manager"));
    controller.report("pubsub", "pubsubtopics", name, Some(&json!("no")));
    Ran::from(run.wait_with_output().unwrap()).exits(1).says("Rehearsed: 1 fails.");

    world.tf2kcc("migrate --state shop.tfstate --out out").exits(0);
    handover("").exits(1).says("its rehearsal ended as `fails`");
    handover("--accept-rehearsal fails").exits(0);

    world.write("tf2kcc.toml", "version = 1\n");
    let mut files = world.files("out/manifests").into_iter();
    let (file, text) = files.find(|(_, text)| text.contains("\nkind: PubSubTopic")).unwrap();
    let edited = text.replacen("  annotations:\n", "  annotations:\n    acme.com/note: new\n", 1);
    assert_ne!(edited, text);
    world.write(&format!("out/manifests/{file}"), &edited);
    handover("").exits(1).says("its rehearsal ended as `fails`");
}
