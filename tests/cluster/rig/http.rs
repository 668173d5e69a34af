//! Blocking HTTP, which also works from inside a mock server's handler.

use std::sync::LazyLock;

use serde_json::Value;
use tokio::runtime::Runtime;
use wiremock::{Mock, MockServer, Respond, matchers};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn wait_for<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = std::sync::mpsc::channel();
    RUNTIME.spawn(async move { sender.send(future.await) });
    receiver.recv().unwrap()
}

pub fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy()
}

/// The status and the JSON body. The status is 0 if nobody answered.
pub fn send(request: reqwest::RequestBuilder) -> (u16, Value) {
    wait_for(async move {
        match request.send().await {
            Ok(response) => (response.status().as_u16(), response.json().await.unwrap_or_default()),
            Err(error) => (0, format!("{error:?}").into()),
        }
    })
}

/// A server on loopback that gives every request to `responder`, one at a time.
pub fn serve(responder: impl Respond + 'static) -> MockServer {
    wait_for(async move {
        let server = MockServer::builder().disable_request_recording().start().await;
        Mock::given(matchers::any()).respond_with(responder).mount(&server).await;
        server
    })
}
