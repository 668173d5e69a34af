//! A cluster that has no objects, and a GCP that has all but what it is told is gone.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tf2kcc_core::model::ledger::{Ledger, Phase, Placement};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::estate::{Estate, Ran};

pub struct Servers {
    server: MockServer,
    /// The last words of the paths that GCP does not have.
    pub gone: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Servers {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (server, gone) =
            (runtime.block_on(MockServer::start()), Arc::<Mutex<Vec<String>>>::default());
        let absent = gone.clone();
        let answer = move |request: &Request| {
            let path = request.url.path();
            let is_gone = absent.lock().unwrap().iter().any(|it| path.ends_with(&format!("/{it}")));
            match path.strip_prefix("/pubsub.googleapis.com/v1/") {
                _ if path == "/api" => ResponseTemplate::new(200).set_body_json(
                    json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
                ),
                Some(name) if !is_gone => ResponseTemplate::new(200).set_body_json(json!({"name": name})),
                _ => ResponseTemplate::new(404).set_body_json(json!({
                    "kind": "Status", "status": "Failure", "reason": "NotFound", "message": "none", "code": 404,
                    "error": {"code": 404, "message": "none", "status": "NOT_FOUND"},
                })),
            }
        };
        runtime
            .block_on(Mock::given(wiremock::matchers::any()).respond_with(answer).mount(&server));
        Self { server, gone, _runtime: runtime }
    }

    pub fn placement(&self) -> Placement {
        Placement { cluster: self.server.uri(), namespace: "shop".into(), gitops: false }
    }

    pub fn rollback(&self, estate: &Estate, flags: &str) -> Ran {
        let url = self.server.uri();
        let mut ledger = Ledger::load(&estate.path("kcc")).unwrap();
        let handed_over = ledger.resources.values_mut().filter(|it| it.phase > Phase::Generated);
        handed_over.for_each(|record| record.placement = Some(self.placement()));
        ledger.save(&estate.path("kcc")).unwrap();
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "c",
            "users": [{"name": "c", "user": {"token": "fixed"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": url}}],
        });
        estate.write(".git/kubeconfig", config.to_string());
        estate.tf2kcc(
            format!("rollback kcc --yes --kubeconfig .git/kubeconfig --endpoint {url} {flags}")
                .trim(),
        )
    }
}
