//! An HTTPS proxy on loopback that ends each tunnel itself. It opens no connection of its own.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use semver::Version;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::authority::CertificateAuthority;
use super::grpc;
use super::recorder::{Exchange, LARGEST_BODY, Reads, Recorder, UNINTERPRETED};
use tf2kcc_gcp::call::{ApiCall, Reply};

const OTHER_HOST: &str = "a rehearsal reaches only googleapis.com, by HTTPS";

const USER: &str = "tf2kcc";

pub struct Proxy<R> {
    address: SocketAddr,
    password: String,
    certificate: PathBuf,
    tunnels: Arc<Tunnels<R>>,
    listening: JoinHandle<()>,
}

/// What leads a program to a proxy, for Google's APIs and for the metadata server.
pub struct Gateway {
    pub port: u16,
    pub environment: Vec<(&'static str, String)>,
}

impl Gateway {
    pub fn new(address: SocketAddr, url: String, certificate: &Path) -> Self {
        let environment = vec![
            ("HTTPS_PROXY", url.clone()),
            ("HTTP_PROXY", url),
            ("NO_PROXY", "127.0.0.1".to_owned()),
            ("SSL_CERT_FILE", certificate.display().to_string()),
            ("GCE_METADATA_HOST", address.to_string()),
        ];
        Self { port: address.port(), environment }
    }
}

struct Tunnels<R> {
    authorization: String,
    authority: CertificateAuthority,
    acceptors: Mutex<HashMap<String, TlsAcceptor>>,
    recorder: Recorder<R>,
    client_release: OnceLock<Version>,
}

impl<R: Reads> Proxy<R> {
    /// Its authority's certificate goes into `folder`.
    pub async fn start(recorder: Recorder<R>, folder: &Path) -> Result<Self> {
        let listener =
            TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
        let (authority, password) = (CertificateAuthority::new()?, super::random_word()?);
        let certificate = std::path::absolute(folder.join("proxy.crt"))?;
        std::fs::write(&certificate, authority.pem())?;
        let tunnels = Arc::new(Tunnels {
            authorization: format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{USER}:{password}"))
            ),
            authority,
            acceptors: Mutex::default(),
            recorder,
            client_release: OnceLock::new(),
        });
        let address = listener.local_addr()?;
        let listening = tokio::spawn(tunnels.clone().listen(listener));
        Ok(Self { address, password, certificate, tunnels, listening })
    }

    pub fn gateway(&self) -> Gateway {
        let url = format!("http://{USER}:{}@{}", self.password, self.address);
        Gateway::new(self.address, url, &self.certificate)
    }

    /// The release of Config Connector that a request's `User-Agent` has named.
    pub fn client_release(&self) -> Option<Version> {
        self.tunnels.client_release.get().cloned()
    }

    pub fn recorder(&self) -> &Recorder<R> {
        &self.tunnels.recorder
    }

    pub fn take_exchanges(&self) -> Vec<Exchange> {
        self.tunnels.recorder.take_exchanges()
    }
}

impl<R> Drop for Proxy<R> {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

impl<R: Reads> Tunnels<R> {
    async fn listen(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let _ = stream.set_nodelay(true);
            let tunnels = self.clone();
            let service = service_fn(move |request| {
                let status = tunnels.clone().open(request);
                async move {
                    let response = Response::builder().status(status);
                    response.body(String::new())
                }
            });
            let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
            tokio::spawn(connection.with_upgrades());
        }
    }

    fn open(self: Arc<Self>, request: Request<Incoming>) -> StatusCode {
        if request.headers().get("proxy-authorization").is_none_or(|it| *it != self.authorization) {
            return StatusCode::PROXY_AUTHENTICATION_REQUIRED;
        }
        let host = request.uri().host().unwrap_or_default().to_owned();
        let is_google = host.ends_with(".googleapis.com") && request.uri().port_u16() == Some(443);
        if request.method() != Method::CONNECT || !is_google {
            self.recorder.refuse(call_of(&host, &request), OTHER_HOST);
            return StatusCode::FORBIDDEN;
        }
        tokio::spawn(self.serve(host, request));
        StatusCode::OK
    }

    async fn serve(self: Arc<Self>, host: String, request: Request<Incoming>) -> Result<()> {
        let tunnel = TokioIo::new(hyper::upgrade::on(request).await?);
        let stream = self.acceptor(&host)?.accept(tunnel).await?;
        // Only a client of gRPC cannot do with HTTP/1.1.
        if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
            let answer = service_fn(move |request| {
                let (tunnels, host) = (self.clone(), host.clone());
                async move {
                    tunnels.note_release(&request);
                    let plain = call_of(&host, &request);
                    Ok::<_, Infallible>(
                        grpc::answer(&tunnels.recorder, &host, plain, request).await,
                    )
                }
            });
            let server = http2::Builder::new(TokioExecutor::new());
            return Ok(server.serve_connection(TokioIo::new(stream), answer).await?);
        }
        let answer = service_fn(|request| async {
            self.note_release(&request);
            let call = call_of(&host, &request);
            let reply = match json_body(&call, request).await {
                Some(body) => self.recorder.answer(ApiCall { body, ..call }).await,
                None => Reply::refusal(&self.recorder.refuse(call, UNINTERPRETED)),
            };
            Ok::<_, Infallible>(respond(&reply))
        });
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), answer).await?)
    }

    fn note_release(&self, request: &Request<Incoming>) {
        if let Some(release) = release_in(request) {
            self.client_release.get_or_init(|| release);
        }
    }

    fn acceptor(&self, host: &str) -> Result<TlsAcceptor> {
        let mut acceptors = self.acceptors.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(acceptor) = acceptors.get(host) {
            return Ok(acceptor.clone());
        }
        let certified = self.authority.certify(host)?;
        let key = PrivatePkcs8KeyDer::from(certified.signing_key.serialize_der());
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certified.cert.der().clone()], key.into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"h2".to_vec()];
        Ok(acceptors.entry(host.to_owned()).or_insert(Arc::new(config).into()).clone())
    }
}

/// Without its body.
fn call_of(host: &str, request: &Request<Incoming>) -> ApiCall {
    let path = request.uri().path_and_query().map(|it| it.as_str());
    let url = format!("https://{host}{}", path.filter(|it| it.starts_with('/')).unwrap_or("/"));
    ApiCall { method: request.method().to_string(), url, body: Value::Null }
}

fn release_in(request: &Request<Incoming>) -> Option<Version> {
    let agent = request.headers().get("user-agent")?.to_str().ok()?;
    let mut products = agent.split(' ').filter_map(|product| product.strip_prefix("kcc/"));
    products.find_map(|product| tf2kcc_cluster::installation::release(product.rsplit('/').next()?))
}

/// None for what is not plainly one REST call with JSON, such as a batch or an upload.
async fn json_body(call: &ApiCall, request: Request<Incoming>) -> Option<Value> {
    let (head, body) = request.into_parts();
    let bytes = Limited::new(body, LARGEST_BODY).collect().await.ok()?.to_bytes();
    if call.has_overrides() || head.headers.keys().any(|name| name.as_str().contains("method")) {
        return None;
    }
    // Signing in sends a form.
    let has_json = !bytes.is_empty() && !call.url.starts_with("https://oauth2.googleapis.com/");
    if has_json { serde_json::from_slice(&bytes).ok() } else { Some(Value::Null) }
}

fn respond(reply: &Reply) -> Response<String> {
    let mut response = Response::new(reply.body.to_string());
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_GATEWAY);
    response
        .headers_mut()
        .insert("content-type", http::HeaderValue::from_static("application/json"));
    response
}
