//! Takes the terminal over, and gives it back however the program ends.

use std::io::stdout;

use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};

pub(super) struct Taken(pub DefaultTerminal);

impl Taken {
    /// The kernel survives a host function's panic, so a panic alone must not end the screen. Its
    /// message is kept, for the log or to be printed if the screen does end.
    pub fn take() -> std::io::Result<Self> {
        std::panic::set_hook(Box::new(|panic| {
            if cfg!(panic = "abort") {
                give_back();
                eprintln!("{panic}");
            }
            LAST_PANIC.set(format!("{panic}"));
        }));
        let taken = Self(ratatui::Terminal::new(CrosstermBackend::new(stdout()))?);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
        Ok(taken)
    }

    /// The message and the place of a panic that was survived since the last call.
    pub fn survived_panic(&self) -> Option<String> {
        Some(LAST_PANIC.take()).filter(|text| !text.is_empty())
    }
}

thread_local!(static LAST_PANIC: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });

/// Nothing more can be done about a terminal that refuses.
fn give_back() {
    let _ = disable_raw_mode();
    let _ = execute!(stdout(), DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, Show);
}

impl Drop for Taken {
    fn drop(&mut self) {
        give_back();
        if std::thread::panicking() {
            eprintln!("{}", LAST_PANIC.take());
        } else {
            drop(std::panic::take_hook());
        }
    }
}
