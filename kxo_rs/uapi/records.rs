// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The arguments of the ioctls.

use super::layout::records;

records! {
    /// One game's record.
    pub struct Game as kxo_game {
        /// 1, 2, 3 ... in order of finishing; 0 until then.
        pub id: u64,
        /// Move `i`, the opening included, is the cell in bits `4i` to `4i + 3`.
        pub moves: u64,
        /// Thinking time by side, in microseconds; saturates.
        pub think_us: [u32; 2],
        /// Up to 16.
        pub n_moves: u8,
        /// Where it was played.
        pub table: u8,
        /// 3 or 4.
        pub goal: u8,
        /// How many random moves opened it.
        pub opening: u8,
        /// The side that started.
        pub first: u8,
        /// The side that won, [`NOBODY`](super::NOBODY), or [`Game::UNFINISHED`].
        pub result: u8,
        /// The players by side, plus [`FROM_USER`](super::FROM_USER) if a move came from a seat.
        pub player: [u8; 2],
    }

    /// Asks for finished games, oldest first.
    pub struct HistoryRequest as kxo_history {
        /// In: only games with a greater id.
        pub after: u64,
        /// In: the address of `count` [`Game`]s.
        pub games: u64,
        /// In: the room there is. Out: the games written.
        pub count: u32,
        /// Zero.
        pub reserved: u32,
    }

    /// Flags to change in one step.
    pub struct FlagChange as kxo_flags {
        /// Flags to set.
        pub set: u32,
        /// Flags to clear.
        pub clear: u32,
    }

    /// One side of one table.
    pub struct Seat as kxo_seat {
        /// The table, from 0.
        pub table: u32,
        /// 0 for O, 1 for X.
        pub side: u32,
        /// A player's number: what the history is to call the owner, or for `OPPONENT`, whom it plays.
        pub player: u32,
        /// Zero.
        pub reserved: u32,
    }

    /// The values of the sysfs files of the same names.
    pub struct Settings as kxo_settings {
        /// The fields that count: bit 0 for `tick_ms` up to bit 6 for `negamax_depth`.
        pub which: u32,
        /// The time between a table's moves.
        pub tick_ms: u32,
        /// Stones in a row that win.
        pub goal: u32,
        /// Random moves that open a game.
        pub opening: u32,
        /// The players, by side.
        pub player: [u32; 2],
        /// The most iterations of one MCTS search.
        pub mcts_iterations: u32,
        /// The most moves that negamax looks ahead.
        pub negamax_depth: u32,
    }

    /// A game that is to start on a reserved table.
    pub struct StartRequest as kxo_start {
        /// The table, from 0.
        pub table: u32,
        /// Zero.
        pub reserved: u32,
        /// Where the game's settings differ from the module's.
        pub settings: Settings,
    }

    /// A table's game so far, or its last one.
    pub struct TableState as kxo_table {
        /// In: the table, from 0.
        pub table: u32,
        /// The packed board.
        pub board: u32,
        /// How many games this table has started.
        pub number: u64,
        /// The module's seed.
        pub seed: u64,
        /// The record so far.
        pub game: Game,
        /// The settings that the game started with.
        pub settings: Settings,
        /// The side to move, or [`NOBODY`](super::NOBODY) if no game is in progress.
        pub to_move: u8,
        /// Who has each side's seat: one of the constants below.
        pub seat: [u8; 2],
        /// The player that each taken seat was given.
        pub seat_player: [u8; 2],
        /// Zero, in and out.
        pub reserved: [u8; 3],
    }

    /// Counters since `insmod`, all from one instant.
    pub struct Stats as kxo_stats {
        /// The seed in use.
        pub seed: u64,
        /// Finished games, which is also the id of the newest.
        pub games: u64,
        /// Games won, by side.
        pub wins: [u64; 2],
        /// Games drawn.
        pub draws: u64,
        /// Games won by the side that started.
        pub starter_wins: u64,
        /// Games won, by player, wherever it ran.
        pub player_wins: [u64; 4],
        /// Moves played, openings included.
        pub moves: u64,
        /// Moves that the kernel's MCTS and negamax chose.
        pub searches: [u64; 2],
        /// The time that they searched, discarded searches included.
        pub search_ns: [u64; 2],
        /// Their load averages over 1, 5 and 15 minutes, in millionths of a CPU.
        pub load: [[u32; 3]; 2],
        /// How often the timer has fired.
        pub timer_wakeups: u64,
        /// The flags.
        pub flags: u32,
        /// Games played at once.
        pub tables: u32,
        /// Searches that can run at once.
        pub workers: u32,
        /// Files open on the device.
        pub open_files: u32,
    }

    /// One search inside the kernel, apart from any table.
    pub struct SearchRequest as kxo_search {
        /// In: the seed of the search.
        pub seed: u64,
        /// Out: the iterations or nodes searched.
        pub nodes: u64,
        /// Out: the CPU time taken.
        pub ns: u64,
        /// In: the packed board of an unfinished game.
        pub board: u32,
        /// In: as `mcts_iterations`.
        pub iterations: u32,
        /// In: the side to move.
        pub side: u8,
        /// In: 3 or 4.
        pub goal: u8,
        /// In: the player.
        pub player: u8,
        /// In: as `negamax_depth`.
        pub depth: u8,
        /// Out: the move chosen.
        pub cell: u8,
        /// Zero.
        pub reserved: [u8; 3],
    }

    /// The seat, if any, for whose move a table stands still.
    pub struct Waiting as kxo_waiting {
        /// In: the table, from 0.
        pub table: u32,
        /// The side that has yet to answer its TURN, or [`NOBODY`](super::NOBODY).
        pub side: u32,
        /// The process that took the seat. 0 if it is gone, or outside the caller's pid namespace.
        pub pid: u32,
        /// Zero, in and out.
        pub reserved: u32,
        /// How long ago the TURN was sent.
        pub waited_ns: u64,
    }
}

impl Game {
    /// The result of a game that has none yet. The history never holds it.
    pub const UNFINISHED: u8 = 3;
}

impl TableState {
    /// The kernel plays this side.
    pub const SEAT_FREE: u8 = 0;
    /// The file that asks has the seat.
    pub const SEAT_MINE: u8 = 1;
    /// Another file has the seat.
    pub const SEAT_TAKEN: u8 = 2;
}
