//! The HTTP server: who may talk to it, and its routes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{self, DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use constant_time_eq::constant_time_eq;
use rekindle_harness::{Control, Error as Refusal, Results};
use serde_json::{Map, Value, json};

use crate::address::Address;
use crate::debugging::Debugging;
use crate::directory::{Entry, Listed};
use crate::operations::{self, Lookup};
use crate::web_build::{WebBuild, WebProject};
use crate::{Error, LARGEST_BODY, dashboard};

const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// A control server on loopback, at the port that it had last time if that is free. It serves, and
/// can be found, until it is dropped.
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    shared: Arc<Shared>,
    _listed: Listed,
    /// Dropping it ends the server's thread.
    _stop: tokio::sync::oneshot::Sender<()>,
}

struct Shared {
    entry: Entry,
    address: Address,
    control: Control,
    results: Results,
    web_build: OnceLock<Arc<WebBuild>>,
}

impl Server {
    /// Serves the harness behind `control`, and lists it under `name` in the project at `root`.
    ///
    /// # Errors
    /// There is no port or thread to be had, or the project's folder cannot be written.
    pub fn start(control: Control, root: &Path, name: &str) -> Result<Self, Error> {
        let (address, listener) = Address::listen(root, name)?;
        listener.set_nonblocking(true)?;
        let entry = Entry::new(name, address.port)?;
        let shared =
            Arc::new(Shared { entry, address, control, results: Results::of(root), web_build: OnceLock::new() });
        let routes = routes(shared.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
        let (_stop, stopped) = tokio::sync::oneshot::channel();
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(async { axum::serve(listener, routes).await });
        std::thread::Builder::new().name("rekindle serve".into()).spawn(move || runtime.block_on(stopped))?;
        let _listed = shared.entry.publish(root)?;
        shared.address.remember(root)?;
        Ok(Self { _listed, shared, _stop })
    }

    /// Serves the files in `folder` too, with `project` as `project.zip` among them, and returns the link to that page.
    /// A server has one web build, which is the first that it is given.
    pub fn serve_web_build(&self, folder: PathBuf, project: impl WebProject) -> String {
        self.shared.web_build.get_or_init(|| Arc::new(WebBuild { folder, project: Box::new(project) }));
        format!("{}/game/{}/", self.url(), self.shared.address.game_key)
    }

    /// The random id that tells this host from others of its name.
    pub fn id(&self) -> &str {
        &self.shared.entry.id
    }

    /// Where it listens, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        self.shared.entry.url()
    }

    /// The dashboard's link. It holds the token, so keep it out of shared logs.
    pub fn dashboard(&self) -> String {
        self.shared.entry.dashboard()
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
    dashboard::FILES
        .into_iter()
        .fold(Router::new(), page)
        .route("/api/{op}", post(operate))
        .route("/game/{key}/", any(game))
        .route("/game/{key}/{*path}", any(game))
        .fallback(async || refuse(StatusCode::NOT_FOUND, "there is no such route: operations are at /api/<operation>"))
        .method_not_allowed_fallback(async || {
            refuse(StatusCode::METHOD_NOT_ALLOWED, "operations take POST, and the dashboard's files take GET")
        })
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(shared.clone(), guard))
        .with_state(shared)
}

fn refuse(status: StatusCode, why: impl ToString) -> Response {
    (status, Json(json!({ "error": why.to_string() }))).into_response()
}

/// Whether the request has the token, or else the dashboard's key and an operation which that opens.
fn is_authorised(shared: &Shared, request: &extract::Request) -> bool {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    let Some((_, given)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return false;
    };
    let is = |secret: &str| constant_time_eq(given.trim_start().as_bytes(), secret.as_bytes());
    let op = request.uri().path().strip_prefix("/api/").unwrap_or_default();
    is(&shared.entry.token) || (is(&shared.address.dashboard_key) && dashboard::OPERATIONS.contains(&op))
}

/// Host keeps out pages that have pointed their own name at this machine, and Origin all others.
fn refusal(shared: &Shared, request: &extract::Request) -> Option<Response> {
    let read = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    let is_own = |scheme: &str, given: &[u8]| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| given == format!("{scheme}{name}:{}", shared.entry.port).as_bytes())
    };
    let path = request.uri().path();
    if !read(header::HOST).is_some_and(|host| is_own("", host)) {
        Some(refuse(StatusCode::FORBIDDEN, "the Host header does not name this server"))
    } else if read(header::ORIGIN).is_some_and(|origin| !is_own("http://", origin)) {
        Some(refuse(StatusCode::FORBIDDEN, "requests from other origins are refused"))
    } else if path.starts_with("/api/") && !is_authorised(shared, request) {
        let why = "the token is missing or wrong: open the link that `ctl dashboard` prints";
        Some(([(header::WWW_AUTHENTICATE, "Bearer")], refuse(StatusCode::UNAUTHORIZED, why)).into_response())
    } else {
        None
    }
}

async fn guard(State(shared): State<Arc<Shared>>, request: extract::Request, next: Next) -> Response {
    let is_the_games = request.uri().path().starts_with("/game/");
    let mut response = match refusal(&shared, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    if is_the_games {
        // What its page loads is the game's own affair.
        let policy = HeaderValue::from_static("frame-ancestors 'self'");
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    response
}

async fn game(
    State(shared): State<Arc<Shared>>,
    extract::Path(parts): extract::Path<HashMap<String, String>>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let part = |name| parts.get(name).map_or("", String::as_str);
    match shared
        .web_build
        .get()
        .filter(|_| constant_time_eq(part("key").as_bytes(), shared.address.game_key.as_bytes()))
    {
        Some(build) => build.clone().answer(method, part("path"), &headers, &body).await,
        None => refuse(StatusCode::NOT_FOUND, "there is no such game: open the link that `dev --serve` prints"),
    }
}

async fn operate(
    State(shared): State<Arc<Shared>>,
    op: Result<extract::Path<String>, PathRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let op = match op {
        Ok(extract::Path(op)) => op,
        Err(failed) => return refuse(failed.status(), failed),
    };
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
    if op == dashboard::KEY_OPERATION {
        return Ok(json!({ "key": shared.address.dashboard_key }));
    }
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
        let host = json!({ "id": shared.entry.id, "name": shared.entry.name, "project": shared.address.project });
        answer.insert("host".into(), host);
    }
    Ok(answer)
}
