//! Live sources, against servers on loopback.

mod client;
mod corpus;
mod discovery;
mod kept_refresh;
mod refresh;
mod server;
mod states;
#[path = "../support/mod.rs"]
mod support;
mod translation;

use serde_json::{Value, json};

use server::{Reply, Request, Server};
use support::{Project, Report};

const TOPIC: &str = "//pubsub.googleapis.com/projects/acme/topics/orders";

fn ok(body: &Value) -> Reply {
    Reply::Http(200, String::new(), body.to_string())
}

fn error(status: u16, error: Value) -> Reply {
    Reply::Http(status, String::new(), json!({"error": error}).to_string())
}

fn topic() -> Value {
    json!({"name": "projects/acme/topics/orders"})
}

/// `HOST/PATH`, without a region, the API's version and the query.
fn key(request: &Request) -> String {
    let path = request.target.split('?').next().unwrap().replace("%40", "@").replace("%2F", "/");
    let prefixes = r"^(?:[a-z0-9-]+-)?([a-z.]+/)(?:[a-z]+/)?(?:v\d\w*|beta)/";
    static PREFIXES: std::sync::OnceLock<regex::Regex> = std::sync::OnceLock::new();
    PREFIXES.get_or_init(|| regex::Regex::new(prefixes).unwrap()).replace(&path, "$1").into_owned()
}

fn look_up(answers: &Value, request: &Request) -> Reply {
    answers.get(key(request)).map_or_else(|| error(404, json!({"code": 404})), ok)
}

/// Serves answers by their [`key`].
fn serve(answers: Value) -> Server {
    Server::start(move |request, _| look_up(&answers, request))
}

fn migrate(project: &Project, server: &Server, sources: &[&str]) -> Report {
    project.report(&[&["migrate", "--out", "out", "--endpoint", &server.url], sources].concat())
}

fn read(server: &Server, name: &str) -> (Project, Report) {
    let project = Project::of(&[]);
    let report = migrate(&project, server, &["--resource", name, "--gcp-timeout", "1"]);
    (project, report)
}
