//! `rehearse`, with a real API server of its own, and stand-ins for the controller and GCP.

use serde_json::{Value, json};

use crate::rig::api_server::API;
use crate::rig::theatre::{TOKEN, TOPICS, Theatre};
use crate::rig::understudy::{Understudy, has_left, write_script};
use crate::rig::{Ran, World, eventually, http};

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
    let (run, controller) = Understudy::of(run, &world.path("manager"));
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

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn of_grpc_only_reads_reach_gcp() {
    const TABLE: &str = "projects/acme/instances/i/tables/orders";
    let theatre = Theatre::with_topics(&["orders"]);
    let (run, controller) = theatre.rehearse();
    let message = |name: &str| {
        [&[0, 0, 0, 0, name.len() as u8 + 2, 0x0a, name.len() as u8], name.as_bytes()].concat()
    };
    let call = |method: &str, body: Vec<u8>| {
        let request = controller
            .grpc
            .post(format!("https://bigtableadmin.googleapis.com/google.bigtable.{method}"));
        let request = request.header("content-type", "application/grpc").body(body);
        http::wait_for(async move {
            request.send().await.unwrap().bytes().await.unwrap_or_default().to_vec()
        })
    };
    let admin = |method: &str| format!("admin.v2.BigtableTableAdmin/{method}");
    assert_eq!(call(&admin("GetTable"), message(TABLE)), message("it"));
    for (method, body) in [
        (admin("DeleteTable"), message(TABLE)),
        (admin("DropRowRange"), message(TABLE)),
        (admin("GetTableAndMore"), message(TABLE)),
        (admin("GetTable"), message(&format!("{TABLE}/../../../x"))),
        (admin("GetTable"), message(TABLE).repeat(2)),
        (admin("GetTable"), [&[1], &message(TABLE)[1..]].concat()),
        ("v2.Bigtable/ReadRows".into(), message(TABLE)),
        ("v2.Bigtable/MutateRows".into(), message(TABLE)),
    ] {
        assert_eq!(call(&method, body), [0; 0], "{method}");
    }
    controller.report("pubsub", "pubsubtopics", "orders", None);

    Ran::from(run.wait_with_output().unwrap()).exits(1).says("(delete)").says("(dropRowRange)");
    assert_eq!(
        *theatre.log.lock().unwrap(),
        [format!("gcp GET /bigtableadmin.googleapis.com/v2/{TABLE}")]
    );
}

/// As Config Connector's two programs do, both listen on the port 23232, and the webhook on 443.
#[test]
#[ignore = "needs kube-apiserver, etcd, unshare and ip"]
fn two_rehearsals_with_webhooks_share_a_machine() {
    let listen = |client: u16| {
        format!(
            "etcd --data-dir data{client} --listen-peer-urls http://127.0.0.1:23232 --listen-client-urls http://127.0.0.1:{client} --advertise-client-urls http://127.0.0.1:{client}"
        )
    };
    let start = |theatre: &Theatre| {
        let webhook = format!("#!/bin/sh\nmkdir /tmp/cert && exec {}\n", listen(443));
        write_script(&theatre.path("webhook"), &webhook);
        let script = std::fs::read_to_string(theatre.path("manager"))
            .unwrap()
            .replace("sleep 600", &listen(80));
        write_script(&theatre.path("manager"), &script.replace("\nwait\n", "\nwait $!\n"));
        theatre.rehearse()
    };
    let theatres = [(); 2].map(|()| Theatre::with_topics(&["orders"]));
    for (run, controller) in theatres.each_ref().map(start) {
        assert_eq!(http::send(controller.google.get(format!("{TOPICS}/orders"))).0, 200);
        controller.report("pubsub", "pubsubtopics", "orders", None);
        let ran =
            Ran::from(run.wait_with_output().unwrap()).exits(0).says(r#""outcome": "untouched""#);
        assert!(!ran.text.contains("The webhook does not run"), "{}", ran.text);
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn an_object_without_a_status_is_brought_up_again() {
    let theatre = Theatre::with_topics(&["orders"]);
    let (run, controller) = theatre.rehearse();
    let cookie = || {
        controller.get(&Understudy::topic("orders"))["metadata"]["annotations"]["test.cnrm.cloud.google.com/reconcile-cookie"].take()
    };
    eventually("the controller is reminded", || cookie().is_string());
    controller.report("pubsub", "pubsubtopics", "orders", Some(&json!("late")));
    Ran::from(run.wait_with_output().unwrap()).exits(1).says("late");
}

#[test]
#[ignore = "needs kube-apiserver, etcd and TF2KCC_SHARED"]
fn any_folder_is_rehearsed_with_the_clusters_namespace_and_context() {
    let (world, theatre) = (World::new("copied"), Theatre::with_topics(&["orders"]));
    let annotations = json!({"cnrm.cloud.google.com/project-id": "acme"});
    API.must(
        "PATCH",
        "/api/v1/namespaces/copied",
        Some(&json!({"metadata": {"annotations": annotations}})),
    );
    API.set_context("copied", json!({"stateIntoSpec": "Absent", "actuationMode": "Paused"}));
    let metadata = json!({"name": "own", "namespace": "copied", "resourceVersion": "7"});
    let topic = json!({"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubTopic", "metadata": metadata});
    world.write("theirs/topic.json", topic.to_string());

    let flags = format!(
        "{} --kubeconfig {}",
        world.path("theirs").display(),
        world.path("kubeconfig").display()
    );
    let (run, mut controller) = theatre.start(&format!("rehearse {flags}"));
    assert_eq!(controller.get("api/v1/namespaces/copied")["metadata"]["annotations"], annotations);
    let contexts =
        controller.get("apis/core.cnrm.cloud.google.com/v1beta1/configconnectorcontexts");
    let spec = &contexts["items"][0]["spec"];
    assert_eq!([&spec["stateIntoSpec"], &spec["actuationMode"]], [&json!("Absent"), &Value::Null]);
    controller.namespace = "copied";
    controller.report("pubsub", "pubsubtopics", "own", Some(&json!("no more")));
    Ran::from(run.wait_with_output().unwrap())
        .exits(1)
        .says(r#""address": "PubSubTopic/own""#)
        .says("no more");
}
