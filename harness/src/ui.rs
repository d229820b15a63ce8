//! The host's interface, as scenarios see and click it.

use rekindle::extension::Backstage;
use rekindle::{Error, Packs};
use serde::Serialize;

/// A host whose interface scenarios can inspect and click. See [`Harness::with_ui`](crate::Harness::with_ui).
pub trait Ui: Sized + 'static {
    /// Every element that exists now, hidden ones too.
    fn elements(&self, packs: Packs<Self>) -> Vec<Element>;

    /// Sends a click down the path that a player's would take. It must not look elements up by name.
    fn click(&mut self, packs: Packs<Self>, x: f64, y: f64);

    /// The names of the elements that input has activated since this was last called.
    fn take_activations(&mut self) -> Vec<String>;
}

/// One element of a host's interface.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Element {
    /// Its path, such as `shop/buy_carrot`.
    pub name: String,
    /// What it is, such as `button`.
    pub class: String,
    /// Whether it is shown.
    pub visible: bool,
    /// Whether it takes input.
    pub enabled: bool,
    /// Its top left corner, in the units that [`Ui::click`] takes.
    pub position: [f64; 2],
    /// Its width and height.
    pub size: [f64; 2],
    /// A higher one lies over a lower one.
    pub z: i32,
    /// What it says.
    pub text: String,
}

impl Element {
    /// One that is visible and enabled, with no text, at `z` 0.
    pub fn new(name: impl Into<String>, class: impl Into<String>, position: [f64; 2], size: [f64; 2]) -> Self {
        let (name, class) = (name.into(), class.into());
        Self { name, class, visible: true, enabled: true, position, size, z: 0, text: String::new() }
    }

    pub(crate) fn centre(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.position[axis] + self.size[axis] / 2.0)
    }

    pub(crate) fn holds(&self, point: [f64; 2]) -> bool {
        (0..2).all(|axis| (self.position[axis]..self.position[axis] + self.size[axis]).contains(&point[axis]))
    }
}

/// A [`Ui`] without its type.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    pub elements: fn(Backstage) -> Result<Vec<Element>, Error>,
    pub click: fn(Backstage, [f64; 2]) -> Result<(), Error>,
    pub take_activations: fn(Backstage) -> Result<Vec<String>, Error>,
}

impl Screen {
    pub fn of<H: Ui>() -> Self {
        Self {
            elements: |stage| stage.with_host(|host: &mut H, packs| host.elements(packs)),
            click: |stage, [x, y]| stage.with_host(|host: &mut H, packs| host.click(packs, x, y)),
            take_activations: |stage| stage.with_host(|host: &mut H, _| host.take_activations()),
        }
    }
}
