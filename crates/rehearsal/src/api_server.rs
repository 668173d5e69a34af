//! A throw-away `kube-apiserver` with its `etcd`, on loopback.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use backon::{ConstantBuilder, Retryable};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tf2kcc_catalog::value::{items, text};
use tf2kcc_cluster::OWN_MANAGER;
use tf2kcc_cluster::cluster::{Cluster, Served};

use super::authority::CertificateAuthority;
use super::enclosure::WEBHOOK_SOCKET;
use super::tether::Tethered;

/// Config Connector's webhooks let this account do what users may not.
const CONTROLLER_ACCOUNT: &str = "system:serviceaccount:cnrm-system:cnrm-controller-manager";
const LONGEST_START: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(100);
pub(crate) const REQUESTS_AT_ONCE: usize = 8;

pub struct ApiServer {
    pub url: String,
    pub(crate) port: u16,
    /// The authority that vouches for it.
    pub certificate: PathBuf,
    /// Where `etcd` listens, for clients and for peers.
    pub storage_urls: [String; 2],
    /// The administrator's.
    pub token: String,
    pub(crate) controller_kubeconfig: PathBuf,
    /// As the administrator.
    pub cluster: Cluster,
    /// The API server comes first, since it cannot end in good order without `etcd`.
    programs: [Tethered; 2],
}

/// The plural of each kind that has been installed.
pub type Plurals = BTreeMap<String, String>;

