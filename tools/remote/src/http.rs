//! Connections, bodies and answers, whatever they are about.

use std::convert::Infallible;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::{StatusCode, service};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::LARGEST_BODY;

pub(crate) type Request = hyper::Request<Incoming>;
pub(crate) type Response = hyper::Response<Full<Bytes>>;

/// After a connection could not be accepted, which may be for want of descriptors.
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) async fn serve<A>(listener: TcpListener, answer: impl Fn(Request) -> A + Clone + Send + 'static)
where
    A: Future<Output = Response> + Send + 'static,
{
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let answer = answer.clone();
        let service = service::service_fn(move |request| {
            let answering = answer(request);
            async { Ok::<_, Infallible>(answering.await) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// # Errors
/// The refusal of a body that is too large, or broken off.
pub(crate) async fn read(body: Incoming) -> Result<Bytes, Response> {
    match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, &format!("a request may have {} MiB", LARGEST_BODY >> 20)))
        }
        Err(error) => Err(refuse(StatusCode::BAD_REQUEST, &format!("cannot read the request: {error}"))),
    }
}

pub(crate) fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub(crate) fn content(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = empty(status).map(|_| Full::new(body.into()));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub(crate) fn json(status: StatusCode, body: &Value) -> Response {
    content(status, "application/json", body.to_string())
}

pub(crate) fn refuse(status: StatusCode, why: &str) -> Response {
    json(status, &json!({ "error": why }))
}
