//! What a player who joins a deterministic game needs beside its save: what has been cancelled,
//! switched off or left out in it. A world that is opened from the disk starts those afresh, as it
//! does for everyone who opens it.

use rekindle_sorted::{Order, SortedSet};
use rekindle_vm::{Callback, FileSearch};
use serde::{Deserialize, Serialize};

use crate::pack::PackId;
use crate::runtime::Runtime;
use crate::runtime::status::declared_handlers;
use crate::state::{HandlerKey, HealthRecord, Span, Track};
use crate::store::World;

/// Its name in a `SavedWorld`, which no pack can have.
pub(super) const PLAY: &str = "_play";

/// What the packs have declared is known by its position, so this holds only for the same packs.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Play {
    fingerprint: String,
    cancelled: SortedSet<usize>,
    handlers: Vec<(usize, Track)>,
    code: Vec<(Code, Track)>,
    uninitialised: Vec<PackId>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Code {
    pack: PackId,
    file: String,
    function: u32,
    /// If it has failed in the calls from this other pack.
    caller: Option<PackId>,
}

impl Runtime {
    /// `None` if there is nothing to tell.
    pub(super) fn play_for_a_joiner(&self) -> Option<String> {
        let (generation, state, mut play) = (self.generation(), self.state.borrow(), Play::default());
        let records = state.health_records();
        let handles = generation.in_order().flat_map(|pack| pack.registered.handles());
        play.cancelled.extend(handles.enumerate().filter(|(_, it)| it.is_cancelled()).map(|(index, _)| index));
        for (index, (_, handler)) in declared_handlers(&generation).into_iter().enumerate() {
            play.handlers.extend(records.get(&HandlerKey::of(handler, Span::Code)).map(|it| (index, it.track.clone())));
        }
        for (key, record) in records {
            if let (HandlerKey::Code((_, function)) | HandlerKey::Called((_, function), _), Some(file)) =
                (*key, record.callback.file())
            {
                let (pack, caller) = (file.owner.name.clone(), record.caller.as_ref().map(|it| it.name.clone()));
                play.code
                    .push((Code { pack, file: self.saved_name_of(&file), function, caller }, record.track.clone()));
            }
        }
        play.code.order_by(|one, other| one.0.cmp(&other.0));
        let uninitialised = state.sitting_out().iter().filter(|(_, why)| why.is_uninitialised);
        play.uninitialised.extend(uninitialised.map(|(pack, _)| pack.clone()));
        if play == Play::default() {
            return None;
        }
        ron::to_string(&Play { fingerprint: self.fingerprint(), ..play }).ok()
    }

    pub(super) fn join_as_exported(&self, world: &World) {
        let play = world.exported(PLAY).and_then(|text| ron::from_str::<Play>(text).ok());
        let Some(play) = play.filter(|it| self.declared().deterministic && it.fingerprint == self.fingerprint()) else {
            return;
        };
        let (generation, mut state) = (self.generation(), self.state.borrow_mut());
        let handles = generation.in_order().flat_map(|pack| pack.registered.handles());
        for (_, handle) in handles.enumerate().filter(|(index, _)| play.cancelled.contains(index)) {
            state.cancel(handle);
        }
        let handlers = declared_handlers(&generation);
        for (index, track) in play.handlers {
            if let Some((_, handler)) = handlers.get(index) {
                let key = state.key_for(handler, Span::Code);
                state.set_health(key, HealthRecord { callback: handler.callback.clone(), caller: None, track });
            }
        }
        for (Code { pack, file, function, caller }, track) in play.code {
            if let FileSearch::Found(file) = self.find_file(&pack, &file)
                && let Some(callback) = Callback::find(&file, function)
            {
                let (id, caller) = (callback.function_id(), caller.and_then(|pack| self.owner_of(&pack)));
                let key = caller.as_ref().map_or(HandlerKey::Code(id), |caller| HandlerKey::of_calls(id, caller));
                state.set_health(key, HealthRecord { callback, caller, track });
            }
        }
        drop(state);
        for pack in play.uninitialised.iter().filter_map(|id| generation.packs.get(id)) {
            self.keep_out_uninitialised(pack, "has failed in the game that this one joins");
        }
    }
}