impl ApiServer {
    /// `programs` is the folder that has both; the empty one is the `PATH`. `more_users` are lines
    /// of a static token file.
    pub async fn start(programs: &Path, folder: &Path, more_users: &str) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let [etcd, peer, secure] = super::free_ports()?;
        let [etcd, peer] = [etcd, peer].map(|port| format!("https://127.0.0.1:{port}"));
        let url = format!("https://127.0.0.1:{secure}");
        let (token, controller_token) = (super::random_word()?, super::random_word()?);
        let authority = CertificateAuthority::new()?;
        let (serving, accounts) = (authority.certify("127.0.0.1")?, rcgen::KeyPair::generate()?);
        // An authority of its own, so that `etcd` takes no certificate but this one.
        let storage_authority = CertificateAuthority::new()?;
        let storage = storage_authority.certify("127.0.0.1")?;
        let certificate = folder.join("cluster.crt");
        let kubeconfig = |token: &str| {
            json!({
                "apiVersion": "v1", "kind": "Config", "current-context": "rehearsal",
                "contexts": [{"name": "rehearsal", "context": {"cluster": "it", "user": "it"}}],
                "clusters": [{"name": "it", "cluster": {"server": url, "certificate-authority": certificate}}],
                "users": [{"name": "it", "user": {"token": token}}],
            })
        };
        let users = format!(
            "{token},admin,admin,system:masters\n\
             {controller_token},{CONTROLLER_ACCOUNT},controller,system:masters\n{more_users}"
        );
        // The API server reaches the webhook's Service, whatever its address, through this socket.
        let transport = json!({"uds": {"udsName": folder.join(WEBHOOK_SOCKET)}});
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": transport}}],
        });
        for (name, content) in [
            ("egress.json", egress.to_string()),
            ("cluster.crt", authority.pem()),
            ("serving.crt", serving.cert.pem()),
            ("serving.key", serving.signing_key.serialize_pem()),
            ("etcd-ca.crt", storage_authority.pem()),
            ("etcd.crt", storage.cert.pem()),
            ("etcd.key", storage.signing_key.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("accounts.key", accounts.serialize_pem()),
            ("users", users),
            ("kubeconfig", kubeconfig(&controller_token).to_string()),
            ("administrator", kubeconfig(&token).to_string()),
        ] {
            tf2kcc_core::files::write_private(&folder.join(name), &content)?;
        }
        let start = |program: &str, flags: String| {
            let flags: Vec<&str> = flags.split_whitespace().collect();
            Tethered::start(&[], &programs.join(program), &flags, &[], &folder)
        };
        let storage = start(
            "etcd",
            format!(
                "--data-dir etcd --unsafe-no-fsync --listen-client-urls {etcd} \
                 --advertise-client-urls {etcd} --listen-peer-urls {peer} \
                 --initial-advertise-peer-urls {peer} --initial-cluster default={peer} \
                 --client-cert-auth --trusted-ca-file etcd-ca.crt \
                 --cert-file etcd.crt --key-file etcd.key \
                 --peer-client-cert-auth --peer-trusted-ca-file etcd-ca.crt \
                 --peer-cert-file etcd.crt --peer-key-file etcd.key"
            ),
        )?;
        let api = start(
            "kube-apiserver",
            format!(
                "--etcd-servers {etcd} --etcd-cafile etcd-ca.crt --etcd-certfile etcd.crt \
                 --etcd-keyfile etcd.key --secure-port {secure} --bind-address 127.0.0.1 \
                 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
                 --service-cluster-ip-range 127.0.1.0/24 --authorization-mode RBAC \
                 --egress-selector-config-file egress.json \
                 --enable-priority-and-fairness=false --token-auth-file users \
                 --tls-cert-file serving.crt --tls-private-key-file serving.key \
                 --service-account-key-file accounts.pub \
                 --service-account-signing-key-file accounts.key \
                 --service-account-issuer https://localhost"
            ),
        )?;
        let mut server = Self {
            url,
            port: secure,
            certificate,
            storage_urls: [etcd, peer],
            token,
            controller_kubeconfig: folder.join("kubeconfig"),
            cluster: Cluster::on_loopback(&folder.join("administrator")).await?,
            programs: [api, storage],
        };
        server.wait_until_ready().await?;
        Ok(server)
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let began = Instant::now();
        while !self.cluster.is_ready().await {
            self.check()?;
            ensure!(began.elapsed() < LONGEST_START, "kube-apiserver does not become ready");
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Fails if one of its programs has ended.
    pub fn check(&mut self) -> Result<()> {
        self.programs.iter_mut().try_for_each(Tethered::check)
    }

    pub async fn create_namespace(&self, name: &str, annotations: &Value) -> Result<()> {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}});
        self.put("namespaces", &namespace)
            .await
            .with_context(|| format!("cannot create the namespace {name}"))
    }

    pub(crate) async fn put(&self, plural: &str, object: &Value) -> Result<()> {
        let served = Served::new(text(&object["apiVersion"]), text(&object["kind"]), plural);
        self.cluster.apply(&served, object, OWN_MANAGER, false).await.map(drop)
    }

    /// Creates CRDs from their YAML or JSON, and waits until they are served.
    pub async fn install(&self, definitions: Vec<String>) -> Result<Plurals> {
        let installs = definitions.into_iter().map(|definition| self.install_one(definition));
        futures::stream::iter(installs).buffer_unordered(REQUESTS_AT_ONCE).try_collect().await
    }

    async fn install_one(&self, definition: String) -> Result<(String, String)> {
        let definitions = Served::new("apiextensions.k8s.io/v1", "", "customresourcedefinitions");
        let created = self.cluster.create(&definitions, definition).await;
        let created =
            created.and_then(|it| it.context("it exists")).context("cannot install a CRD")?;
        let spec = &created["spec"];
        let (kind, plural) = (text(&spec["names"]["kind"]), text(&spec["names"]["plural"]));
        let version = items(&spec["versions"]).iter().find(|version| version["served"] == true);
        let version = version.with_context(|| format!("the CRD of {kind} serves no version"))?;
        let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
        let is_served = || async {
            let is_listed =
                self.cluster.kinds(&api_version).await?.iter().any(|it| it.plural == plural);
            is_listed.then_some(()).with_context(|| format!("{kind} is not served"))
        };
        let tries = LONGEST_START.div_duration_f32(PAUSE) as usize;
        is_served.retry(ConstantBuilder::new().with_delay(PAUSE).with_max_times(tries)).await?;
        Ok((kind.to_owned(), plural.to_owned()))
    }
}

/// The YAML of the CRDs in these folders, one to a file, by kind.
pub fn definitions_in(folders: &[PathBuf]) -> Result<BTreeMap<String, String>> {
    let mut definitions = BTreeMap::new();
    for folder in folders {
        let files = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()));
        for file in files? {
            let yaml = std::fs::read_to_string(file?.path())?;
            if let Some(kind) = yaml.lines().find_map(|line| line.strip_prefix("    kind: ")) {
                definitions.insert(kind.to_owned(), yaml);
            }
        }
    }
    Ok(definitions)
}
