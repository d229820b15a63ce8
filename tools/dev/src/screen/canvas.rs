//! A host's own part of the dev screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::widgets::{Block, Clear, Widget};
use rekindle::Packs;

/// A host whose world can be drawn, and played, on the dev screen. See [`Tool::with_view`](crate::Tool::with_view).
pub trait View: Sized + 'static {
    /// Draws the world, about twenty times a second.
    fn draw(&self, packs: Packs<Self>, canvas: &mut Canvas);

    /// Takes a key that nothing has bound, named as for `Kernel::press`.
    fn key(&mut self, _packs: Packs<Self>, _key: &str) {}

    /// Takes a click on a cell of the canvas.
    fn click(&mut self, _packs: Packs<Self>, _x: u16, _y: u16) {}
}

/// A grid of character cells, with (0, 0) at its top left. Whatever falls outside is cut off.
pub struct Canvas<'a> {
    pub(super) buffer: &'a mut Buffer,
    pub(super) area: Rect,
}

/// A colour of the terminal's own palette.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tint {
    /// That of ordinary text.
    #[default]
    Plain,
    /// For what is in the background, or disabled.
    Dim,
    /// Red.
    Red,
    /// Green.
    Green,
    /// Yellow.
    Yellow,
    /// Blue.
    Blue,
    /// Cyan.
    Cyan,
}

impl Canvas<'_> {
    /// In cells.
    pub fn width(&self) -> u16 {
        self.area.width
    }

    /// In cells.
    pub fn height(&self) -> u16 {
        self.area.height
    }

    /// Writes one line. Control characters are left out.
    pub fn text(&mut self, x: u16, y: u16, text: &str, tint: Tint) {
        let colour = match tint {
            Tint::Plain => Color::Reset,
            Tint::Dim => Color::DarkGray,
            Tint::Red => Color::Red,
            Tint::Green => Color::Green,
            Tint::Yellow => Color::Yellow,
            Tint::Blue => Color::Blue,
            Tint::Cyan => Color::Cyan,
        };
        let line = self.clip(x, y, u16::MAX, 1);
        if !line.is_empty() {
            self.buffer.set_stringn(line.x, line.y, text, line.width.into(), Style::new().fg(colour));
        }
    }

    /// Clears a rectangle, and draws a titled frame around it.
    pub fn panel(&mut self, x: u16, y: u16, width: u16, height: u16, title: &str) {
        let area = self.clip(x, y, width, height);
        Clear.render(area, self.buffer);
        Block::bordered().title(title).render(area, self.buffer);
    }

    fn clip(&self, x: u16, y: u16, width: u16, height: u16) -> Rect {
        let (x, y) = (x.min(self.area.width), y.min(self.area.height));
        Rect::new(self.area.x + x, self.area.y + y, width.min(self.area.width - x), height.min(self.area.height - y))
    }
}

impl std::fmt::Debug for Canvas<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Canvas({} by {})", self.width(), self.height())
    }
}

/// A [`View`], for code that cannot ask for the trait.
pub(crate) struct Picture<H> {
    pub draw: fn(&H, Packs<H>, &mut Canvas),
    pub key: fn(&mut H, Packs<H>, &str),
    pub click: fn(&mut H, Packs<H>, u16, u16),
}

impl<H: View> Picture<H> {
    pub fn of() -> Self {
        Self { draw: H::draw, key: H::key, click: H::click }
    }
}

impl<H> Clone for Picture<H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Picture<H> {}
