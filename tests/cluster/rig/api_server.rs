//! A real `kube-apiserver` with `etcd`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};
use tf2kcc_rehearsal::api_server::{ApiServer, Plurals, definitions_in};
use tf2kcc_rehearsal::tether::Scratch;

use super::{folder_from_env, http};

/// Tokens, which are also the users' names. The guest has only the rights that a test gives it.
pub const ADMIN: &str = "admin";
pub const GUEST: &str = "guest";

pub const KCC_VERSION: &str = "1.155.1";
const OPERATOR_API: &str = "core.cnrm.cloud.google.com/v1beta1";

/// The one that the tests share. Each has a namespace of its own.
pub static API: LazyLock<RealCluster> = LazyLock::new(RealCluster::start);

pub struct RealCluster {
    pub url: String,
    pub certificate: std::path::PathBuf,
    client: reqwest::Client,
    server: Arc<ApiServer>,
    plurals: Mutex<Plurals>,
    _folder: Scratch,
}

impl RealCluster {
    pub fn start() -> Self {
        let folder = Scratch::new().unwrap();
        let path = folder.path().to_owned();
        let users = format!("{ADMIN},{ADMIN},1,system:masters\n{GUEST},{GUEST},2\n");
        let server =
            http::wait_for(async move { ApiServer::start("".as_ref(), &path, &users).await })
                .unwrap();
        let authority = std::fs::read(&server.certificate).unwrap();
        let authority = reqwest::Certificate::from_pem_bundle(&authority).unwrap();
        let cluster = Self {
            client: http::client().tls_certs_only(authority).build().unwrap(),
            url: server.url.clone(),
            certificate: server.certificate.clone(),
            server: Arc::new(server),
            plurals: Mutex::default(),
            _folder: folder,
        };
        cluster.install_config_connector();
        cluster
    }

    fn install_config_connector(&self) {
        self.install(["ConfigConnector", "ConfigConnectorContext"]);
        let annotations = json!({"cnrm.cloud.google.com/version": KCC_VERSION});
        self.create(
            "/api/v1/namespaces",
            json!({"metadata": {"name": "cnrm-system", "annotations": annotations}}),
        );
        self.apply(
            &json!({
                "apiVersion": OPERATOR_API,
                "kind": "ConfigConnector",
                "metadata": {"name": "configconnector.core.cnrm.cloud.google.com"},
                "spec": {"mode": "namespaced"},
            }),
            "operator",
        );
    }

    pub fn storage_urls(&self) -> &[String; 2] {
        &self.server.storage_urls
    }

    pub fn create_namespace(&self, name: &str) {
        self.create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        self.set_context(name, json!({}));
    }

    /// Gives the namespace a ConfigConnectorContext with these settings, and gives that object.
    pub fn set_context(&self, namespace: &str, mut spec: Value) -> Value {
        spec["googleServiceAccount"] = "kcc@example.iam.gserviceaccount.com".into();
        let metadata = json!({"name": "configconnectorcontext.core.cnrm.cloud.google.com", "namespace": namespace});
        self.apply(&json!({"apiVersion": OPERATOR_API, "kind": "ConfigConnectorContext", "metadata": metadata, "spec": spec}), "operator")
    }

    /// Installs the real CRDs of those kinds that have none yet.
    pub fn install<'a>(&self, kinds: impl IntoIterator<Item = &'a str>) {
        let (server, mut plurals) = (self.server.clone(), self.plurals.lock().unwrap());
        let new: BTreeSet<&str> =
            kinds.into_iter().filter(|kind| !plurals.contains_key(*kind)).collect();
        let definitions = new.into_iter().map(|kind| DEFINITIONS[kind].clone()).collect();
        plurals.extend(http::wait_for(async move { server.install(definitions).await }).unwrap());
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .bearer_auth(ADMIN)
    }

    /// A PATCH is a merge patch.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = self.request(method, path).header("content-type", content_type);
        http::send(request.body(body.map(Value::to_string).unwrap_or_default()))
    }

    #[track_caller]
    pub fn must(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let (status, answer) = self.call(method, path, body);
        assert!(matches!(status, 200 | 201), "{method} {path}: {answer}");
        answer
    }

    #[track_caller]
    pub fn create(&self, collection: &str, object: Value) {
        self.must("POST", collection, Some(&object));
    }

    pub fn try_apply(&self, object: &Value, query: &str) -> (u16, Value) {
        let request = self
            .request("PATCH", &format!("{}?fieldValidation=Strict&{query}", self.path_of(object)));
        http::send(
            request.header("content-type", "application/apply-patch+yaml").body(object.to_string()),
        )
    }

    #[track_caller]
    pub fn apply(&self, object: &Value, manager: &str) -> Value {
        let (status, answer) =
            self.try_apply(object, &format!("force=true&fieldManager={manager}"));
        assert!(matches!(status, 200 | 201), "{answer}");
        answer
    }

    pub fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> String {
        let scope = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        format!("/apis/{api_version}/{scope}{}", self.plurals.lock().unwrap()[kind])
    }

    pub fn path_of(&self, object: &Value) -> String {
        let metadata = &object["metadata"];
        let collection = self.collection(
            text(&object["apiVersion"]),
            text(&object["kind"]),
            metadata["namespace"].as_str(),
        );
        format!("{collection}/{}", text(&metadata["name"]))
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

/// The YAML of each of Config Connector's CRDs, by kind.
static DEFINITIONS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let upstream = folder_from_env("TF2KCC_SHARED").join("upstream");
    let (crds, mut all) =
        (upstream.join("crds"), definitions_in(&[upstream.join("operator-crds")]).unwrap());
    all.extend(match super::OlderRelease::chosen() {
        Some(release) => release.definitions(&crds),
        None => definitions_in(&[crds]).unwrap(),
    });
    all
});
