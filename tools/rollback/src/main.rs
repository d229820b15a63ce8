//! Two players duel by a pack's rules, with rollback by the `ggrs` crate.
//!
//! ggrs asks a game for three things, and [`Game::serve`] has a line or two for each. The session here is
//! a `SyncTestSession`: in each frame it goes 8 frames back, plays them again, and compares the checksums.
//! A `P2PSession` makes the same requests.

use std::error::Error;
use std::time::Duration;

use ggrs::{GgrsError, GgrsRequest, PredictRepeatLast, SessionBuilder};
use rekindle::{Builder, Kernel, SavedWorld, Snapshot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const FRAME: Duration = Duration::from_millis(16);
const FRAMES: usize = 600;
const ROLLBACK: usize = 8;

/// The host's own state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Arena {
    wounds: [i64; 2],
    /// Each strike tires a player, and one who is too tired cannot strike.
    fatigue: [u32; 2],
}

#[derive(Serialize, JsonSchema)]
struct Strike {
    player: usize,
}

struct Duel;

impl ggrs::Config for Duel {
    /// Whether the player strikes.
    type Input = bool;
    type InputPredictor = PredictRepeatLast;
    type State = Snapshot;
    type Address = ();
}

struct Game {
    kernel: Kernel<Arena>,
    arena: Arena,
}

/// `saved_state` is all that rollback needs of the host: it is copied, put back, and in the checksum.
fn rules() -> Builder<Arena> {
    let files =
        [("pack.ron", include_str!("../packs/duel/pack.ron")), ("main.rhai", include_str!("../packs/duel/main.rhai"))];
    Kernel::in_memory()
        .deterministic()
        .pack("duel", files)
        .event::<Strike>("strike")
        .function("hurt", |arena: &mut Arena, player: i64, amount: i64| {
            arena.wounds[usize::from(player == 1)] += amount
        })
        .saved_state(Arena::clone, |arena, saved| *arena = saved.unwrap_or_default())
}

impl Game {
    fn start(rules: Builder<Arena>) -> Result<Self, rekindle::Error> {
        let (mut kernel, mut arena) = (rules.build()?, Arena::default());
        kernel.restore_world(&mut arena, SavedWorld::default())?;
        Ok(Self { kernel, arena })
    }

    fn serve(&mut self, request: GgrsRequest<Duel>) -> Result<(), Box<dyn Error>> {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                let snapshot = self.kernel.snapshot(&self.arena);
                let checksum = snapshot.checksum();
                cell.save(frame, Some(snapshot), Some(checksum.into()));
            }
            GgrsRequest::LoadGameState { cell, .. } => {
                self.kernel.restore(&mut self.arena, &cell.load().ok_or("this frame was never saved")?)?;
            }
            GgrsRequest::AdvanceFrame { inputs } => self.advance(inputs.into_iter().map(|(strikes, _)| strikes))?,
        }
        Ok(())
    }

    fn advance(&mut self, inputs: impl Iterator<Item = bool>) -> Result<(), rekindle::Error> {
        for (player, strikes) in inputs.enumerate() {
            let fatigue = &mut self.arena.fatigue[player];
            *fatigue = fatigue.saturating_sub(1);
            if strikes && *fatigue < 20 {
                *fatigue += 8;
                self.kernel.emit(&mut self.arena, &Strike { player })?;
            }
        }
        self.kernel.update(&mut self.arena, FRAME);
        Ok(())
    }
}

/// Stands in for the two keyboards.
fn keys(frame: usize) -> [bool; 2] {
    [frame.is_multiple_of(5), frame % 23 < 4]
}

fn play(game: &mut Game) -> Result<(), Box<dyn Error>> {
    let session = SessionBuilder::<Duel>::new().with_num_players(2)?.with_max_prediction_window(ROLLBACK + 1);
    let mut session = session.with_check_distance(ROLLBACK).start_synctest_session()?;
    for frame in 0..FRAMES {
        for (player, strikes) in keys(frame).into_iter().enumerate() {
            session.add_local_input(player, strikes)?;
        }
        for request in session.advance_frame()? {
            game.serve(request)?;
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut game = Game::start(rules())?;
    match play(&mut game) {
        Ok(()) => println!("{FRAMES} frames stayed in step through {ROLLBACK} of rollback: {:?}", game.arena),
        Err(error) if error.is::<GgrsError>() => return Err(format!("the players are out of step: {error}").into()),
        Err(error) => return Err(error),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rollback_stays_in_step_and_ends_as_plain_play_does() {
        let (mut rolled_back, mut plain) = (Game::start(rules()).unwrap(), Game::start(rules()).unwrap());
        play(&mut rolled_back).unwrap();
        (0..FRAMES).for_each(|frame| plain.advance(keys(frame).into_iter()).unwrap());
        assert!(plain.arena.wounds.iter().all(|wounds| *wounds > 100), "{:?}", plain.arena);
        assert_eq!(plain.kernel.status().problems.len(), 0);
        let [one, other] = [rolled_back, plain].map(|mut game| game.kernel.snapshot(&game.arena).checksum());
        assert_eq!(one, other);
    }

    #[test]
    fn a_field_that_the_host_leaves_out_is_a_mismatch() {
        let forgetful = rules().snapshot_state(|arena| arena.wounds, |arena, wounds| arena.wounds = *wounds);
        let error = play(&mut Game::start(forgetful).unwrap()).unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(GgrsError::MismatchedChecksum { .. })), "{error}");
    }
}
