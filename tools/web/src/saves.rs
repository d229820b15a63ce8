//! The storage traits, over the worlds that `saves.js` keeps in IndexedDB.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rekindle::storage::{OpenFile, SavesStorage, Storage};
use wasm_bindgen::prelude::*;

use crate::Error;

#[wasm_bindgen(module = "/src/saves.js")]
extern "C" {
    type Saves;

    #[wasm_bindgen(catch, js_name = openSaves)]
    async fn open_saves(game: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method)]
    fn worlds(this: &Saves) -> Vec<String>;
    #[wasm_bindgen(method)]
    fn names(this: &Saves, world: &str) -> Vec<String>;
    #[wasm_bindgen(method)]
    fn length(this: &Saves, world: &str, name: &str) -> Option<f64>;
    #[wasm_bindgen(method)]
    fn changed(this: &Saves, world: &str, name: &str) -> Option<f64>;
    #[wasm_bindgen(method)]
    fn read(this: &Saves, world: &str, name: &str) -> Option<Vec<u8>>;
    #[wasm_bindgen(method)]
    fn failure(this: &Saves, world: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = setClaimed)]
    fn set_claimed(this: &Saves, world: &str, is_claimed: bool) -> bool;
    #[wasm_bindgen(method)]
    fn write(this: &Saves, world: &str, name: &str, offset: f64, bytes: &[u8]);
    #[wasm_bindgen(method)]
    fn rename(this: &Saves, world: &str, from: &str, to: &str) -> bool;
    #[wasm_bindgen(method)]
    fn remove(this: &Saves, world: &str, name: &str);
    #[wasm_bindgen(method, catch)]
    async fn stored(this: &Saves) -> Result<(), JsValue>;
    #[wasm_bindgen(method)]
    fn close(this: &Saves);
}

/// A game's worlds in the browser's IndexedDB, for [`Builder::saves_storage`](rekindle::Builder::saves_storage).
///
/// A page cannot wait for its storage, so a save reaches that just after the kernel's call has returned, in one
/// transaction. If the browser refuses it, the next save is an error, and both are tried again until there is room.
/// No other tab can open these saves until every clone is dropped.
#[derive(Clone)]
pub struct BrowserSaves(Arc<Connection>);

struct Connection(Saves);

struct World {
    saves: BrowserSaves,
    name: String,
    has_claim: Cell<bool>,
}

struct File<'a> {
    world: &'a World,
    name: String,
    length: u64,
}

impl BrowserSaves {
    /// Reads all worlds that this site has kept under the name `game`.
    ///
    /// # Errors
    /// [`Error::OtherTab`]; or the page is neither from https nor from localhost, or the browser has no storage for it.
    pub async fn open(game: &str) -> Result<Self, Error> {
        let saves = open_saves(game).await?;
        if saves.is_undefined() { Err(Error::OtherTab) } else { Ok(Self(Arc::new(Connection(saves.unchecked_into())))) }
    }

    /// Waits until the browser has taken all that the kernel has written so far.
    ///
    /// # Errors
    /// It has refused, as when its storage is full.
    pub async fn stored(&self) -> Result<(), Error> {
        Ok(self.script().stored().await?)
    }

    fn script(&self) -> &Saves {
        &self.0.0
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl std::fmt::Debug for BrowserSaves {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BrowserSaves").finish_non_exhaustive()
    }
}

impl SavesStorage for BrowserSaves {
    fn worlds(&self) -> Vec<String> {
        self.script().worlds()
    }

    fn world(&self, name: &str) -> Box<dyn Storage> {
        Box::new(World { saves: self.clone(), name: name.to_owned(), has_claim: false.into() })
    }

    fn last_change(&self, name: &str, file: &str) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.script().changed(name, file)? as u64))
    }

    fn add(&self, name: &str, files: &[(String, &str)]) -> io::Result<()> {
        if !self.script().names(name).is_empty() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        files.iter().for_each(|(file, text)| self.script().write(name, file, 0.0, text.as_bytes()));
        Ok(())
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        if self.script().set_claimed(name, true) {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.script().names(name).iter().for_each(|file| self.script().remove(name, file));
        self.script().set_claimed(name, false);
        Ok(())
    }
}

impl Storage for World {
    /// Each commit starts with this, so it is where the kernel hears that the one before was refused.
    fn claim(&self) -> io::Result<()> {
        if !self.has_claim.get() && self.saves.script().set_claimed(&self.name, true) {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.has_claim.set(true);
        self.saves.script().failure(&self.name).map_or(Ok(()), |why| Err(io::Error::other(why)))
    }

    fn release(&self) {
        if self.has_claim.take() {
            self.saves.script().set_claimed(&self.name, false);
        }
    }

    fn names(&self) -> Vec<String> {
        self.saves.script().names(&self.name)
    }

    fn length(&self, name: &str) -> io::Result<Option<u64>> {
        Ok(self.saves.script().length(&self.name, name).map(|length| length as u64))
    }

    fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.saves.script().read(&self.name, name))
    }

    fn open(&self, name: &str, keep: u64) -> io::Result<Box<dyn OpenFile + '_>> {
        let mut file = File { world: self, name: name.to_owned(), length: keep };
        file.append(&[])?;
        Ok(Box::new(file))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.saves.script().rename(&self.name, from, to).then_some(()).ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.saves.script().remove(&self.name, name);
        Ok(())
    }

    /// There is no order to keep, since all that one call writes is one transaction.
    fn sync_names(&self) -> io::Result<()> {
        Ok(())
    }
}

impl OpenFile for File<'_> {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.world.saves.script().write(&self.world.name, &self.name, self.length as f64, bytes);
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}
