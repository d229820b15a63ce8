//! Bevy's key presses under the names that the kernel knows.

use std::collections::HashMap;

use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::World;
use bevy_input::ButtonInput;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput};

#[derive(Default)]
pub(crate) struct Keyboard {
    cursor: MessageCursor<KeyboardInput>,
    held: HashMap<KeyCode, Modifier>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Modifier {
    Ctrl,
    Alt,
    Shift,
    /// It types a key's third sign, and is no `Alt`.
    AltGr,
    /// Cmd, or the Windows key. What is pressed with it is meant for the system.
    Super,
}

/// What went down in one frame.
#[derive(Default)]
pub(crate) struct Presses {
    /// For each key, the names that it could be bound by, best first. The kernel ignores a name
    /// that is no key of its own.
    pub keys: Vec<Vec<String>>,
    pub has_super: bool,
}

impl Keyboard {
    pub fn just_pressed(&mut self, world: &World) -> Presses {
        let mut presses = Presses::default();
        let Some(input) = world.get_resource::<ButtonInput<KeyCode>>() else { return presses };
        let messages = world.get_resource::<Messages<KeyboardInput>>();
        let messages = messages.map(|it| Vec::from_iter(self.cursor.read(it).cloned())).unwrap_or_default();
        // In order, since a modifier may come and go within one frame.
        for KeyboardInput { key_code, logical_key, state, repeat, .. } in &messages {
            if !state.is_pressed() {
                self.held.remove(key_code);
            } else if let Some(modifier) = Modifier::meant_by(logical_key).or(Modifier::at(*key_code)) {
                presses.has_super |= self.held.insert(*key_code, modifier).is_none() && modifier == Modifier::Super;
            } else if !repeat && input.just_pressed(*key_code) {
                presses.keys.push(self.names(*key_code, Some(logical_key)));
            }
        }
        // A lost focus releases keys without a message, and a system can press them without one.
        self.held.retain(|code, _| input.pressed(*code));
        for (code, modifier) in input.get_pressed().filter_map(|code| Some((*code, Modifier::at(*code)?))) {
            self.held.entry(code).or_insert(modifier);
        }
        let has_no_message = |code: &&KeyCode| !messages.iter().any(|message| message.key_code == **code);
        let mut others = Vec::from_iter(input.get_just_pressed().filter(has_no_message));
        others.sort();
        presses.keys.extend(others.into_iter().map(|code| self.names(*code, None)));
        presses
    }

    /// `code` says where a key is, and `meaning` what the player's layout makes of it.
    fn names(&self, code: KeyCode, meaning: Option<&Key>) -> Vec<String> {
        let holds = |modifier| self.held.values().any(|held| *held == modifier);
        if holds(Modifier::Super) {
            return Vec::new();
        }
        let prefix = |name, modifier| if holds(modifier) { name } else { "" };
        let ctrl_alt = [prefix("Ctrl+", Modifier::Ctrl), prefix("Alt+", Modifier::Alt)].concat();
        let all_held = [&ctrl_alt, prefix("Shift+", Modifier::Shift)].concat();
        let mut names = match meaning {
            // On a French keyboard, A is where an American one has Q. It must not answer to Q too.
            Some(Key::Character(letter)) if letter.chars().all(|it| it.is_ascii_alphabetic()) => {
                return vec![format!("{all_held}{letter}")];
            }
            Some(Key::Character(letter)) if letter.chars().all(char::is_alphabetic) => {
                vec![format!("{all_held}{letter}")]
            }
            // It may take Shift to type a sign such as `?`, which is bound without it.
            Some(Key::Character(sign)) => vec![format!("{all_held}{sign}"), format!("{ctrl_alt}{sign}")],
            Some(named) => vec![format!("{all_held}{}", short_name(named))],
            None => Vec::new(),
        };
        // AltGr and Q type `@` on a German keyboard, which must not answer to Q.
        if !holds(Modifier::AltGr) {
            names.push(format!("{all_held}{}", short_name(&code)));
        }
        // A Mac has no AltGr, and types those signs with Alt.
        if let Some(Key::Character(sign)) = meaning.filter(|_| cfg!(target_os = "macos") && ctrl_alt == "Alt+") {
            names.push(sign.to_string());
        }
        names
    }
}

impl Modifier {
    fn meant_by(key: &Key) -> Option<Self> {
        match key {
            Key::Control => Some(Self::Ctrl),
            Key::Alt => Some(Self::Alt),
            Key::Shift => Some(Self::Shift),
            Key::AltGraph => Some(Self::AltGr),
            Key::Super => Some(Self::Super),
            _ => None,
        }
    }

    fn at(code: KeyCode) -> Option<Self> {
        match code {
            KeyCode::ControlLeft | KeyCode::ControlRight => Some(Self::Ctrl),
            KeyCode::AltLeft | KeyCode::AltRight => Some(Self::Alt),
            KeyCode::ShiftLeft | KeyCode::ShiftRight => Some(Self::Shift),
            KeyCode::SuperLeft | KeyCode::SuperRight => Some(Self::Super),
            _ => None,
        }
    }
}

/// `K` for `KeyK`, and `Up` for `ArrowUp`.
fn short_name(key: &impl std::fmt::Debug) -> String {
    let name = format!("{key:?}");
    let short = ["Key", "Digit", "Numpad", "Arrow"].iter().find_map(|prefix| name.strip_prefix(prefix));
    short.unwrap_or(&name).to_owned()
}
