//! The Kubernetes API server: every request that tf2kcc makes of it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use backon::{ExponentialBuilder, Retryable};
use futures::TryStreamExt;
use kube::api::{
    DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchEvent,
    WatchParams,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::{Request, Status};
use serde_json::{Value, json};
use tf2kcc_catalog::value::{items, text};
use tf2kcc_core::hint::hinted;

use super::INTERIM_MANAGER;
use super::object::{ObjectName, ObjectType};

/// Longer than the 60 seconds after which the API server itself gives up on a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const PAGE_SIZE: u32 = 500;

/// A kind that the cluster serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    pub object_type: ObjectType,
    pub plural: String,
}

impl Served {
    pub fn new(api_version: &str, kind: &str, plural: &str) -> Self {
        let object_type = ObjectType { api_version: api_version.into(), kind: kind.into() };
        Self { object_type, plural: plural.into() }
    }

    /// Without a namespace: the whole cluster.
    fn collection(&self, namespace: Option<&str>) -> Request {
        let root = if self.object_type.group().is_empty() { "api" } else { "apis" };
        let scope = namespace
            .filter(|name| !name.is_empty())
            .map(|name| format!("namespaces/{name}/"))
            .unwrap_or_default();
        Request::new(format!("/{root}/{}/{scope}{}", self.object_type.api_version, self.plural))
    }
}

#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    /// The API server's address, which tells one cluster from another in the ledger.
    pub server: String,
}

