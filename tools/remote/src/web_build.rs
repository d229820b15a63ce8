//! Serves a game's web build, with the project's packs as they are saved.
//!
//! All of it is below `/game/KEY/`, since a page loads its files with no header in which a token could go.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::{HeaderMap, Method, StatusCode};

use crate::http::{Response, content, empty};

/// In a request, the version that the page has; in an answer, the one that it is given.
const VERSION: &str = "rekindle-version";
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(30);

/// The packs that a web build is served with. It is called on the server's threads, and may read files.
pub trait WebProject: Send + Sync + 'static {
    /// A number that changes when the packs do.
    fn version(&self) -> u64;

    /// All of them, as `rekindle-web` reads them.
    ///
    /// # Errors
    /// A file cannot be read.
    fn zip(&self) -> Result<Vec<u8>, String>;

    /// Takes an error that the game has met in the browser. The text may be a stranger's.
    fn show_error(&self, text: &str);
}

pub(crate) struct WebBuild {
    pub folder: PathBuf,
    pub project: Box<dyn WebProject>,
}

/// Runs `work` where it may block.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    tokio::task::spawn_blocking(work).await.ok()
}

impl WebBuild {
    pub async fn answer(self: Arc<Self>, method: Method, path: &str, headers: &HeaderMap, body: &[u8]) -> Response {
        let answer = match (method, path) {
            (Method::POST, "errors") => {
                self.project.show_error(&String::from_utf8_lossy(body));
                Some(empty(StatusCode::NO_CONTENT))
            }
            (Method::GET, "project.zip") => {
                self.packs_after(headers.get(VERSION).and_then(|known| known.to_str().ok()?.parse().ok())).await
            }
            (Method::GET | Method::HEAD, _) => self.file(if path.is_empty() { "index.html" } else { path }).await,
            _ => Some(empty(StatusCode::METHOD_NOT_ALLOWED)),
        };
        answer.unwrap_or_else(|| empty(StatusCode::NOT_FOUND))
    }

    /// Waits for a version that is not `known`, and that has stayed the same between two looks: an editor may be half
    /// way through a save.
    async fn packs_after(self: Arc<Self>, known: Option<u64>) -> Option<Response> {
        let (asked, mut last) = (Instant::now(), None);
        while asked.elapsed() < LONGEST_WAIT {
            let (began, build) = (Instant::now(), self.clone());
            let version = blocking(move || build.project.version()).await?;
            if known.is_none() || last.replace(version) == Some(version) && known != Some(version) {
                return Some(match blocking(move || self.project.zip()).await? {
                    Ok(zip) => {
                        let mut response = content(StatusCode::OK, "application/zip", zip);
                        response.headers_mut().insert(VERSION, version.into());
                        response
                    }
                    Err(why) => content(StatusCode::INTERNAL_SERVER_ERROR, "text/plain; charset=utf-8", why),
                });
            }
            // Looking at a large project takes at most a fifth of a core.
            tokio::time::sleep(SHORTEST_PAUSE.max(4 * began.elapsed())).await;
        }
        Some(empty(StatusCode::NO_CONTENT))
    }

    async fn file(&self, path: &str) -> Option<Response> {
        let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
        let file = Path::new(path).components().all(is_plain).then(|| self.folder.join(path))?;
        // A browser finds out for itself what a picture or a sound is.
        let kind = match path.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("js" | "mjs") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("wasm") => "application/wasm",
            Some("json") => "application/json",
            Some("svg") => "image/svg+xml",
            _ => "application/octet-stream",
        };
        let bytes = blocking(move || file.is_file().then(|| std::fs::read(file).ok())).await???;
        Some(content(StatusCode::OK, kind, bytes))
    }
}
