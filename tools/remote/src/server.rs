//! The HTTP server: who may talk to it, and its routes.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{self, DefaultBodyLimit, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use constant_time_eq::constant_time_eq;
use rekindle_harness::{Control, Error as Refusal, Results};
use serde_json::{Map, Value, json};

use crate::debugging::Debugging;
use crate::directory::{Entry, Listed};
use crate::operations::{self, Lookup};
use crate::{Error, LARGEST_BODY};

const PAGES: [(&str, &str, &str); 6] = [
    ("/", "text/html; charset=utf-8", include_str!("../dashboard/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../dashboard/style.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("../dashboard/page.js")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../dashboard/main.js")),
    ("/values.js", "text/javascript; charset=utf-8", include_str!("../dashboard/values.js")),
    ("/results.js", "text/javascript; charset=utf-8", include_str!("../dashboard/results.js")),
];

const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// A control server on a free loopback port. It serves, and can be found, until it is dropped.
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    entry: Entry,
    _listed: Listed,
    /// Dropping it ends the server's thread.
    _stop: tokio::sync::oneshot::Sender<()>,
}

struct Shared {
    entry: Entry,
    control: Control,
    results: Results,
}

impl Server {
    /// Serves the harness behind `control`, and lists it under `name` in the project at `root`.
    ///
    /// # Errors
    /// There is no port or thread to be had, or the project's folder cannot be written.
    pub fn start(control: Control, root: &Path, name: &str) -> Result<Self, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let entry = Entry::new(name, listener.local_addr()?.port())?;
        let routes = routes(Arc::new(Shared { entry: entry.clone(), control, results: Results::of(root) }));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
        let (_stop, stopped) = tokio::sync::oneshot::channel();
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(async { axum::serve(listener, routes).await });
        std::thread::Builder::new().name("rekindle serve".into()).spawn(move || runtime.block_on(stopped))?;
        Ok(Self { _listed: entry.publish(root)?, entry, _stop })
    }

    /// The random id that tells this host from others of its name.
    pub fn id(&self) -> &str {
        &self.entry.id
    }

    /// Where it listens, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        self.entry.url()
    }

    /// The dashboard's link. It holds the token, so keep it out of shared logs.
    pub fn dashboard(&self) -> String {
        self.entry.dashboard()
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("id", &self.id()).field("url", &self.url()).finish_non_exhaustive()
    }
}

fn routes(shared: Arc<Shared>) -> Router {
    let page = |router: Router<_>, (path, kind, text)| {
        router.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    };
    PAGES
        .into_iter()
        .fold(Router::new(), page)
        .route("/api/{op}", post(operate))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(shared.clone(), guard))
        .with_state(shared)
}

fn refuse(status: StatusCode, why: impl ToString) -> Response {
    (status, Json(json!({ "error": why.to_string() }))).into_response()
}

/// Host keeps out pages that have pointed their own name at this machine, and Origin all others.
fn refusal(entry: &Entry, request: &extract::Request) -> Option<Response> {
    let read = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    let is_own = |scheme: &str, given: &[u8]| {
        ["127.0.0.1", "localhost"].iter().any(|name| given == format!("{scheme}{name}:{}", entry.port).as_bytes())
    };
    let (given, wanted) = (read(header::AUTHORIZATION).unwrap_or_default(), format!("Bearer {}", entry.token));
    if !read(header::HOST).is_some_and(|host| is_own("", host)) {
        Some(refuse(StatusCode::FORBIDDEN, "the Host header does not name this server"))
    } else if read(header::ORIGIN).is_some_and(|origin| !is_own("http://", origin)) {
        Some(refuse(StatusCode::FORBIDDEN, "requests from other origins are refused"))
    } else if request.uri().path().starts_with("/api") && !constant_time_eq(given, wanted.as_bytes()) {
        Some(refuse(
            StatusCode::UNAUTHORIZED,
            "the token is missing or wrong: open the link that `ctl dashboard` prints",
        ))
    } else {
        None
    }
}

async fn guard(State(shared): State<Arc<Shared>>, request: extract::Request, next: Next) -> Response {
    let mut response = match refusal(&shared.entry, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn operate(
    State(shared): State<Arc<Shared>>,
    extract::Path(op): extract::Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let body = match body {
        Ok(body) => body,
        Err(failed) => {
            return refuse(failed.status(), format!("a request may have {} MiB: {failed}", LARGEST_BODY >> 20));
        }
    };
    match answer(shared, op, &body).await {
        Ok(answer) => Json(answer).into_response(),
        Err(error @ Refusal::NotFound(_)) => refuse(StatusCode::NOT_FOUND, error),
        Err(
            error @ (Refusal::Conflict(_) | Refusal::Kernel(rekindle::Error::NoWorld | rekindle::Error::WorldInUse(_))),
        ) => refuse(StatusCode::CONFLICT, error),
        Err(error @ (Refusal::File(_) | Refusal::Kernel(rekindle::Error::Save(_)))) => {
            refuse(StatusCode::INTERNAL_SERVER_ERROR, error)
        }
        Err(error) => refuse(StatusCode::BAD_REQUEST, error),
    }
}

async fn answer(shared: Arc<Shared>, op: String, body: &[u8]) -> Result<Value, Refusal> {
    let wrong = |error: serde_json::Error| {
        let known = operations::all();
        Refusal::Request(match known.iter().any(|it| it.name == op) {
            true => format!("the arguments of `{op}` are wrong: {error}"),
            false => rekindle::extension::unknown("operation", &op, known.iter().map(|it| it.name.as_str())),
        })
    };
    let mut request: Map<String, Value> =
        rekindle_harness::parse_json(if body.is_empty() { b"{}" } else { body }).map_err(wrong)?;
    request.insert("op".into(), op.clone().into());
    let (sender, answered) = tokio::sync::oneshot::channel();
    if Lookup::NAMES.contains(&op.as_str()) {
        let (lookup, results): (Lookup, _) =
            (serde_json::from_value(request.into()).map_err(wrong)?, shared.results.clone());
        tokio::task::spawn_blocking(move || sender.send(lookup.answer(&results)));
    } else if Debugging::NAMES.contains(&op.as_str()) {
        let (debugging, debugger): (Debugging, _) =
            (serde_json::from_value(request.into()).map_err(wrong)?, shared.control.debugger());
        tokio::task::spawn_blocking(move || sender.send(debugging.answer(&debugger)));
    } else {
        // The host only drops an answer into a channel, so no client can make it wait.
        shared
            .control
            .request(serde_json::from_value(request.into()).map_err(wrong)?, move |answer| drop(sender.send(answer)));
    }
    let mut answer = answered.await.map_err(|_| Refusal::Conflict("the host has ended".into()))??;
    if let Some(answer) = answer
        .as_object_mut()
        .filter(|_| op == "status" || op.starts_with("scenario_") || op == "raw_test" || op == "debug_connect")
    {
        answer.insert("host".into(), json!({ "id": shared.entry.id, "name": shared.entry.name }));
    }
    Ok(answer)
}
