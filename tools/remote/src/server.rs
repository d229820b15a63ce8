//! The HTTP server: who may talk to it, and its routes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use constant_time_eq::constant_time_eq;
use hyper::header::{self, HeaderValue};
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use rekindle_harness::{Control, Error as Refusal, Results};
use serde_json::{Map, Value, json};

use crate::address::Address;
use crate::debugging::Debugging;
use crate::directory::{Entry, Listed};
use crate::http::{self, Request, Response, refuse};
use crate::operations::{self, Lookup};
use crate::web_build::{WebBuild, WebProject};
use crate::{Error, dashboard};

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
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
        let (_stop, stopped) = tokio::sync::oneshot::channel();
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let serving = shared.clone();
        runtime.spawn(http::serve(listener, move |request| guard(serving.clone(), request)));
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

/// Whether the request has the token, or else the dashboard's key and an operation which that opens.
fn is_authorised(shared: &Shared, request: &Request) -> bool {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    let Some((_, given)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return false;
    };
    let is = |secret: &str| constant_time_eq(given.trim_start().as_bytes(), secret.as_bytes());
    let op = request.uri().path().strip_prefix("/api/").unwrap_or_default();
    is(&shared.entry.token) || (is(&shared.address.dashboard_key) && dashboard::OPERATIONS.contains(&op))
}

/// Host keeps out pages that have pointed their own name at this machine, and Origin all others.
fn refusal(shared: &Shared, request: &Request) -> Option<Response> {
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
        let mut refusal = refuse(StatusCode::UNAUTHORIZED, why);
        refusal.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        Some(refusal)
    } else {
        None
    }
}

async fn guard(shared: Arc<Shared>, request: Request) -> Response {
    let is_the_games = request.uri().path().starts_with("/game/");
    let mut response = match refusal(&shared, &request) {
        Some(refusal) => refusal,
        None => route(shared, request).await.unwrap_or_else(|refusal| refusal),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    if is_the_games {
        // What its page loads is the game's own affair.
        let policy = HeaderValue::from_static("frame-ancestors 'self'");
        response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    }
    response
}

async fn route(shared: Arc<Shared>, request: Request) -> Result<Response, Response> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let wrong_method = |allowed| {
        let why = "operations take POST, and the dashboard's files take GET";
        let mut refusal = refuse(StatusCode::METHOD_NOT_ALLOWED, why);
        refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
        refusal
    };
    if let Some(op) = path.strip_prefix("/api/").filter(|op| !op.is_empty() && !op.contains('/')) {
        match head.method {
            Method::POST => Ok(operate(shared, op, &http::read(body).await?).await),
            _ => Err(wrong_method("POST")),
        }
    } else if let Some((key, file)) = path.strip_prefix("/game/").and_then(|rest| rest.split_once('/')) {
        let has_the_key = constant_time_eq(key.as_bytes(), shared.address.game_key.as_bytes());
        let Some(build) = shared.web_build.get().filter(|_| has_the_key).cloned() else {
            let why = "there is no such game: open the link that `dev --serve` prints";
            return Err(refuse(StatusCode::NOT_FOUND, why));
        };
        let file = percent_decode_str(file).decode_utf8_lossy();
        Ok(build.answer(head.method, &file, &head.headers, &http::read(body).await?).await)
    } else if let Some((_, kind, text)) = dashboard::FILES.into_iter().find(|(route, ..)| *route == path) {
        match head.method {
            Method::GET | Method::HEAD => Ok(http::content(StatusCode::OK, kind, text)),
            _ => Err(wrong_method("GET,HEAD")),
        }
    } else {
        Err(refuse(StatusCode::NOT_FOUND, "there is no such route: operations are at /api/<operation>"))
    }
}

async fn operate(shared: Arc<Shared>, op: &str, body: &[u8]) -> Response {
    let error = match answer(shared, op.to_owned(), body).await {
        Ok(answer) => return http::json(StatusCode::OK, &answer),
        Err(error) => error,
    };
    let status = match error {
        Refusal::NotFound(_) => StatusCode::NOT_FOUND,
        Refusal::Conflict(_) | Refusal::Kernel(rekindle::Error::NoWorld | rekindle::Error::WorldInUse(_)) => {
            StatusCode::CONFLICT
        }
        Refusal::File(_) | Refusal::Kernel(rekindle::Error::Save(_)) => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    };
    refuse(status, &error.to_string())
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
