//! The line that is being typed, with its history and completion.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rekindle::extension::Backstage;

#[derive(Default)]
pub(super) struct Console {
    /// On either side of the cursor.
    pub before: String,
    pub after: String,
    history: Vec<String>,
    /// How far back in the history the line is from, and what had been typed before going there.
    recalled: (usize, String),
}

impl Console {
    pub fn insert(&mut self, text: &str) {
        self.before.extend(text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));
    }

    /// Says whether it was a key for editing.
    pub fn edit(&mut self, key: KeyEvent) -> bool {
        let (plain, ctrl) =
            (key.modifiers.difference(KeyModifiers::SHIFT).is_empty(), key.modifiers == KeyModifiers::CONTROL);
        // AltGr arrives as Ctrl and Alt.
        let types = plain || key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match key.code {
            KeyCode::Char('u') if ctrl => self.before.clear(),
            KeyCode::Char(letter) if types => self.before.push(letter),
            _ if !plain => return false,
            KeyCode::Backspace => drop(self.before.pop()),
            KeyCode::Delete => drop(self.after.drain(..self.after.ceil_char_boundary(1))),
            KeyCode::Left => self.before.pop().into_iter().for_each(|letter| self.after.insert(0, letter)),
            KeyCode::Right => self.before.extend(self.after.drain(..self.after.ceil_char_boundary(1))),
            KeyCode::Home => self.after.insert_str(0, &std::mem::take(&mut self.before)),
            KeyCode::End => self.before.extend(self.after.drain(..)),
            KeyCode::Up => self.recall((self.recalled.0 + 1).min(self.history.len())),
            KeyCode::Down => self.recall(self.recalled.0.saturating_sub(1)),
            _ => return false,
        }
        true
    }

    fn recall(&mut self, back: usize) {
        if self.recalled.0 == 0 {
            self.recalled.1 = format!("{}{}", self.before, self.after);
        }
        self.before = self.history.get(self.history.len() - back).unwrap_or(&self.recalled.1).clone();
        self.after.clear();
        self.recalled.0 = back;
    }

    pub fn submit(&mut self) -> String {
        let line = std::mem::take(&mut self.before) + std::mem::take(&mut self.after).as_str();
        if !line.trim().is_empty() && self.history.last() != Some(&line) {
            self.history.push(line.clone());
        }
        self.recalled = Default::default();
        line
    }

    /// Completes the word before the cursor as far as it is clear, and returns the choices left.
    pub fn complete(&mut self, stage: Backstage) -> Vec<String> {
        let (head, word) = self.before.rsplit_once(' ').unwrap_or(("", &self.before));
        let mut choices = rekindle_harness::completions(stage, head);
        choices.retain(|choice| choice.starts_with(word));
        let Some(first) = choices.first() else { return choices };
        let mut ends = first.char_indices().map(|(at, letter)| at + letter.len_utf8());
        let shared = ends.rfind(|end| choices.iter().all(|choice| choice.starts_with(&first[..*end]))).unwrap_or(0);
        let rest = first.get(word.len()..shared).unwrap_or_default().to_owned();
        self.insert(&rest);
        if choices.len() == 1 {
            self.insert(" ");
            choices.clear();
        }
        choices
    }
}
