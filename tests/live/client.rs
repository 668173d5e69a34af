//! Retries, credentials, and failures that stay with their resource.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::*;

/// Fails once, and then gives the topic.
fn fails_once(failure: fn() -> Reply) {
    let server =
        Server::start(move |_, earlier| if earlier == 0 { failure() } else { ok(&topic()) });
    read(&server, TOPIC).1.expect(TOPIC, "equal", &[]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn passing_failures_are_retried() {
    fails_once(|| error(503, json!({})));
    fails_once(|| error(403, json!({"errors": [{"reason": "rateLimitExceeded"}]})));
    fails_once(|| Reply::Cut);
    fails_once(|| Reply::Stall);
}

#[test]
fn retry_after_is_waited_for() {
    let start = Instant::now();
    fails_once(|| Reply::Http(429, "retry-after: 2\r\n".into(), String::new()));
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_failure_marks_its_resource_alone_and_names_the_cause() {
    let details = |reason, metadata| json!({"details": [{"reason": reason, "metadata": metadata}]});
    let server =
        Server::start(move |request, _| match request.target.rsplit('/').next().unwrap() {
            "denied" => error(
                403,
                details("IAM_PERMISSION_DENIED", json!({"permission": "pubsub.topics.get"})),
            ),
            "disabled" => {
                error(403, details("SERVICE_DISABLED", json!({"service": "pubsub.googleapis.com"})))
            }
            "missing" => error(404, json!({})),
            "down" => error(500, json!({"message": "Bearer test-token is unwell"})),
            "html" => Reply::Http(200, String::new(), "<html>".into()),
            "empty" => ok(&json!({})),
            "cut" => Reply::Cut,
            _ => ok(&topic()),
        });
    let cases = [
        ("denied", "unread", "pubsub.topics.get"),
        ("disabled", "unread", "gcloud services enable pubsub.googleapis.com"),
        ("missing", "gone", "would create it"),
        ("down", "unread", "500"),
        ("html", "unread", "not a JSON object"),
        ("empty", "unread", "is empty"),
        ("cut", "unread", "connection"),
    ];
    let names = cases.map(|(name, ..)| TOPIC.replace("orders", name));
    let flags =
        names.iter().map(String::as_str).chain([TOPIC]).flat_map(|name| ["--resource", name]);
    let report = migrate(&Project::of(&[]), &server, &flags.collect::<Vec<_>>());
    report.expect(TOPIC, "equal", &[]);
    for (name, (_, code, words)) in names.iter().zip(cases) {
        report.expect(name, "blocked", &[code]);
        assert!(report.finding(name, code).to_string().contains(words), "{:#}", report.entry(name));
    }
    assert_eq!(report.status, 1);
    assert!(!report.json.to_string().contains("test-token"));
}

#[test]
fn an_answer_without_end_is_given_up_once_with_the_cause() {
    for (bytes, pause, words) in [(1, 100, "has not ended after"), (1 << 20, 0, "limit of 64 MiB")]
    {
        let server = Server::start(move |_, _| Reply::Endless(bytes, Duration::from_millis(pause)));
        let report = read(&server, TOPIC).1;
        assert!(report.finding(TOPIC, "unread").to_string().contains(words), "{:#}", report.json);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_list_without_end_stops_the_run() {
    let pages = AtomicUsize::new(0);
    let server = Server::start(move |_, _| {
        ok(&json!({"assets": [], "nextPageToken": pages.fetch_add(1, SeqCst).to_string()}))
    });
    for source in ["--scope=projects/acme", "--state=gs://states/prod/"] {
        let output = Project::of(&[]).run(&["migrate", "--endpoint", &server.url, source]);
        assert!(
            output.status == 2 && output.stderr.contains("500 empty pages"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_redirect_gets_no_token() {
    let elsewhere = Server::start(|_, _| ok(&topic()));
    let location = format!("location: {}/topic\r\n", elsewhere.url);
    let server = Server::start(move |_, _| Reply::Http(307, location.clone(), String::new()));
    read(&server, TOPIC).1.expect(TOPIC, "blocked", &["unread"]);
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer test-token"));
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_rejected_token_stops_the_run_once_and_leaves_no_folder() {
    let (project, server) = (Project::of(&[]), Server::start(|_, _| error(401, json!({}))));
    let output = project.run(&[
        "migrate",
        "--out",
        "out",
        "--endpoint",
        &server.url,
        "--resource",
        TOPIC,
        "--resource",
        "//storage.googleapis.com/logs",
    ]);
    assert_eq!(output.status, 2);
    assert_eq!(
        output.stderr.matches("gcloud auth print-access-token").count(),
        1,
        "{}",
        output.stderr
    );
    assert!(!project.path("out").exists());
}

#[test]
fn an_expired_token_of_default_credentials_is_replaced() {
    let server = Server::start(|request, earlier| match request.header("authorization") {
        None => ok(
            &json!({"access_token": format!("token-{earlier}"), "token_type": "Bearer", "expires_in": 3600}),
        ),
        Some("Bearer token-0") => error(401, json!({})),
        Some(_) => ok(&topic()),
    });
    let project = Project::of(&[]);
    let credentials = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": "refresh", "token_uri": format!("{}/token", server.url),
    });
    project.write("adc.json", credentials.to_string());
    let arguments =
        ["migrate", "--endpoint", &server.url, "--quota-project", "payer", "--resource", TOPIC];
    let mut command = project.command(&arguments);
    command
        .env_remove("GOOGLE_OAUTH_ACCESS_TOKEN")
        .env("GOOGLE_APPLICATION_CREDENTIALS", "adc.json");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let last = server.requests().pop().unwrap();
    assert_eq!(last.header("authorization"), Some("Bearer token-1"));
    assert_eq!(last.header("x-goog-user-project"), Some("payer"));
}

#[test]
fn concurrency_is_bounded() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = counts.clone();
    let server = Server::start(move |_, _| {
        let [running, most] = &*shared;
        most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(30));
        running.fetch_sub(1, SeqCst);
        ok(&topic())
    });
    let names: Vec<_> = (0..12).map(|number| format!("--resource={TOPIC}{number}")).collect();
    let flags: Vec<_> = names.iter().map(String::as_str).chain(["--concurrency=3"]).collect();
    assert_eq!(migrate(&Project::of(&[]), &server, &flags).entries().len(), 12);
    assert!(counts[1].load(SeqCst) <= 3);
}

#[test]
fn bad_names_are_refused_before_any_request() {
    let server = serve(json!({}));
    for (flag, words) in [
        ("--resource=//example.com/projects/acme/topics/a", "not the full name"),
        ("--resource=projects/acme/topics/a", "not the full name"),
        ("--scope=acme", "is no scope"),
        ("--scope=projects/a/../b", "is no scope"),
    ] {
        let output = Project::of(&[]).run(&["migrate", "--endpoint", &server.url, flag]);
        assert!(output.status == 2 && output.stderr.contains(words), "{}", output.stderr);
    }
    assert!(server.requests().is_empty());
}
