//! Rekindle's whole command line, around Siege.

use bevy_ecs::world::World;
use rekindle::Packs;
use rekindle_dev::{Canvas, Tint};
use rekindle_siege::{Ink, Look, picture, plugin};

fn main() -> std::process::ExitCode {
    rekindle_bevy::tool(plugin).with_drawing(draw).main("siege-tool")
}

fn draw(world: &World, packs: Packs<World>, canvas: &mut Canvas) {
    let letter_of = |_, look: &Look| {
        let file = packs.file(&look.0.to_asset()).ok().filter(|file| file.size() < 100)?;
        String::from_utf8(file.read().ok()?).ok()?.chars().next()
    };
    picture(world, letter_of, |x, y, text, ink| {
        let tint = match ink {
            Ink::Ground => Tint::Dim,
            Ink::Enemy => Tint::Green,
            Ink::Hurt => Tint::Red,
            Ink::Tower => Tint::Cyan,
            Ink::Player => Tint::Yellow,
        };
        canvas.text(x, y, text, tint);
    });
}
