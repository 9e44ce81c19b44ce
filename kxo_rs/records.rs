// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What crosses to user space: the records that may be copied, and the errno for each refusal.

use kernel::prelude::*;

use crate::referee::Refusal;
use crate::sys::compat;
use crate::sys::plain_bytes::plain_bytes;
use crate::uapi::*;

plain_bytes! {
    Event { board, table, kind, side, cell }
    Game { id, moves, think_us, n_moves, table, goal, opening, first, result, player }
    HistoryRequest { after, games, count, reserved }
    FlagChange { set, clear }
    Seat { table, side, player, reserved }
    Settings { which, tick_ms, goal, opening, player, mcts_iterations, negamax_depth }
    StartRequest { table, reserved, settings }
    TableState { table, board, number, seed, game, settings, to_move, seat, seat_player, reserved }
    Stats {
        seed, games, wins, draws, starter_wins, player_wins, moves, searches, search_ns, load,
        timer_wakeups, flags, tables, workers, open_files
    }
    SearchRequest { seed, nodes, ns, board, iterations, side, goal, player, depth, cell, reserved }
    PlayerStats { player, load, searches, search_ns, games, wins, cpu }
    Delays { count, median_ns, p99_ns, worst_ns }
    Latency { timer, queue }
    Traffic { moves, events, bytes, reads, writes, ioctls, wakeups }
    Waiting { table, side, pid, reserved, waited_ns }
    LearnerState { games, replacements, learning, reserved }
    WeightsRequest { games, weights, count, reserved }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Malformed | Refusal::CellTaken => EINVAL,
            Refusal::OutOfRange => ERANGE,
            Refusal::SeatTaken | Refusal::NotFrozen => EBUSY,
            Refusal::NotYourSeat => EPERM,
            Refusal::Frozen => EAGAIN,
            Refusal::Stale => compat::estale(),
        }
    }
}
