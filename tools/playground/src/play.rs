//! The running game.

use std::time::Duration;

use crossbeam_channel::Receiver;
use rekindle::extension::{KeyUse, Playback};
use rekindle::{Diagnostic, Error, Kernel, Notice, SavedWorld};
use rekindle_harness::Harness;
use rekindle_homestead::{Control, Game};
use rekindle_web::BrowserSaves;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::{Files, homestead};

const WORLD: &str = "playground";
const TICK: Duration = Duration::from_millis(50);
/// A worker is not told when its tab closes, so this is all that can be lost.
const AUTOSAVE: Duration = Duration::from_millis(500);

/// Homestead, with a world open.
#[wasm_bindgen]
pub struct Play {
    kernel: Kernel<Game>,
    game: Game,
    notices: Receiver<Notice>,
    keeps: bool,
}

#[wasm_bindgen]
impl Play {
    /// With the world that the browser has kept, if `keeps`, and else with one that is thrown away.
    pub async fn start(files: Files, keeps: bool) -> Result<Play, JsError> {
        let saves = if keeps { Some(BrowserSaves::open("homestead").await?) } else { None };
        let (builder, notices) = homestead(files);
        let builder = saves.into_iter().fold(builder.autosave(Some(AUTOSAVE)), rekindle::Builder::saves_storage);
        // Headless, it neither checks nor tests after a reload. The game would stand still for that, and the other worker does it.
        let kernel = Harness::new(Game::default).headless().attach(builder).build()?;
        let mut play = Self { kernel, game: Game::default(), notices, keeps };
        play.kernel.backstage(&mut play.game, |stage| stage.keep_the_play());
        let opened = play.open();
        play.report(opened);
        Ok(play)
    }

    /// Deletes the world, and starts another.
    #[wasm_bindgen(js_name = startOver)]
    pub fn start_over(&mut self) -> Result<(), JsError> {
        // It is about to be deleted, so it does not matter whether it could be saved.
        let _ = self.kernel.close_world(&mut self.game);
        if !self.kernel.worlds().is_empty() {
            self.kernel.delete_world(WORLD)?;
        }
        Ok(self.open()?)
    }

    /// Reloads, and returns once that has gone live or has failed.
    pub fn reload(&mut self, files: Files) {
        self.kernel.set_project_files(files.0);
        self.kernel.finish_reload(&mut self.game);
    }

    /// A twentieth of a second, unless it is paused.
    pub fn tick(&mut self) {
        self.kernel.update(&mut self.game, TICK);
    }

    /// A key, named as for `Kernel::press`.
    pub fn press(&mut self, key: &str) {
        if !self.kernel.press(&mut self.game, key) {
            let result = self.kernel.input(&mut self.game, Control::Key(key.into()));
            self.report(result);
        }
    }

    /// A click on a cell.
    pub fn click(&mut self, x: u16, y: u16) {
        let result = self.kernel.input(&mut self.game, Control::Click(x, y));
        self.report(result);
    }

    /// A line of the console.
    pub fn perform(&mut self, line: &str) {
        let result = self.kernel.perform(&mut self.game, line);
        self.report(result);
    }

    /// The picture, the clock, and the keys that packs have bound.
    pub fn view(&mut self) -> String {
        let picture = self.game.picture(self.kernel.packs());
        let (play, paused, keys) =
            self.kernel.backstage(&mut self.game, |stage| (stage.play_so_far(), stage.is_paused(), stage.keys(&[])));
        let bound = keys.into_iter().flatten().filter_map(|(key, used)| match used {
            KeyUse::Bound { line, by: Some(_) } => Some((key, line)),
            _ => None,
        });
        json!({ "picture": picture, "play": play, "paused": paused, "keys": Vec::from_iter(bound) }).to_string()
    }

    /// What has been said since this was last called.
    pub fn notices(&mut self) -> String {
        self.kernel.take_announcements();
        let describe = |notice: Notice| {
            let (kind, text) = match &notice {
                Notice::Announcement { text, .. } => ("announcement", text.clone()),
                Notice::Reloaded(_) => ("reloaded", notice.to_string()),
                Notice::ReloadFailed { .. } => ("failed", notice.to_string()),
                _ => (notice.level().as_str(), notice.to_string()),
            };
            json!({ "kind": kind.to_lowercase(), "text": text })
        };
        Value::from_iter(self.notices.try_iter().map(describe)).to_string()
    }

    /// Equal for equal games, on every system.
    pub fn checksum(&mut self) -> String {
        format!("{:016x}", self.kernel.snapshot(&self.game).checksum())
    }

    /// The world as a zip, for a desktop's `saves`.
    pub fn world(&mut self) -> Result<Vec<u8>, JsError> {
        Ok(rekindle_web::zip_of_world(WORLD, &self.kernel.export_world(&mut self.game)?))
    }

    /// The play since the world opened, as a `.play` file.
    pub fn recording(&mut self) -> Result<Vec<u8>, JsError> {
        let (inputs, blueprint) =
            self.kernel.backstage(&mut self.game, |stage| (stage.inputs_so_far("the play"), stage.blueprint()));
        let inputs = inputs?;
        let playback = Playback::new(&inputs, blueprint, &|| Box::new(Game::default()), &|_| Vec::new());
        Ok(playback.record(&mut playback.start(drop))?)
    }

    fn open(&mut self) -> Result<(), Error> {
        match self.keeps {
            true => self.kernel.open_world(&mut self.game, WORLD),
            false => self.kernel.restore_world(&mut self.game, SavedWorld::default()),
        }
    }

    fn report(&mut self, result: Result<(), Error>) {
        let problem = match result {
            // A script's failure has been reported where it happened.
            Ok(()) | Err(Error::Script(_)) => return,
            Err(Error::Unreadable(problem)) => *problem,
            Err(error) => Diagnostic::error(error.to_string()),
        };
        self.kernel.backstage(&mut self.game, |stage| stage.notify(Notice::Problem(problem)));
    }
}
