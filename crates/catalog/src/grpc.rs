//! The methods that Config Connector calls by gRPC, with the REST request that each stands for.
//!
//! `cargo xtask grpc` writes `grpc.json` from Google's API definitions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub static GRPC_APIS: LazyLock<GrpcApis> =
    LazyLock::new(|| serde_json::from_str(include_str!("../grpc.json")).expect("a test reads it"));

#[derive(Default, Serialize, Deserialize)]
pub struct GrpcApis {
    /// The commit that was read.
    pub googleapis: String,
    /// By `package.Service/Method`. None of them streams.
    pub methods: BTreeMap<String, GrpcMethod>,
    /// The fields, parted by commas. Each is `NUMBER NAME TYPE`, `NUMBER NAME list TYPE` or
    /// `NUMBER NAME map KEY TYPE`. A type that is not listed is a scalar or a well-known type.
    pub messages: BTreeMap<String, String>,
    /// The values, parted by commas. Each is `NUMBER NAME`.
    pub enums: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct GrpcMethod {
    pub input: String,
    /// Of a long-running method, the type of its operation's result.
    pub output: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_long_running: bool,
    /// Each is a method, a path template, and the field that is the body, as `google.api.http` has them.
    pub bindings: Vec<[String; 3]>,
}
