//! The full-screen dev loop: the host's world, the log, a console, the tests and a status line.

mod canvas;
mod console;
mod draw;
mod input;
mod terminal;

use std::collections::VecDeque;
use std::time::Duration;

use crossbeam_channel::Receiver;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use rekindle::Notice;

pub(crate) use canvas::Picture;
pub use canvas::{Canvas, Tint, View};

use crate::session::{PATIENCE, Session};

const LOG_KEPT: usize = 5_000;
/// In ticks.
const ANNOUNCEMENT_LASTS: u32 = 80;

/// What the screen shows beside what it reads from the kernel.
#[derive(Default)]
struct Screen {
    log: VecDeque<(String, Style)>,
    /// Lines of the log below the window.
    scrolled: usize,
    console: console::Console,
    /// Keys go to the world, and not to the console.
    is_playing: bool,
    /// With the ticks for which it stays.
    announcement: Option<(String, u32)>,
    /// Where they were last drawn.
    world_area: Rect,
    log_area: Rect,
}

impl Screen {
    fn hear(&mut self, notice: &Notice) {
        let colour = match (notice, notice.level()) {
            (Notice::Reloaded(_), _) => Color::Green,
            (_, log::Level::Error) => Color::Red,
            (_, log::Level::Warn) => Color::Yellow,
            _ => Color::Reset,
        };
        self.write(&crate::render::notice(notice, false), Style::new().fg(colour));
    }

    fn write(&mut self, text: &str, style: Style) {
        for line in text.lines() {
            self.log.push_back((line.replace('\t', "    "), style));
            self.scrolled += usize::from(self.scrolled > 0);
        }
        self.log.drain(..self.log.len().saturating_sub(LOG_KEPT));
        self.scroll(0);
    }

    fn scroll(&mut self, up: isize) {
        self.scrolled = self.scrolled.saturating_add_signed(up).min(self.log.len().saturating_sub(1));
    }
}

pub(crate) fn show<H: 'static>(
    session: &mut Session<H>,
    picture: Option<Picture<H>>,
    notices: &Receiver<Notice>,
) -> std::io::Result<()> {
    let (mut terminal, mut screen) = (terminal::Taken::take()?, Screen::default());
    let mut is_outdated = true;
    while !session.is_over() {
        if session.keep_time() {
            screen.announcement =
                screen.announcement.take().and_then(|(text, ticks)| Some((text, ticks.checked_sub(1)?)));
            is_outdated = true;
        }
        if let Some(text) = session.kernel.take_announcements().pop() {
            screen.announcement = Some((text, ANNOUNCEMENT_LASTS));
        }
        is_outdated |= notices.try_iter().map(|notice| screen.hear(&notice)).count() > 0;
        if let Some(panic) = terminal.survived_panic() {
            screen.write(&panic, Style::new().fg(Color::Red));
        }
        if std::mem::take(&mut is_outdated) {
            terminal.draw(|frame| screen.draw(frame, session, picture))?;
        }
        let mut wait = PATIENCE;
        while !session.is_over()
            && let Some(event) = terminal.next_event(wait)?
        {
            screen.take(event, session, picture);
            (is_outdated, wait) = (true, Duration::ZERO);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
