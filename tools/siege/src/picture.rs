//! The game as letters in a grid, for the player's terminal and for the dev screen.

use bevy_ecs::prelude::*;
use bevy_math::Vec2;

use crate::rules::GATE;
use crate::{Castle, Cursor, Health, Look, Position};

/// The cells on each side of the road.
const MARGIN: f32 = 3.0;

/// What a piece of the picture is.
#[derive(Clone, Copy)]
pub enum Ink {
    /// The road and the wall.
    Ground,
    /// An enemy with more than half of its health.
    Enemy,
    /// One with less.
    Hurt,
    /// Anything else that has a look.
    Tower,
    /// The cursor and the numbers.
    Player,
}

/// Calls `draw` with the column, the row and the text of each piece, back to front. `letter_of` knows the sprites.
pub fn picture(
    world: &World,
    letter_of: impl Fn(Entity, &Look) -> Option<char>,
    mut draw: impl FnMut(u16, u16, &str, Ink),
) {
    let Castle { gold, lives } = world.resource();
    draw(0, 0, &format!("{gold} gold   {lives} lives"), Ink::Player);
    let mut put = |at: Vec2, text: &str, ink| {
        if (0.0..=GATE).contains(&at.x) && at.y.abs() <= MARGIN {
            draw(at.x.round() as u16, (2.0 + MARGIN - at.y).round() as u16, text, ink);
        }
    };
    put(Vec2::ZERO, &".".repeat(GATE as usize), Ink::Ground);
    for y in [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0] {
        put(Vec2::new(GATE, y), "#", Ink::Ground);
    }
    put(world.resource::<Cursor>().0, "+", Ink::Player);
    let Some(mut visible) = world.try_query::<(Entity, &Position, &Look)>() else { return };
    for (entity, position, look) in visible.iter(world) {
        let ink = match world.get::<Health>(entity) {
            Some(health) if health.now * 2.0 > health.full => Ink::Enemy,
            Some(_) => Ink::Hurt,
            None => Ink::Tower,
        };
        let letter = letter_of(entity, look).filter(|letter| !letter.is_control()).unwrap_or('?');
        put(position.0, &letter.to_string(), ink);
    }
}
