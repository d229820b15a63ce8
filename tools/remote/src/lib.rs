//! Rekindle's control server with its dashboard, a client for it, and an MCP server.
//!
//! ```no_run
//! # #[derive(Default)] struct Game;
//! let harness = rekindle_harness::Harness::new(Game::default).dev();
//! let server = rekindle_remote::Server::start(harness.control(), "my-project".as_ref(), "my-game")?;
//! let kernel = harness.attach(rekindle::Kernel::builder("my-project")).build()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The server has threads of its own, and hands each request to the harness, which carries it out
//! in the host's next update. It decides nothing itself, so the console's gates hold here too.

mod address;
mod client;
mod dashboard;
mod debugging;
mod directory;
mod http;
#[cfg(feature = "mcp")]
mod mcp;
mod operations;
mod server;
mod web_build;

pub use client::Client;
#[cfg(feature = "mcp")]
pub use mcp::serve_mcp;
#[cfg(feature = "mcp")]
pub use mcp::{Job, serve_mcp_with_jobs};
pub use server::Server;
pub use web_build::WebProject;

/// The largest request that a server takes, in bytes.
pub const LARGEST_BODY: usize = 4 << 20;

/// Why a server did not start, or a call got no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No host fits, or several do.
    #[error("{0}")]
    Host(String),
    /// The host refused, with an HTTP status: 400 for a wrong request, 404 for an unknown run, and
    /// 409 for one that is not possible just now.
    #[error("{1}")]
    Refused(u16, String),
    /// A socket, a file or a connection failed.
    #[error("the control connection failed: {0}")]
    Io(#[from] std::io::Error),
}
