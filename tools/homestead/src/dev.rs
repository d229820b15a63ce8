//! All that the `dev` feature adds: the harness, the command line, and a picture for its screen.

use rekindle_dev::harness::{Element, Harness, Ui};
use rekindle_dev::{Canvas, Tint, Tool, View};

use crate::kinds::{Building, Creature, Effect, Item};
use crate::{Control, Game, Packs, declare};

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
        self.draw_field(packs, canvas);
        self.draw_notes(packs, canvas);
        for widget in self.widgets(packs).into_iter().filter(|widget| widget.visible) {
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

    fn draw_field(&self, packs: Packs, canvas: &mut Canvas) {
        for y in 1..9 {
            canvas.text(1, y, &(if y % 2 == 0 { ".   " } else { "  , " }).repeat(8), Tint::Green);
        }
        for ((id, _), slot) in self.farm.buildings.iter().zip(0..8) {
            let name = packs.get::<Building>(id).map_or("?".into(), |building| building.name.clone());
            canvas.text(1 + slot % 4 * 8, 2 + slot / 4 * 2, &format!("[{name:.5}]"), Tint::Yellow);
        }
        for (id, slot) in self.farm.creatures.iter().zip(0..8) {
            let name = packs.get::<Creature>(id).map_or("?".into(), |creature| picture(packs, &creature));
            canvas.text(2 + slot % 4 * 8, 6 + slot / 4 * 2, &format!("{name:.6}"), Tint::Cyan);
        }
        canvas.text(1 + self.player.0, 1 + self.player.1, "@", Tint::Plain);
        canvas.text(1, 0, "arrows walk, S shop, L ledger", Tint::Dim);
    }

    fn draw_notes(&self, packs: Packs, canvas: &mut Canvas) {
        let items = self.farm.inventory.iter().map(|(id, count)| {
            (format!("{count} × {}", packs.get::<Item>(id).map_or(id.clone(), |item| item.name.clone())), Tint::Plain)
        });
        let effects = self.farm.effects.iter().map(|(id, left)| {
            let name = packs.get::<Effect>(id).map_or(id.clone(), |effect| effect.name.clone());
            (format!("{name}, {} s", left.as_secs() + 1), Tint::Cyan)
        });
        let notes = [(format!("{} gold", self.farm.gold), Tint::Yellow)].into_iter().chain(effects).chain(items);
        for ((text, tint), y) in notes.zip(0..canvas.height()) {
            canvas.text(MARGIN, y, &text, tint);
        }
    }
}

/// A game with real pictures would keep them, and read one again when `Builder::on_reload` names it.
fn picture(packs: Packs, creature: &Creature) -> String {
    let file = creature.sprite.as_ref().and_then(|sprite| packs.file(sprite).ok()).filter(|file| file.size() < 100);
    let text = file.and_then(|file| String::from_utf8(file.read().ok()?).ok());
    text.map_or_else(|| creature.name.clone(), |text| text.trim().to_owned())
}
