//! A stand-in for Pub/Sub that takes its time over each answer.

use std::time::Duration;

use serde_json::json;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

pub const LATENCY: Duration = Duration::from_millis(50);

pub async fn slow_topics() -> MockServer {
    let server = MockServer::builder().disable_request_recording().start().await;
    let answer = |request: &Request| {
        let name = request.url.path().split_once("/v1/").map(|(_, name)| name);
        let topic =
            json!({"name": name, "labels": {"team": "shop"}, "messageRetentionDuration": "86400s"});
        ResponseTemplate::new(200).set_body_json(topic).set_delay(LATENCY)
    };
    Mock::given(matchers::any()).respond_with(answer).mount(&server).await;
    server
}
