//! What a window would do: it turns keys into Bevy's messages, and draws each frame.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use bevy_app::{App, AppExit, First, Last, PostStartup};
use bevy_asset::Assets;
use bevy_ecs::prelude::*;
use bevy_input::ButtonState;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput, NativeKeyCode};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode as Typed, KeyModifiers};
use ratatui::layout::Position;
use ratatui::style::Color;
use rekindle::Notice;
use rekindle_siege::{Ink, picture};

use crate::sprites::{Letter, Sprite};

const HELP: &str = "arrows move, 1 to 9 build, Esc saves and quits";

#[derive(Resource)]
struct Screen(DefaultTerminal);

impl Drop for Screen {
    fn drop(&mut self) {
        ratatui::restore();
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(PostStartup, take_the_terminal).add_systems(First, read_keys).add_systems(Last, draw);
}

fn take_the_terminal(mut commands: Commands) -> Result {
    commands.insert_resource(Screen(ratatui::try_init()?));
    Ok(())
}

fn read_keys(mut keys: MessageWriter<KeyboardInput>, mut exit: MessageWriter<AppExit>) -> Result {
    while event::poll(Duration::ZERO)? {
        let Event::Key(key) = event::read()? else { continue };
        let (key_code, logical_key) = match key.code {
            _ if !key.is_press() => continue,
            Typed::Esc | Typed::Char('c') if key.code == Typed::Esc || key.modifiers == KeyModifiers::CONTROL => {
                exit.write(AppExit::Success);
                continue;
            }
            Typed::Left => (KeyCode::ArrowLeft, Key::ArrowLeft),
            Typed::Right => (KeyCode::ArrowRight, Key::ArrowRight),
            Typed::Up => (KeyCode::ArrowUp, Key::ArrowUp),
            Typed::Down => (KeyCode::ArrowDown, Key::ArrowDown),
            Typed::Char(letter) => (
                KeyCode::Unidentified(NativeKeyCode::Xkb(letter.into())),
                Key::Character(letter.encode_utf8(&mut [0; 4])[..].into()),
            ),
            _ => continue,
        };
        // A terminal does not tell when a key is let go.
        for state in [ButtonState::Pressed, ButtonState::Released] {
            let (logical_key, window) = (logical_key.clone(), Entity::PLACEHOLDER);
            keys.write(KeyboardInput { key_code, logical_key, state, text: None, repeat: false, window });
        }
    }
    Ok(())
}

fn draw(world: &mut World, mut news: Local<String>) -> Result {
    if let Some(notice) = world.non_send::<Receiver<Notice>>().try_iter().last() {
        let text = if let Notice::Announcement { text, .. } = notice { text } else { notice.to_string() };
        *news = text.lines().next().unwrap_or_default().to_owned();
    }
    world.resource_scope(|world, mut screen: Mut<Screen>| {
        let letter_of = |entity, _: &_| world.resource::<Assets<Letter>>().get(&world.get::<Sprite>(entity)?.0)?.0;
        screen.0.draw(|frame| {
            let mut put = |x, y, text: &str, ink| {
                if frame.area().contains(Position { x, y }) {
                    frame.buffer_mut().set_string(x, y, text, colour(ink));
                }
            };
            picture(world, letter_of, &mut put);
            put(0, 10, &news, Ink::Player);
            put(0, 11, HELP, Ink::Ground);
        })?;
        Ok(())
    })
}

fn colour(ink: Ink) -> Color {
    match ink {
        Ink::Ground => Color::DarkGray,
        Ink::Enemy => Color::Green,
        Ink::Hurt => Color::Red,
        Ink::Tower => Color::Cyan,
        Ink::Player => Color::Yellow,
    }
}
