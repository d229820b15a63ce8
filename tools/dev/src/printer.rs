//! The one way out for everything that a command has to say.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, LazyLock};

use crossbeam_channel::Sender;
use log::Level;
use parking_lot::Mutex;
use rekindle::Notice;

#[derive(Clone, Default)]
pub(crate) struct Printer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Standard output is kept for an answer that a program will read.
    to_stderr: bool,
    /// The harness's own lines are left out, since an answer will give the same.
    scripts_only: bool,
    /// The dev screen has the terminal.
    screen: Option<Sender<Notice>>,
    shows_progress: bool,
    errors: usize,
}

const CLEAR_LINE: &str = "\r\x1b[K";

/// A Windows console shows escape codes as text until it is told otherwise.
fn understands_escapes() -> bool {
    static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| anstyle_query::windows::enable_ansi_colors().unwrap_or(true));
    *IS_ENABLED
}

fn has_colour(is_terminal: bool) -> bool {
    is_terminal && understands_escapes() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl Printer {
    /// A reader that has gone away, as `head` does, is no reason to stop: a world may need saving.
    pub fn notice(&self, notice: &Notice) {
        let mut state = self.0.lock();
        state.errors += usize::from(matches!(notice, Notice::Problem(problem) if problem.is_error()));
        if let Some(screen) = &state.screen {
            return drop(screen.send(notice.clone()));
        } else if state.scripts_only && matches!(notice, Notice::Log { pack: None, .. }) {
            return;
        }
        state.clear_progress();
        let (stdout, stderr) = (&mut std::io::stdout(), &mut std::io::stderr());
        let colour = has_colour(if state.to_stderr { stderr.is_terminal() } else { stdout.is_terminal() });
        let text = crate::render::notice(notice, colour);
        let out: &mut dyn Write = if state.to_stderr { stderr } else { stdout };
        let _ = match (notice, notice.level()) {
            (Notice::Log { .. }, Level::Error) if colour => writeln!(out, "\x1b[31m{text}\x1b[0m"),
            (Notice::Reloaded(_), _) if colour => writeln!(out, "\x1b[32m{text}\x1b[0m"),
            _ => writeln!(out, "{text}"),
        };
    }

    pub fn line(&self, text: impl Into<String>) {
        self.notice(&Notice::line(Level::Info, text));
    }

    /// Writes to standard output as it is.
    pub fn answer(&self, text: impl std::fmt::Display) {
        self.0.lock().clear_progress();
        let _ = writeln!(std::io::stdout(), "{text}");
    }

    /// A line on a terminal that the next thing to be printed replaces.
    pub fn progress(&self, text: &str) {
        if std::io::stderr().is_terminal() && understands_escapes() {
            self.0.lock().shows_progress = true;
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}{text}");
        }
    }

    pub fn keep_stdout_clear(&self) {
        let mut state = self.0.lock();
        (state.to_stderr, state.scripts_only) = (true, true);
    }

    pub fn divert(&self, screen: Option<Sender<Notice>>) {
        self.0.lock().screen = screen;
    }

    /// How many errors of packs and handlers have been reported.
    pub fn errors(&self) -> usize {
        self.0.lock().errors
    }

    /// Has the host's own log lines come this way, unless it has installed a logger itself.
    pub fn install_as_logger(&self) {
        if log::set_logger(Box::leak(Box::new(self.clone()))).is_ok() {
            log::set_max_level(log::LevelFilter::Info);
        }
    }
}

impl State {
    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        }
    }
}

impl log::Log for Printer {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.notice(&Notice::line(record.level(), record.args().to_string()));
    }

    fn flush(&self) {}
}
