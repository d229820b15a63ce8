//! Where keys and clicks go.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use ratatui::style::Style;
use rekindle::extension::KeyUse;

use super::{Picture, Screen};
use crate::session::Session;

/// The name that the kernel knows a key by.
fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(letter) => letter.to_uppercase().to_string(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::BackTab => "Tab".into(),
        other => format!("{other:?}"),
    };
    // Shift has already made `!` of `1`.
    let is_symbol = matches!(key.code, KeyCode::Char(letter) if !letter.is_alphabetic());
    let held = [
        (KeyModifiers::CONTROL, "Ctrl+"),
        (KeyModifiers::ALT, "Alt+"),
        (KeyModifiers::SHIFT, if is_symbol { "" } else { "Shift+" }),
    ];
    held.iter()
        .filter(|(modifier, _)| key.modifiers.contains(*modifier))
        .map(|(_, name)| *name)
        .chain([&*base])
        .collect()
}

/// The screen has these only while neither the host nor a pack does.
const OWN_KEYS: [(&str, &str); 2] = [("F7", "rewind 5"), ("F8", "replay 30")];

fn line_of_own_key<H: 'static>(session: &mut Session<H>, key: &str) -> Option<&'static str> {
    let (_, line) = OWN_KEYS.into_iter().find(|(own, _)| *own == key)?;
    let uses = session.kernel.backstage(&mut session.host, |stage| stage.keys(&[key.to_owned()])).ok()?;
    uses.iter().all(|(_, used)| matches!(used, KeyUse::Free | KeyUse::Unknown)).then_some(line)
}

impl Screen {
    pub(super) fn take<H: 'static>(&mut self, event: Event, session: &mut Session<H>, picture: Option<Picture<H>>) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key, session, picture),
            Event::Paste(text) => self.console.insert(&text),
            Event::Mouse(mouse) => match (mouse.kind, picture) {
                (MouseEventKind::ScrollUp, _) => self.scroll(3),
                (MouseEventKind::ScrollDown, _) => self.scroll(-3),
                (MouseEventKind::Down(MouseButton::Left), Some(picture)) => {
                    self.is_playing = self.world_area.contains((mouse.column, mouse.row).into());
                    if self.is_playing {
                        let (x, y) = (mouse.column - self.world_area.x, mouse.row - self.world_area.y);
                        (picture.click)(&mut session.host, session.kernel.packs(), x, y);
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn key<H: 'static>(&mut self, key: KeyEvent, session: &mut Session<H>, picture: Option<Picture<H>>) {
        let page = isize::try_from(self.log_area.height / 2).unwrap_or(0).max(1);
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => session.stop(),
            KeyCode::Esc => self.is_playing ^= true,
            KeyCode::PageUp if !self.is_playing => self.scroll(page),
            KeyCode::PageDown if !self.is_playing => self.scroll(-page),
            KeyCode::Enter if !self.is_playing => {
                let line = self.console.submit();
                self.scrolled = 0;
                self.write(&format!("> {line}"), Style::new().bold());
                session.perform(&line);
            }
            KeyCode::Tab if !self.is_playing => {
                let choices = session.kernel.backstage(&mut session.host, |stage| self.console.complete(stage));
                self.write(&choices.join("  "), Style::new().dim());
            }
            _ if !self.is_playing && self.console.edit(key) => {}
            _ if session.kernel.press(&mut session.host, &name(key)) => {}
            _ if let Some(line) = line_of_own_key(session, &name(key)) => {
                self.write(&format!("> {line}"), Style::new().bold());
                session.perform(line);
            }
            _ => picture
                .into_iter()
                .for_each(|picture| (picture.key)(&mut session.host, session.kernel.packs(), &name(key))),
        }
    }
}
