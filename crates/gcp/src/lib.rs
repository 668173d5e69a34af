//! Live GCP: a client that can only read, and the translation of its answers into attributes.
//!
//! The raw answer for a resource, or the policy for a grant, is
//! `client.answer(&Located::by_values(mapping, values)?)`; `located.api.is_policy` says which.

pub mod call;
mod client;
mod credentials;
mod drift;
mod failure;
mod fetch;
mod flatten;
pub mod grpc;
pub mod inventory;
mod leftovers;
mod limits;
mod name;
mod outputs;
mod owners;
mod policy;
mod reader;
mod refresh;
pub mod request;
mod scope;
mod select;
mod spelling;
pub mod storage;
mod translate;
pub mod write;

pub use client::{Client, Options};
pub use failure::{Failure, FailureCause};
pub use leftovers::is_listed;
pub use name::{Located, check_name};
pub use outputs::ServerFields;
pub use owners::skip_repeated;
pub use reader::Reader;
pub use reqwest::Url;
pub use scope::check_scope;

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
