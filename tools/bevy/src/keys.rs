//! Bevy's key presses under the names that the kernel knows.

use bevy_ecs::message::{MessageCursor, Messages};
use bevy_ecs::prelude::World;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode::{self, AltLeft, AltRight, ControlLeft, ControlRight, ShiftLeft, ShiftRight};
use bevy_input::keyboard::{Key, KeyboardInput};

#[derive(Default)]
pub(crate) struct Keyboard(MessageCursor<KeyboardInput>);

impl Keyboard {
    /// For each key that went down in this frame, the names that it could be bound by, best first.
    /// The kernel ignores a name that is no key of its own.
    pub fn just_pressed(&mut self, world: &World) -> Vec<Vec<String>> {
        let Some(input) = world.get_resource::<ButtonInput<KeyCode>>() else { return Vec::new() };
        let messages = world.get_resource::<Messages<KeyboardInput>>();
        let messages = messages.map(|messages| Vec::from_iter(self.0.read(messages))).unwrap_or_default();
        let mut pressed = Vec::new();
        for code in input.get_just_pressed() {
            let message = messages.iter().find(|message| message.key_code == *code && message.state.is_pressed());
            pressed.push(names(input, *code, message.map(|message| &message.logical_key)));
        }
        pressed.sort();
        pressed
    }
}

/// `code` says where a key is, and `meaning` what the player's layout makes of it.
fn names(input: &ButtonInput<KeyCode>, code: KeyCode, meaning: Option<&Key>) -> Vec<String> {
    let held = |name, keys| if input.any_pressed(keys) { name } else { "" };
    let ctrl_alt = [held("Ctrl+", [ControlLeft, ControlRight]), held("Alt+", [AltLeft, AltRight])].concat();
    let all_held = [&ctrl_alt, held("Shift+", [ShiftLeft, ShiftRight])].concat();
    let by_position = format!("{all_held}{}", short_name(&code));
    match meaning {
        // On a French keyboard, A is where an American one has Q. It must not answer to Q too.
        Some(Key::Character(letter)) if letter.chars().all(|it| it.is_ascii_alphabetic()) => {
            vec![format!("{all_held}{letter}")]
        }
        Some(Key::Character(letter)) if letter.chars().all(char::is_alphabetic) => {
            vec![format!("{all_held}{letter}"), by_position]
        }
        // It may take Shift to type a sign such as `?`, which is bound without it.
        Some(Key::Character(sign)) => vec![format!("{all_held}{sign}"), format!("{ctrl_alt}{sign}"), by_position],
        Some(named) => vec![format!("{all_held}{}", short_name(named)), by_position],
        None => vec![by_position],
    }
}

/// `K` for `KeyK`, and `Up` for `ArrowUp`.
fn short_name(key: &impl std::fmt::Debug) -> String {
    let name = format!("{key:?}");
    let short = ["Key", "Digit", "Numpad", "Arrow"].iter().find_map(|prefix| name.strip_prefix(prefix));
    short.unwrap_or(&name).to_owned()
}
