//! All that the page can call.

use std::time::Duration;

use rekindle::Kernel;
use rekindle_web::{BrowserSaves, Project};
use wasm_bindgen::prelude::*;

/// What the page holds.
#[wasm_bindgen]
pub struct Game {
    project: Project,
    kernel: Kernel<i64>,
    gold: i64,
}

#[wasm_bindgen]
impl Game {
    /// Fetches the packs, and opens the world.
    pub async fn start() -> Result<Game, JsError> {
        let mut project = Project::fetch("project.zip").await?;
        let builder = Kernel::<i64>::in_memory()
            .function("add_gold", |gold: &mut i64, amount: i64| *gold += amount)
            .saved_state(|gold| *gold, |gold, saved| *gold = saved.unwrap_or(0))
            .saves_storage(BrowserSaves::open("counter").await?);
        let (mut kernel, mut gold) = (project.attach(builder).build()?, 0);
        kernel.open_world(&mut gold, "slot1")?;
        Ok(Game { project, kernel, gold })
    }

    /// One frame. Returns the gold.
    pub fn update(&mut self, milliseconds: u32) -> i64 {
        self.project.follow(&self.kernel);
        self.kernel.update(&mut self.gold, Duration::from_millis(milliseconds.into()));
        self.gold
    }

    /// For when the tab is hidden, which may be the last that the page hears.
    pub fn save(&mut self) -> Result<(), JsError> {
        Ok(self.kernel.save(&mut self.gold)?)
    }
}
