//! A gRPC call as the REST request that Google's API definitions bind it to (google.aip.dev/127).
//!
//! No gRPC goes to GCP, so what holds for REST holds for these calls too.

mod types;

use heck::ToLowerCamelCase;
use prost::Message;
use prost_reflect::prost_types::Any;
use prost_reflect::{DeserializeOptions, DynamicMessage};
use serde_json::{Map, Value};
use tf2kcc_catalog::grpc::{GRPC_APIS, GrpcMethod};
use tf2kcc_catalog::value::{elements, lookup};

use crate::call::ApiCall;
use crate::request::escape;

#[derive(Clone, Copy)]
pub struct Rpc(&'static GrpcMethod);

/// The part of `google.longrunning.Operation` that a finished one needs.
#[derive(Message)]
struct Operation {
    #[prost(bool, tag = "3")]
    done: bool,
    #[prost(message, tag = "5")]
    response: Option<Any>,
}

impl Rpc {
    /// None for a method that streams, is bound to no REST request, or is not known.
    pub fn at(path: &str) -> Option<Self> {
        GRPC_APIS.methods.get(path.strip_prefix('/')?).map(Self)
    }

    /// None if the message cannot be read, or fits no binding.
    pub fn request(self, host: &str, message: &[u8]) -> Option<ApiCall> {
        let message = DynamicMessage::decode(types::descriptor(&self.0.input)?, message).ok()?;
        let Value::Object(mut fields) = serde_json::to_value(message).ok()? else { return None };
        for (_, mask) in fields.iter_mut().filter(|(name, _)| name.ends_with("Mask")) {
            let paths = Vec::from_iter(elements(&mask["paths"]).iter().filter_map(Value::as_str));
            *mask = paths.join(",").into();
        }
        self.0.bindings.iter().find_map(|binding| bound(host, binding, fields.clone()))
    }

    /// The message for what the REST request was answered with.
    pub fn response(self, answer: &Value) -> Result<Vec<u8>, String> {
        let output = types::descriptor(&self.0.output).ok_or("its type is not known")?;
        let options = DeserializeOptions::new().deny_unknown_fields(false);
        let message = DynamicMessage::deserialize_with_options(output, answer, &options);
        let value = message.map_err(|error| error.to_string())?.encode_to_vec();
        if !self.0.is_long_running {
            return Ok(value);
        }
        let type_url = format!("type.googleapis.com/{}", self.0.output);
        Ok(Operation { done: true, response: Some(Any { type_url, value }) }.encode_to_vec())
    }
}

fn bound(
    host: &str,
    [method, template, body]: &[String; 3],
    fields: Map<String, Value>,
) -> Option<ApiCall> {
    let (all, mut rest, mut url) = (Value::from(fields.clone()), fields, format!("https://{host}"));
    for (position, part) in template.split(['{', '}']).enumerate() {
        if position % 2 == 0 {
            url += part;
            continue;
        }
        let (path, pattern) = part.split_once('=').unwrap_or((part, "*"));
        let path = Vec::from_iter(path.split('.').map(str::to_lower_camel_case)).join(".");
        url += &filled(pattern, lookup(&all, &path)?.as_str()?)?;
        rest.remove(&path);
    }
    let body = match body.as_str() {
        "*" => std::mem::take(&mut rest).into(),
        field => rest.remove(&field.to_lower_camel_case()).unwrap_or_default(),
    };
    let query =
        Vec::from_iter(rest.iter().flat_map(|(name, value)| parameters(name, value))).join("&");
    let url = if query.is_empty() { url } else { format!("{url}?{query}") };
    Some(ApiCall { method: method.clone(), url, body })
}

/// A name must fit its pattern, and stays a name: it can add no method, query or step back.
fn filled(pattern: &str, name: &str) -> Option<String> {
    let (wanted, segments) = (Vec::from_iter(pattern.split('/')), Vec::from_iter(name.split('/')));
    let is_long_enough =
        segments.len() == wanted.len() || pattern.ends_with("**") && segments.len() > wanted.len();
    let fits = wanted
        .iter()
        .zip(&segments)
        .all(|(wanted, segment)| wanted == segment || wanted.starts_with('*'));
    let is_plain = segments.iter().all(|segment| !["", ".", ".."].contains(segment));
    (is_long_enough && fits && is_plain)
        .then(|| Vec::from_iter(segments.into_iter().map(escape)).join("/"))
}

fn parameters(name: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, it)| parameters(&format!("{name}.{}", escape(key)), it))
            .collect(),
        Value::Array(items) => items.iter().flat_map(|it| parameters(name, it)).collect(),
        Value::String(text) => vec![format!("{name}={}", escape(text))],
        other => vec![format!("{name}={other}")],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HOST: &str = "dataplex.googleapis.com";
    const LAKE: &str = "projects/p/locations/l/lakes/k";

    fn call(method: &str, request: Value) -> Option<ApiCall> {
        let rpc = Rpc::at(&format!("/google.cloud.dataplex.v1.DataplexService/{method}")).unwrap();
        let message =
            DynamicMessage::deserialize(types::descriptor(&rpc.0.input).unwrap(), request);
        rpc.request(HOST, &message.unwrap().encode_to_vec())
    }

    #[test]
    fn every_method_has_its_types_and_a_binding() {
        assert!(GRPC_APIS.methods.len() > 300);
        for (name, method) in &GRPC_APIS.methods {
            let has_types =
                [&method.input, &method.output].iter().all(|it| types::descriptor(it).is_some());
            assert!(has_types && !method.bindings.is_empty(), "{name}");
        }
    }

    #[test]
    fn a_call_becomes_the_request_that_it_is_bound_to() {
        let url = format!("https://{HOST}/v1/{LAKE}");
        assert_eq!(call("GetLake", json!({"name": LAKE})), Some(ApiCall::get(&url)));
        let lake = json!({"name": LAKE, "labels": {"a": "b"}});
        let update = call(
            "UpdateLake",
            json!({"lake": lake, "updateMask": {"paths": ["labels", "displayName"]}}),
        );
        let url = format!("{url}?updateMask=labels%2CdisplayName");
        assert_eq!(update, Some(ApiCall { method: "PATCH".into(), url, body: lake }));
    }

    #[test]
    fn a_name_cannot_lead_to_another_request() {
        for name in [
            "projects/p/locations/l",
            "projects/p/locations/../lakes/k",
            &format!("{LAKE}/zones/z"),
        ] {
            assert_eq!(call("GetLake", json!({"name": name})), None, "{name}");
        }
        let odd =
            call("GetLake", json!({"name": format!("{LAKE}:run?$httpMethod=DELETE")})).unwrap();
        assert_eq!(odd.resource_and_verb(), (&*odd.url, None));
    }

    #[test]
    fn an_answer_may_have_what_the_definitions_lack() {
        let rpc = Rpc::at("/google.cloud.dataplex.v1.DataplexService/UpdateLake").unwrap();
        let bytes = rpc.response(&json!({"name": LAKE, "state": "NEWER", "newer": 1})).unwrap();
        let Any { type_url, value } = Operation::decode(&*bytes).unwrap().response.unwrap();
        assert_eq!(type_url, "type.googleapis.com/google.cloud.dataplex.v1.Lake");
        let lake = DynamicMessage::decode(types::descriptor(&rpc.0.output).unwrap(), &*value);
        assert_eq!(json!(lake.unwrap()), json!({"name": LAKE}));
    }
}
