//! Bevy's key codes under the names that the kernel knows.

use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode::{self, AltLeft, AltRight, ControlLeft, ControlRight, ShiftLeft, ShiftRight};

/// The keys that went down in this frame. The kernel ignores a name that is no key of its own.
pub(crate) fn just_pressed(input: &ButtonInput<KeyCode>) -> Vec<String> {
    let modifiers =
        [("Ctrl+", [ControlLeft, ControlRight]), ("Alt+", [AltLeft, AltRight]), ("Shift+", [ShiftLeft, ShiftRight])];
    let held: String =
        modifiers.into_iter().filter(|(_, keys)| input.any_pressed(*keys)).map(|(name, _)| name).collect();
    let name = |key: &KeyCode| {
        let code = format!("{key:?}");
        let short = ["Key", "Digit", "Arrow"].iter().find_map(|prefix| code.strip_prefix(prefix));
        format!("{held}{}", short.unwrap_or(&code))
    };
    let mut names = Vec::from_iter(input.get_just_pressed().map(name));
    names.sort();
    names
}
