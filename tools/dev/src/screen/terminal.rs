//! Takes the terminal over, and gives it back however the program ends.

use std::io::stdout;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use ratatui::{DefaultTerminal, Frame};

/// How soon the thread that reads the keyboard notices that the screen has ended.
const READER_PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Taken {
    /// Dropping it would panic once the terminal has been closed, and so skip the save.
    terminal: ManuallyDrop<DefaultTerminal>,
    events: Receiver<std::io::Result<Event>>,
    /// The thread that sends the events ends with this.
    _alive: Arc<()>,
}

/// This has a thread of its own because `poll` never returns once the terminal has been closed.
fn read_events(events: &Sender<std::io::Result<Event>>, screen: &Weak<()>) {
    while screen.strong_count() > 0 {
        let event = match event::poll(READER_PATIENCE) {
            Ok(false) => continue,
            Ok(true) => event::read(),
            Err(error) => Err(error),
        };
        if events.send(event).is_err() {
            return;
        }
    }
}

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
        let terminal = ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(stdout()))?);
        let ((sender, events), alive) = (crossbeam_channel::bounded(256), Arc::new(()));
        let screen = Arc::downgrade(&alive);
        let taken = Self { terminal, events, _alive: alive };
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // An old Windows console refuses this, and passes a paste on as keys.
        let _ = execute!(stdout(), EnableBracketedPaste);
        std::thread::Builder::new().name("rekindle keyboard".into()).spawn(move || read_events(&sender, &screen))?;
        Ok(taken)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> std::io::Result<()> {
        self.terminal.draw(draw).map(drop)
    }

    pub fn next_event(&self, wait: Duration) -> std::io::Result<Option<Event>> {
        self.events.recv_timeout(wait).ok().transpose()
    }

    /// The message and the place of a panic that was survived since the last call.
    pub fn survived_panic(&self) -> Option<String> {
        Some(LAST_PANIC.take()).filter(|text| !text.is_empty())
    }
}

thread_local!(static LAST_PANIC: std::cell::Cell<String> = const { std::cell::Cell::new(String::new()) });

/// Nothing more can be done about a terminal that refuses.
fn give_back() {
    // On Windows, ending the mouse capture brings back the mode from before it began, which is raw.
    let _ = execute!(stdout(), DisableMouseCapture);
    let _ = disable_raw_mode();
    let _ = execute!(stdout(), LeaveAlternateScreen, Show, DisableBracketedPaste);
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
