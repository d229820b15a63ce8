//! Everything that the kernel has to say to the host.

use std::fmt::{self, Write};

use log::Level;
use rekindle_vm::diagnostic::count;

use crate::{Diagnostic, ObserverStatus, Reload};

/// Something that happened in the kernel. Unless the host takes them with
/// [`Builder::on_notice`](crate::Builder::on_notice), notices go to the `log` crate.
///
/// `Display` gives the lines that people search for, with no control characters from any pack.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "notices are few, and hosts match on `Reloaded`")]
pub enum Notice {
    /// A line from `print` or `log::`, or from the kernel or its extension.
    #[non_exhaustive]
    Log {
        /// How serious it is.
        level: Level,
        /// The pack in whose file it is written.
        pack: Option<String>,
        /// May hold several lines.
        text: String,
    },
    /// A pack's `announce`. The host collects these for its screen with
    /// [`Kernel::take_announcements`](crate::Kernel::take_announcements).
    #[non_exhaustive]
    Announcement {
        /// The pack in whose file it is written.
        pack: String,
        /// What to show.
        text: String,
    },
    /// A pack did not load, a handler failed, or something looks wrong.
    Problem(Diagnostic),
    /// New code is live.
    Reloaded(Reload),
    /// Changed packs did not load. Whatever was running still is.
    #[non_exhaustive]
    ReloadFailed {
        /// The packs that failed, in load order.
        packs: Vec<String>,
        /// Why.
        problems: Vec<Diagnostic>,
    },
    /// New code is ready, and goes live when the last of these observers has ended.
    ReloadRefused(Vec<ObserverStatus>),
}

impl Notice {
    /// A line that comes from no pack.
    pub fn line(level: Level, text: impl Into<String>) -> Self {
        Self::Log { level, pack: None, text: text.into() }
    }

    /// How serious it is.
    pub fn level(&self) -> Level {
        match self {
            Self::Log { level, .. } => *level,
            Self::Problem(problem) if !problem.is_error() => Level::Warn,
            Self::Problem(_) | Self::ReloadFailed { .. } => Level::Error,
            Self::ReloadRefused(_) => Level::Warn,
            Self::Announcement { .. } | Self::Reloaded(_) => Level::Info,
        }
    }

    /// Sends it to the `log` crate, under the target `rekindle`.
    pub fn log(&self) {
        log::log!(target: "rekindle", self.level(), "{self}");
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = |pack: &str, text: &str| format!("[{pack}] {}", text.replace('\n', &format!("\n[{pack}] ")));
        let text = match self {
            Self::Log { pack: None, text, .. } => text.clone(),
            Self::Log { pack: Some(pack), text, level } => match level {
                Level::Error => format!("error: {}", from(pack, text)),
                Level::Warn => format!("warning: {}", from(pack, text)),
                _ => from(pack, text),
            },
            Self::Announcement { pack, text } => format!("announce: {}", from(pack, text)),
            Self::Problem(problem) => format!("{}: {problem}", if problem.is_error() { "error" } else { "warning" }),
            Self::Reloaded(reload) => reload.to_string(),
            Self::ReloadFailed { packs, problems } => {
                let problems: String = problems.iter().map(|problem| format!("\nerror: {problem}")).collect();
                format!("reload FAILED: {}{problems}", packs.join(", "))
            }
            Self::ReloadRefused(observers) => {
                let each: Vec<String> = observers.iter().map(ToString::to_string).collect();
                format!("reload REFUSED: {} alive: {}", count(observers.len(), "observer"), each.join(", "))
            }
        };
        text.chars().try_for_each(|letter| match letter {
            '\n' | '\t' => f.write_char(letter),
            _ if letter.is_control() => write!(f, "{}", letter.escape_default()),
            _ => f.write_char(letter),
        })
    }
}
