//! All that the `dev` feature adds: the harness, the command line, and a picture for its screen.

use rekindle_dev::harness::{Element, Harness, Ui};
use rekindle_dev::{Canvas, Tint, Tool, View};

use crate::{Control, Game, Packs, Picture, declare};

/// Where the notes beside the field start.
const MARGIN: u16 = 36;

/// Homestead's harness, for [`Harness::attach`].
pub fn harness() -> Harness<Game> {
    Harness::new(Game::default).with_ui()
}

/// The whole command line, around Homestead.
pub fn tool() -> Tool<Game> {
    Tool::new(declare, Game::default).with_ui().with_view()
}

impl Ui for Game {
    fn elements(&self, packs: Packs) -> Vec<Element> {
        let element = |widget: crate::shop::Widget| {
            let [x, y, width, height] = widget.area.map(f64::from);
            let class = match (&widget.press, widget.name.contains('/')) {
                (Some(_), _) => "button",
                (None, true) => "label",
                (None, false) => "panel",
            };
            let mut element = Element::new(widget.name, class, [x, y], [width, height]);
            (element.visible, element.enabled) = (widget.visible, widget.enabled);
            (element.z, element.text) = (widget.z, widget.text);
            element
        };
        self.widgets(packs).into_iter().map(element).collect()
    }

    fn click(&mut self, packs: Packs, x: f64, y: f64) {
        self.pass_on(packs, Control::Click(x as u16, y as u16));
    }

    fn take_activations(&mut self) -> Vec<String> {
        self.panels.pressed.take().into_iter().collect()
    }
}

impl View for Game {
    fn draw(&self, packs: Packs, canvas: &mut Canvas) {
        if !packs.has_world() {
            return canvas.text(1, 1, "No world is open. Type `world open`.", Tint::Dim);
        }
        let picture = self.picture(packs);
        draw_field(&picture, canvas);
        draw_notes(&picture, canvas);
        for widget in picture.widgets {
            match widget.area {
                [x, y, _, 1] => canvas.text(x, y, &widget.text, if widget.enabled { Tint::Plain } else { Tint::Dim }),
                [x, y, width, height] => canvas.panel(x, y, width, height, &widget.text),
            }
        }
    }

    fn key(&mut self, packs: Packs, key: &str) {
        self.pass_on(packs, Control::Key(key.into()));
    }

    fn click(&mut self, packs: Packs, x: u16, y: u16) {
        self.pass_on(packs, Control::Click(x, y));
    }
}

impl Game {
    fn pass_on(&mut self, packs: Packs, control: Control) {
        packs.input(self, control).unwrap_or_else(|error| log::error!("{error}"));
    }
}

fn draw_field(picture: &Picture, canvas: &mut Canvas) {
    for y in 1..9 {
        canvas.text(1, y, &(if y % 2 == 0 { ".   " } else { "  , " }).repeat(8), Tint::Green);
    }
    for (name, slot) in picture.buildings.iter().zip(0..) {
        canvas.text(1 + slot % 4 * 8, 2 + slot / 4 * 2, &format!("[{name:.5}]"), Tint::Yellow);
    }
    for (sprite, slot) in picture.creatures.iter().zip(0..) {
        canvas.text(2 + slot % 4 * 8, 6 + slot / 4 * 2, &format!("{sprite:.6}"), Tint::Cyan);
    }
    canvas.text(1 + picture.player.0, 1 + picture.player.1, "@", Tint::Plain);
    canvas.text(1, 0, "arrows walk, S shop, L ledger", Tint::Dim);
}

fn draw_notes(picture: &Picture, canvas: &mut Canvas) {
    let items = picture.items.iter().map(|(_, name, count)| (format!("{count} × {name}"), Tint::Plain));
    let effects = picture.effects.iter().map(|(name, seconds)| (format!("{name}, {seconds} s"), Tint::Cyan));
    let notes = [(format!("{} gold", picture.gold), Tint::Yellow)].into_iter().chain(effects).chain(items);
    for ((text, tint), y) in notes.zip(0..canvas.height()) {
        canvas.text(MARGIN, y, &text, tint);
    }
}