impl Cluster {
    /// Fails unless the cluster answers and takes the credentials.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let unusable = |error: anyhow::Error| {
            hinted(
                format!("cannot use the kubeconfig: {error}"),
                "check --kubeconfig, KUBECONFIG and --context with `kubectl config get-contexts`",
            )
        };
        let config = load_config(kubeconfig, context).await.map_err(unusable)?;
        let cluster = Self::of(config).map_err(unusable)?;
        cluster.read("/api").await.with_context(|| format!("cannot use {}", cluster.server))?;
        Ok(cluster)
    }

    /// For a server on this machine, which need not answer yet, and which no proxy may see.
    pub async fn on_loopback(kubeconfig: &Path) -> Result<Self> {
        let mut config = load_config(Some(kubeconfig), None).await?;
        config.proxy_url = None;
        Self::of(config)
    }

    fn of(mut config: kube::Config) -> Result<Self> {
        // Its own retries go on for minutes without a word.
        config.default_retry = false;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        Ok(Self { client: kube::Client::try_from(config)?, server })
    }

    pub async fn is_ready(&self) -> bool {
        let Ok(request) = http::Request::get("/readyz").body(Vec::new()) else { return false };
        self.client.request_text(request).await.is_ok()
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Every version of every API group, the preferred one of a group first.
    pub async fn api_versions(&self) -> Result<Vec<String>> {
        let groups = self.read("/apis").await.context("cannot list the cluster's API groups")?;
        let preferred = |group: &Value| text(&group["preferredVersion"]["groupVersion"]).to_owned();
        let versions = |group: &Value| -> Vec<String> {
            let all =
                items(&group["versions"]).iter().map(|version| text(&version["groupVersion"]));
            let others = all.filter(|version| *version != preferred(group)).map(str::to_owned);
            std::iter::once(preferred(group)).chain(others).collect()
        };
        Ok(items(&groups["groups"]).iter().flat_map(versions).collect())
    }

    pub async fn kinds(&self, api_version: &str) -> Result<Vec<Served>> {
        let list = unless_status(404, self.read(&format!("/apis/{api_version}")).await)
            .with_context(|| format!("cannot list the kinds of {api_version}"))?
            .unwrap_or_default();
        let kinds =
            items(&list["resources"]).iter().filter(|kind| !text(&kind["name"]).contains('/'));
        Ok(kinds
            .map(|kind| Served::new(api_version, text(&kind["kind"]), text(&kind["name"])))
            .collect())
    }

    pub async fn get(
        &self,
        served: &Served,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>> {
        let request = served.collection(namespace).get(name, &GetParams::default())?;
        unless_status(404, self.send(request).await)
            .with_context(|| format!("cannot read {} {name}", served.object_type.kind))
    }

    pub async fn get_object(&self, served: &Served, object: &ObjectName) -> Result<Option<Value>> {
        self.get(served, Some(&object.namespace), &object.name).await
    }

    pub async fn list(&self, served: &Served, namespace: Option<&str>) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let request = served.collection(namespace).list(&params)?;
            let page = self.send(request).await;
            let page = page.with_context(|| format!("cannot list {}", served.plural))?;
            objects.extend_from_slice(items(&page["items"]));
            match text(&page["metadata"]["continue"]) {
                "" => return Ok(objects),
                token => params = params.continue_token(token),
            }
        }
    }

    /// Of a kind without a namespace, from YAML or JSON. Gives none if it exists.
    pub async fn create(&self, served: &Served, text: String) -> Result<Option<Value>> {
        let mut request = served.collection(None).create(&PostParams::default(), text.into())?;
        request.headers_mut().insert("content-type", "application/yaml".parse()?);
        unless_status(409, self.send(request).await)
    }

    /// The present state of each object in the cluster, and then each later one, until the server
    /// ends the watch.
    pub async fn watch<T>(&self, served: &Served, mut hears: impl FnMut(T)) -> Result<()>
    where
        T: Clone + serde::de::DeserializeOwned,
    {
        // With bookmarks, some API servers end it at once.
        let request =
            served.collection(None).watch(&WatchParams::default().disable_bookmarks(), "0")?;
        let mut events = std::pin::pin!(self.client.request_events(request).await?);
        while let Some(event) = events.try_next().await? {
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => hears(object),
                WatchEvent::Error(status) => anyhow::bail!("the watch ended: {}", status.message),
                WatchEvent::Deleted(_) | WatchEvent::Bookmark(_) => {}
            }
        }
        Ok(())
    }

    /// A strict server-side apply. It never forces a conflict with another tool.
    pub async fn apply(
        &self,
        served: &Served,
        manifest: &Value,
        manager: &str,
        dry_run: bool,
    ) -> Result<Value> {
        let object = ObjectName::of(manifest);
        let params = PatchParams { dry_run, ..PatchParams::apply(manager).validation_strict() };
        let collection = served.collection(Some(&object.namespace));
        let request = |params| collection.patch(&object.name, params, &Patch::Apply(manifest));
        let forced = params.clone().force();
        match self.send(request(&params)?).await {
            // Before a real apply, tf2kcc takes its fields back. A dry run cannot.
            Err(error) if dry_run && is_conflict_with_itself(&error) => {
                self.send(request(&forced)?).await
            }
            answer => answer,
        }
    }

    /// Sets one annotation, unless the object has changed since it was read.
    pub async fn annotate(
        &self,
        served: &Served,
        live: &Value,
        key: &str,
        value: &str,
        manager: &str,
    ) -> Result<Value> {
        let params = PatchParams { field_manager: Some(manager.into()), ..PatchParams::default() };
        self.patch_metadata(served, live, json!({"annotations": {key: value}}), &params).await
    }

    /// A merge patch of an object or, if the patch has one, of its status.
    pub async fn merge(
        &self,
        served: &Served,
        object: &ObjectName,
        patch: &Value,
    ) -> Result<Value> {
        let (collection, params) =
            (served.collection(Some(&object.namespace)), PatchParams::default());
        self.send(match patch.get("status") {
            Some(_) => collection.patch_subresource(
                "status",
                &object.name,
                &params,
                &Patch::Merge(patch),
            )?,
            None => collection.patch(&object.name, &params, &Patch::Merge(patch))?,
        })
        .await
    }

    /// Replaces `managedFields` and nothing else, unless the object has changed since it was read.
    pub async fn set_managed_fields(
        &self,
        served: &Served,
        live: &Value,
        entries: &[Value],
    ) -> Result<Value> {
        let metadata = json!({"managedFields": entries});
        self.patch_metadata(served, live, metadata, &PatchParams::default()).await
    }

    async fn patch_metadata(
        &self,
        served: &Served,
        live: &Value,
        mut metadata: Value,
        params: &PatchParams,
    ) -> Result<Value> {
        let object = ObjectName::of(live);
        metadata["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.send(served.collection(Some(&object.namespace)).patch(&object.name, params, &patch)?)
            .await
    }

    /// Deletes the object, unless it has changed since it was read.
    pub async fn delete(&self, served: &Served, live: &Value) -> Result<()> {
        let object = ObjectName::of(live);
        let metadata = |key: &str| Some(text(&live["metadata"][key]).to_owned());
        let as_read =
            Preconditions { uid: metadata("uid"), resource_version: metadata("resourceVersion") };
        let params = DeleteParams::default().preconditions(as_read);
        let request = served.collection(Some(&object.namespace)).delete(&object.name, &params)?;
        unless_status(404, self.send(request).await).map(drop)
    }

    pub async fn may(&self, verb: &str, served: &Served, namespace: &str) -> Result<bool> {
        let reviews = Served::new(
            "authorization.k8s.io/v1",
            "SelfSubjectAccessReview",
            "selfsubjectaccessreviews",
        );
        let review = json!({
            "apiVersion": reviews.object_type.api_version,
            "kind": reviews.object_type.kind,
            "spec": {"resourceAttributes": {
                "verb": verb,
                "group": served.object_type.group(),
                "resource": served.plural,
                "namespace": namespace,
            }},
        });
        let request =
            reviews.collection(None).create(&PostParams::default(), review.to_string().into())?;
        let answer =
            self.send(request).await.context("cannot ask the cluster for your permissions")?;
        Ok(answer["status"]["allowed"] == true)
    }

    async fn read(&self, path: &str) -> Result<Value> {
        self.send(http::Request::get(path).body(Vec::new())?).await
    }

    /// Every request here is safe to repeat.
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Value> {
        let attempt = || self.client.request::<Value>(request.clone());
        let answer = attempt.retry(backoff()).when(is_passing);
        match tokio::time::timeout(REQUEST_TIMEOUT, answer).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(kube::Error::Api(status))) => Err(refusal(&status)),
            Ok(Err(kube::Error::Auth(error))) => {
                Err(hinted(format!("cannot sign in: {error}"), SIGN_IN))
            }
            Ok(Err(error)) => Err(no_answer(anyhow!(error).root_cause())),
            Err(_) => Err(no_answer("the request timed out")),
        }
    }
}

