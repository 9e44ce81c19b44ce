// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Where games come from: the module, or the same referee in this process.

mod args;
mod kernel;
mod local;

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Instant;

use kxo_core::engine::{Player, Side};
use kxo_core::uapi::{
    Event, Game, LearnerState, MoveTime, Pipeline, PlayerStats, Settings, Stats, TableState,
    HISTORY_GAMES,
};
use kxo_rl::Learner;

pub use args::SourceArgs;
pub use local::Local;

/// A seat whose owner has owed a move for over a second.
pub struct LateSeat {
    pub side: Side,
    /// Such as `xo-user (pid 812, stopped)`.
    pub owner: String,
}

/// The interface of `/dev/kxo`, as `Documentation/abi.md` describes it. Nothing here blocks.
pub trait Source {
    /// Whether this is the module, which has players of its own for the free seats.
    fn is_module(&self) -> bool;

    /// The file that is readable when there are events, if there is one.
    fn file(&self) -> Option<BorrowedFd<'_>>;

    /// When there will be events that no file announces.
    fn due(&self) -> Option<Instant>;

    /// The events since the last call.
    fn events(&mut self) -> io::Result<Vec<Event>>;

    /// A table's game so far.
    fn table(&self, table: u8) -> io::Result<TableState>;

    /// The seat of another program, if the table stands still for one.
    fn late_seat(&self, _table: u8) -> Option<LateSeat> {
        None
    }

    /// The counters, the loads and the flags.
    fn stats(&self) -> io::Result<Stats>;

    /// One player's figures; `InvalidInput` if there is no such player.
    fn player_stats(&self, player: u8) -> io::Result<PlayerStats>;

    /// The CPU time of one player's moves; `InvalidInput` if there is no such player.
    fn move_time(&self, player: u8) -> io::Result<MoveTime>;

    /// The figures of each stage that a move passes through.
    fn pipeline(&self) -> io::Result<Pipeline>;

    /// The settings that the next games get.
    fn settings(&self) -> io::Result<Settings>;

    /// Up to `count` finished games with an id greater than `after`, oldest first.
    fn history(&self, after: u64, count: usize) -> io::Result<Vec<Game>>;

    /// How far `rl` has got.
    fn learner_state(&self) -> io::Result<LearnerState>;

    /// A copy of the weights of `rl`.
    fn learner(&self) -> io::Result<Learner>;

    /// Chooses the built-in player opposite our seat, from the table's next game until we leave.
    fn choose_opponent(&mut self, table: u8, side: Side, opponent: Player) -> io::Result<()>;

    /// Sets and clears flags in one step.
    fn change_flags(&mut self, set: u32, clear: u32) -> io::Result<()>;

    /// Changes the settings that `change.which` names.
    fn change_settings(&mut self, change: Settings) -> io::Result<()>;

    /// Lets each table make one move; `ResourceBusy` unless the games are frozen.
    fn step(&mut self) -> io::Result<()>;

    /// Takes a seat for `player`; `ResourceBusy` if another file has it.
    fn sit(&mut self, table: u8, side: Side, player: u8) -> io::Result<()>;

    /// Hands a seat back.
    fn leave(&mut self, table: u8, side: Side) -> io::Result<()>;

    /// Answers a TURN; `StaleNetworkFileHandle` (`ESTALE`) if it has been withdrawn.
    fn play(&mut self, answer: Event) -> io::Result<()>;

    /// The newest `count` games that are still kept, oldest first.
    fn last_games(&self, count: u64) -> io::Result<Vec<Game>> {
        let count = count.min(HISTORY_GAMES as u64);
        self.history(self.stats()?.games.saturating_sub(count), count as usize)
    }
}

/// Whether the call succeeded. Failing with `refusal` is no error: other programs use the module
/// too, so a seat may be gone or a TURN withdrawn at any moment.
pub fn accepted(result: io::Result<()>, refusal: io::ErrorKind) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == refusal => Ok(false),
        result => result.map(|()| true),
    }
}
