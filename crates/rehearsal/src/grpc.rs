//! Answers a gRPC call as the REST request that it stands for would be answered.

use std::convert::Infallible;

use futures::stream::{self, Iter};
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tf2kcc_gcp::call::{ApiCall, Reply};
use tf2kcc_gcp::grpc::Rpc;

use super::recorder::{LARGEST_BODY, Reads, Recorder, UNINTERPRETED};

const ESCAPED_IN_A_MESSAGE: &AsciiSet = &CONTROLS.add(b'%');
const OK: u16 = 0;
const INVALID_ARGUMENT: u16 = 3;
const NOT_FOUND: u16 = 5;

type Frames = StreamBody<Iter<std::vec::IntoIter<Result<Frame<Bytes>, Infallible>>>>;

/// `plain` is the request as HTTP has it.
pub async fn answer<R: Reads>(
    recorder: &Recorder<R>,
    host: &str,
    plain: ApiCall,
    request: Request<Incoming>,
) -> Response<Frames> {
    let Some((rpc, call)) = interpreted(host, request).await else {
        return respond(None, INVALID_ARGUMENT, &recorder.refuse(plain, UNINTERPRETED));
    };
    let Reply { status, body } = recorder.answer(call.clone()).await;
    let said = body["error"]["message"].as_str().unwrap_or_default();
    match status {
        200 => match rpc.response(&body) {
            Ok(message) => respond(Some(message), OK, ""),
            Err(why) => respond(
                None,
                INVALID_ARGUMENT,
                &recorder.refuse(call, &format!("{UNINTERPRETED}'s answer: {why}")),
            ),
        },
        404 => respond(None, NOT_FOUND, said),
        _ => respond(None, INVALID_ARGUMENT, said),
    }
}

/// None unless it is exactly one message, not compressed, for a method that is known.
async fn interpreted(host: &str, request: Request<Incoming>) -> Option<(Rpc, ApiCall)> {
    let rpc = Rpc::at(request.uri().path())?;
    let bytes = Limited::new(request.into_body(), LARGEST_BODY).collect().await.ok()?.to_bytes();
    let message = bytes.get(5..).filter(|message| framed(message) == bytes)?;
    Some((rpc, rpc.request(host, message).filter(|call| !call.has_overrides())?))
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

fn respond(message: Option<Vec<u8>>, status: u16, said: &str) -> Response<Frames> {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", status.into());
    if let Ok(said) = utf8_percent_encode(said, ESCAPED_IN_A_MESSAGE).to_string().parse() {
        trailers.insert("grpc-message", said);
    }
    let data = message.map(|message| Frame::data(framed(&message).into()));
    let frames = Vec::from_iter(data.into_iter().chain([Frame::trailers(trailers)]).map(Ok));
    let mut response = Response::new(StreamBody::new(stream::iter(frames)));
    response.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    response
}