async fn load_config(path: Option<&Path>, context: Option<&str>) -> Result<kube::Config> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    Ok(match (path, context) {
        (Some(path), _) => {
            kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        }
        (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
        (None, None) => kube::Config::infer().await?,
    })
}

fn is_passing(error: &kube::Error) -> bool {
    match error {
        kube::Error::Api(status) => matches!(status.code, 429 | 502..=504),
        kube::Error::HyperError(_) | kube::Error::Service(_) => true,
        _ => false,
    }
}

const SIGN_IN: &str = "sign in again; on GKE, run `gcloud container clusters get-credentials`";

fn no_answer(cause: impl std::fmt::Display) -> anyhow::Error {
    hinted(
        format!("the cluster does not answer: {cause}"),
        "check the context and the network with `kubectl cluster-info`, then run the command again",
    )
}

/// The API server's own message, with the HTTP status for [`has_status`].
#[derive(Debug)]
struct Refused {
    code: u16,
    /// Of a conflict, one for each field.
    causes: Vec<String>,
}

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the cluster answered {}", self.code)
    }
}

fn refusal(status: &Status) -> anyhow::Error {
    let says = |words: &str| status.message.contains(words);
    let hint = match status.code {
        _ if says("failed calling webhook") => {
            "get that admission webhook running, then run the command again"
        }
        _ if says("denied the request") || says("denied request") => {
            "change the manifest, or the admission rule that refused it"
        }
        401 => SIGN_IN,
        403 => "ask the cluster's administrator for that permission",
        409 if says("Apply failed") => {
            "tf2kcc never forces a conflict: make both values agree, or give that manager to --field-manager"
        }
        _ if says("not declared in schema") || says("unknown field") => {
            "upgrade Config Connector, or correct the manifest; `migrate --crds` checks against your CRDs"
        }
        400 | 422 => "correct the manifest, then run the command again",
        _ => "run the command again",
    };
    let causes = status.details.iter().flat_map(|it| &it.causes).map(|it| it.message.clone());
    hinted(&status.message, hint).context(Refused { code: status.code, causes: causes.collect() })
}

fn is_conflict_with_itself(error: &anyhow::Error) -> bool {
    let own = format!("conflict with \"{INTERIM_MANAGER}\"");
    error.downcast_ref::<Refused>().is_some_and(|Refused { causes, .. }| {
        !causes.is_empty() && causes.iter().all(|cause| cause.starts_with(&own))
    })
}

/// The API server's own words, if it has refused a request.
pub fn reason_for_refusal(error: &anyhow::Error) -> Option<String> {
    error.downcast_ref::<Refused>().map(|_| error.root_cause().to_string())
}

fn has_status(error: &anyhow::Error, code: u16) -> bool {
    error.downcast_ref::<Refused>().is_some_and(|refused| refused.code == code)
}

/// Gives `None` where the API server answered with this HTTP status.
pub fn unless_status<T>(code: u16, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if has_status(&error, code) => Ok(None),
        other => other.map(Some),
    }
}

/// Repeats a read and a write that depends on it, when the controller wrote in between.
pub async fn again_on_conflict<F: Future<Output = Result<()>>>(
    attempt: impl FnMut() -> F,
) -> Result<()> {
    attempt.retry(backoff()).when(|error| has_status(error, 409)).await
}

fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(4)
}
