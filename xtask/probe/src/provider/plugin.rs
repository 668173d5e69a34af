//! The part of Terraform's plugin protocol 5 that imports a resource. Through `terraform` itself
//! one bad answer would fail a whole plan.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::{Map, Value, json};
use tf2kcc_rehearsal::tether::Tethered;

/// The handshake's constant, which tells a plugin that it is run as one.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const ERROR: i32 = 1;
/// A byte that says it is not compressed, and four of length.
const FRAME_HEADER: usize = 5;

#[derive(Clone, PartialEq, Message)]
struct DynamicValue {
    #[prost(bytes = "vec", tag = "1")]
    msgpack: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
struct PluginDiagnostic {
    #[prost(int32, tag = "1")]
    severity: i32,
    #[prost(string, tag = "2")]
    summary: String,
}

/// `Configure.Request` with Terraform's version, and `ReadResource.Request` with a type.
/// An `ImportedResource` has the same form.
#[derive(Clone, PartialEq, Message)]
struct NamedValue {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    value: Option<DynamicValue>,
}

#[derive(Clone, PartialEq, Message)]
struct ConfigureResponse {
    #[prost(message, repeated, tag = "1")]
    diagnostics: Vec<PluginDiagnostic>,
}

#[derive(Clone, PartialEq, Message)]
struct ImportRequest {
    #[prost(string, tag = "1")]
    type_name: String,
    #[prost(string, tag = "2")]
    id: String,
}

#[derive(Clone, PartialEq, Message)]
struct ImportResponse {
    #[prost(message, repeated, tag = "1")]
    imported: Vec<NamedValue>,
    #[prost(message, repeated, tag = "2")]
    diagnostics: Vec<PluginDiagnostic>,
}

#[derive(Clone, PartialEq, Message)]
struct ReadResponse {
    #[prost(message, optional, tag = "1")]
    state: Option<DynamicValue>,
    #[prost(message, repeated, tag = "2")]
    diagnostics: Vec<PluginDiagnostic>,
}

pub struct Plugin {
    sender: SendRequest<Full<Bytes>>,
    program: Tethered,
}

impl Plugin {
    /// `schema` is that of the provider's own block.
    pub async fn start(
        program: &Path,
        schema: &Value,
        proxy: &[(&'static str, String)],
        folder: &Path,
    ) -> Result<Self> {
        let own = [("TF_PLUGIN_MAGIC_COOKIE", COOKIE), ("PLUGIN_PROTOCOL_VERSIONS", "5")];
        let quiet = [("TF_LOG_SDK", "off"), ("TF_LOG_PROVIDER", "off")];
        let mut environment = proxy.to_vec();
        environment.extend(own.into_iter().chain(quiet).map(|(name, value)| (name, value.into())));
        let mut program = Tethered::start(&[], program, &[], &environment, folder)?;
        let socket = loop {
            program.check()?;
            let log = std::fs::read_to_string(program.log())?;
            if let Some((socket, _)) = log.split_once("|unix|").and_then(|it| it.1.split_once('|'))
            {
                break tokio::net::UnixStream::connect(socket).await?;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        };
        let (sender, connection) =
            http2::handshake(TokioExecutor::new(), TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let plugin = Self { sender, program };
        let settings =
            json!({"access_token": "probe", "project": "no-project", "region": "us-central1"});
        let request = named("1.9.0", &complete(schema, &settings))?;
        let response: ConfigureResponse = plugin.call("Configure", &request).await?;
        succeeded(&response.diagnostics)?;
        Ok(plugin)
    }

    pub fn has_ended(&self) -> bool {
        self.sender.is_closed()
    }

    /// What it said as it crashed.
    pub fn last_words(&self) -> String {
        let log = std::fs::read_to_string(self.program.log()).unwrap_or_default();
        let mut lines = log.lines().skip_while(|line| !line.starts_with("panic"));
        let (panic, place) =
            (lines.next(), lines.find(|line| line.contains("/services/") && line.contains(".go:")));
        format!("{} {}", panic.unwrap_or("it ended"), place.unwrap_or_default().trim())
    }

    pub async fn import(&self, terraform_type: &str, id: &str) -> Result<Value> {
        let request = ImportRequest { type_name: terraform_type.into(), id: id.into() };
        let response: ImportResponse = self.call("ImportResourceState", &request).await?;
        succeeded(&response.diagnostics)?;
        decoded(response.imported.into_iter().next().and_then(|it| it.value))
    }

    pub async fn read(&self, terraform_type: &str, state: &Value) -> Result<Value> {
        let response: ReadResponse =
            self.call("ReadResource", &named(terraform_type, state)?).await?;
        succeeded(&response.diagnostics)?;
        decoded(response.state)
    }

    async fn call<T: Message + Default>(&self, method: &str, message: &impl Message) -> Result<T> {
        let length = u32::try_from(message.encoded_len())?.to_be_bytes();
        let frame = [&[0], &length[..], &message.encode_to_vec()].concat();
        let request = http::Request::post(format!("http://plugin/tfplugin5.Provider/{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(Full::from(frame))?;
        let (head, body) = self.sender.clone().send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        let refusal = || format!("{method}: {:?}", head.headers.get("grpc-message"));
        Ok(T::decode(body.get(FRAME_HEADER..).with_context(refusal)?)?)
    }
}

/// An object with each member of a block's schema, as the protocol demands.
pub fn complete(schema: &Value, given: &Value) -> Value {
    let declared = |key: &str| schema["block"][key].as_object().into_iter().flatten();
    let attributes = declared("attributes").map(|(name, declaration)| {
        let number = given[name].as_str().and_then(|text| text.parse::<u64>().ok());
        let number = number.filter(|_| declaration["type"] == "number");
        (name.clone(), number.map_or_else(|| given[name].clone(), Value::from))
    });
    let blocks = declared("block_types").map(|(name, inner)| {
        let elements = given[name].as_array().into_iter().flatten().map(|it| complete(inner, it));
        let is_single = inner["nesting_mode"] == "single";
        (name.clone(), if is_single { Value::Null } else { elements.collect() })
    });
    attributes.chain(blocks).collect::<Map<_, _>>().into()
}

fn named(name: &str, value: &Value) -> Result<NamedValue> {
    Ok(NamedValue {
        name: name.into(),
        value: Some(DynamicValue { msgpack: rmp_serde::to_vec(value)? }),
    })
}

fn decoded(value: Option<DynamicValue>) -> Result<Value> {
    let value: Option<Value> = value.map(|it| rmp_serde::from_slice(&it.msgpack)).transpose()?;
    value.filter(Value::is_object).context("it finds no such resource")
}

fn succeeded(diagnostics: &[PluginDiagnostic]) -> Result<()> {
    match diagnostics.iter().find(|diagnostic| diagnostic.severity == ERROR) {
        Some(error) => bail!("{}", error.summary),
        None => Ok(()),
    }
}
