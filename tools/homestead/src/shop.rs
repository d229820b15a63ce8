//! The shop and the ledger: panels with buttons, laid out in character cells.

use serde::{Deserialize, Serialize};

use crate::kinds::{Bought, Discount, Item};
use crate::{Game, Outcome, Packs};

const LEFT: u16 = 2;
const WIDTH: u16 = 30;

/// What the player does, beside the packs' own keys and the actions. It goes through
/// [`Kernel::input`](rekindle::Kernel::input), so that walking and shopping can be rewound and replayed.
#[derive(Serialize, Deserialize)]
pub enum Control {
    /// A key that no pack has bound.
    Key(String),
    /// A click on a cell.
    Click(u16, u16),
}

#[derive(Clone, Default)]
pub(crate) struct Panels {
    pub shop: bool,
    pub ledger: bool,
    /// The last button that was pressed.
    pub pressed: Option<String>,
}

/// A panel, a label or a button.
#[derive(Serialize)]
pub struct Widget {
    /// Scenarios find it by this.
    pub name: String,
    /// What is written on it.
    pub text: String,
    /// Left, top, width and height.
    pub area: [u16; 4],
    /// The highest is on top.
    pub z: i32,
    /// Its panel is open.
    pub visible: bool,
    /// It can be pressed, if it is a button.
    pub enabled: bool,
    /// Only a button has one.
    pub(crate) press: Option<Press>,
}

#[derive(Clone, Serialize)]
pub(crate) enum Press {
    Buy(String),
    CloseShop,
    CloseLedger,
}

impl Game {
    /// From the lowest to the highest.
    pub(crate) fn widgets(&self, packs: Packs) -> Vec<Widget> {
        let mut wares = packs.all::<Item>();
        wares.retain(|(_, item)| item.price > 0);
        wares.sort_by_key(|(_, item)| item.category);
        wares.truncate(1_000);
        let (rows, Panels { shop, ledger, .. }) = (wares.len() as u16, &self.panels);
        let widget = |name: &str, text: &str, area, z, visible: &bool, press| Widget {
            name: name.into(),
            text: text.into(),
            area,
            z,
            visible: *visible,
            enabled: true,
            press,
        };
        let row = |number: u16| [LEFT + 1, 2 + number, WIDTH - 2, 1];

        let mut widgets = vec![widget("shop", "Shop", [LEFT, 1, WIDTH, rows + 3], 1, shop, None)];
        for ((id, item), number) in wares.iter().zip(0..) {
            let mut name = format!("shop/buy_{}", id.split_once(':').map_or(&**id, |(_, name)| name));
            if widgets.iter().any(|known| known.name == name) {
                name = format!("shop/buy_{id}");
            }
            let text = format!("{} {:<17} {:>3} gold", number + 1, item.name, item.price);
            let button = widget(&name, &text, row(number), 2, shop, Some(Press::Buy(id.clone())));
            widgets.push(Widget { enabled: item.price <= self.farm.gold, ..button });
        }
        widgets.push(widget("shop/close", "Close", row(rows), 2, shop, Some(Press::CloseShop)));
        let worth: u64 = wares.iter().map(|(id, item)| u64::from(item.price) * u64::from(self.item_count(id))).sum();
        widgets.push(widget("ledger", "Ledger", [LEFT, 1, WIDTH, rows.max(1) + 3], 3, ledger, None));
        widgets.push(widget("ledger/worth", &format!("Goods worth {worth} gold"), row(0), 4, ledger, None));
        widgets.push(widget("ledger/close", "Close", row(1), 4, ledger, Some(Press::CloseLedger)));
        widgets
    }

    pub(crate) fn control(&mut self, packs: Packs, control: Control) {
        match control {
            Control::Key(key) => self.press(packs, &key),
            Control::Click(x, y) => self.click_at(packs, x, y),
        }
    }

    /// A click on a cell. It goes to whatever is on top there.
    pub fn click_at(&mut self, packs: Packs, x: u16, y: u16) {
        let is_hit = |widget: &Widget| {
            let [left, top, width, height] = widget.area;
            widget.visible && (left..left + width).contains(&x) && (top..top + height).contains(&y)
        };
        let Some(Widget { name, press: Some(press), enabled: true, .. }) =
            self.widgets(packs).into_iter().rfind(is_hit)
        else {
            return;
        };
        self.panels.pressed = Some(name);
        match press {
            Press::Buy(id) => self.buy(packs, id).unwrap_or_else(|error| log::warn!("the shop refuses: {error}")),
            Press::CloseShop => self.panels.shop = false,
            Press::CloseLedger => self.panels.ledger = false,
        }
    }

    /// A key that no pack has bound.
    pub fn press(&mut self, packs: Packs, key: &str) {
        let (x, y) = self.player;
        match (key, key.parse::<u16>()) {
            _ if !packs.has_world() => {}
            ("Up", _) => self.player.1 = y.saturating_sub(1),
            ("Down", _) => self.player.1 = (y + 1).min(7),
            ("Left", _) => self.player.0 = x.saturating_sub(1),
            ("Right", _) => self.player.0 = (x + 1).min(31),
            ("S", _) => self.panels.shop ^= true,
            ("L", _) => self.panels.ledger ^= true,
            (_, Ok(number @ 1..=9)) => self.click_at(packs, LEFT + 1, 1 + number),
            _ => {}
        }
    }

    fn buy(&mut self, packs: Packs, item: String) -> Outcome {
        let listed = packs.get::<Item>(&item)?.price;
        let discounts: Vec<u32> = packs.ask(self, &Discount { item: item.clone(), price: listed })?;
        let price = discounts.into_iter().fold(listed, u32::saturating_sub);
        self.add_gold(-i64::from(price))?;
        self.give(packs, &item, 1)?;
        Ok(packs.emit(self, &Bought { item, price })?)
    }
}
