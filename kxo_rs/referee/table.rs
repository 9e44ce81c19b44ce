// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One table: its game, its seats, and what it is waiting for.

use super::{Awaited, FileId, Lesson, Setting, Summary, ValidSettings};
use crate::engine::search::Request;
use crate::engine::{
    Cell, IllegalMove, MoveList, Outcome, PackedBoard, Player, Position, Rng, Rules, Side,
};
use crate::uapi::{self, Event, TableState, NOBODY};

/// Who is choosing a table's next move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nobody: the table is in the schedule, unless it is reserved and its game is over.
    Waiting,
    /// The search with this serial number. Any other search's result comes too late.
    Searching(u64),
    /// The owner of the seat, who has been sent TURN.
    Asked,
}

/// The file that plays a side from user space, and the player that it says it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct SeatOwner {
    pub(super) file: FileId,
    pub(super) player: u8,
    /// The built-in player that it wants on the other side, in place of the one in the settings.
    pub(super) opponent: Option<Player>,
}

/// The memory for one table. Lend a [`Referee`](super::Referee) as many as are to play at once.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) index: u8,
    pub(super) phase: Phase,
    /// When the board last changed; `None` before the first game.
    pub(super) changed_at: Option<u64>,
    /// When the outstanding TURN was sent.
    pub(super) asked_at: u64,
    pub(super) seats: [Option<SeatOwner>; 2],
    /// The file that has the table to itself.
    pub(super) reserved_by: Option<FileId>,
    /// The finished game's id in the history, or 0.
    pub(super) id: u64,
    /// Games started here.
    number: u64,
    settings: ValidSettings,
    position: Position,
    board: PackedBoard,
    moves: MoveList,
    think_ns: [u64; 2],
    players: [u8; 2],
    /// Whether `rl` has chosen a move. The record can't tell, if a seat changed hands in mid-game.
    rl_has_moved: bool,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            index: 0,
            phase: Phase::Waiting,
            changed_at: None,
            asked_at: 0,
            seats: [None; 2],
            reserved_by: None,
            id: 0,
            number: 0,
            settings: ValidSettings::default(),
            position: Position::new(Rules::FOUR_BY_THREE, Side::O),
            board: PackedBoard::EMPTY,
            moves: MoveList::default(),
            think_ns: [0; 2],
            players: [0; 2],
            rl_has_moved: false,
        }
    }
}

impl Table {
    pub(super) fn board(&self) -> PackedBoard {
        self.board
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        self.position.outcome()
    }

    /// The side to move; `None` if no game is in progress.
    pub(super) fn to_move(&self) -> Option<Side> {
        (self.number > 0 && self.outcome().is_none()).then_some(self.position.to_move())
    }

    pub(super) fn in_opening(&self) -> bool {
        u32::from(self.moves.len()) < self.settings.get(Setting::Opening)
    }

    /// The file that plays `side`, unless the kernel does.
    pub(super) fn owner(&self, side: Side) -> Option<FileId> {
        self.seats[side.index()].map(|owner| owner.file)
    }

    /// The player that has `side` now, wherever it runs.
    fn player(&self, side: Side) -> u8 {
        match self.seats[side.index()] {
            Some(owner) => owner.player,
            None => self.settings.player(side) as u8,
        }
    }

    /// Whether one player has both sides, and so may practise. A match is no practice.
    pub(super) fn is_self_play(&self) -> bool {
        self.reserved_by.is_none() && self.player(Side::O) == self.player(Side::X)
    }

    /// The game so far, if `rl` has played in it, in the kernel or from a seat.
    /// A reserved table gives none, so that a match measures one fixed player.
    pub(super) fn lesson(&self) -> Option<Lesson> {
        let is_rl = |player: u8| player & !uapi::FROM_USER == Player::Rl as u8;
        let rl_played = self.rl_has_moved || self.players.into_iter().any(is_rl);
        let learns = rl_played && self.reserved_by.is_none();
        learns.then_some(Lesson {
            rules: self.position.rules(),
            moves: self.moves,
        })
    }

    /// Until its first game, a table shows the settings that the game would get.
    pub(super) fn preview(&mut self, settings: ValidSettings) {
        if self.number == 0 {
            self.apply_settings(settings);
        }
    }

    pub(super) fn start_game(&mut self, settings: ValidSettings) {
        self.number += 1;
        self.id = 0;
        self.apply_settings(settings);
        self.board = PackedBoard::EMPTY;
        self.moves = MoveList::default();
        self.think_ns = [0; 2];
        self.rl_has_moved = false;
    }

    fn apply_settings(&mut self, mut settings: ValidSettings) {
        for side in Side::BOTH {
            if let Some(opponent) = self.seats[side.index()].and_then(|owner| owner.opponent) {
                settings = settings.with_player(side.other(), opponent);
            }
        }
        let rules = match settings.get(Setting::Goal) {
            3 => Rules::FOUR_BY_THREE,
            _ => Rules::FOUR_BY_FOUR,
        };
        self.settings = settings;
        self.position = Position::new(rules, self.first());
        self.players = Side::BOTH.map(|side| settings.player(side) as u8);
    }

    /// Starting is an advantage, so the sides take turns: O starts the odd games.
    fn first(&self) -> Side {
        Side::BOTH[(self.number.saturating_sub(1) % 2) as usize]
    }

    /// Plays `cell` for the side to move.
    pub(super) fn play(&mut self, cell: Cell, think_ns: u64) -> Result<(), IllegalMove> {
        let side = self.position.to_move();
        self.position = self.position.play(cell)?;
        self.rl_has_moved |= !self.in_opening() && self.player(side) == Player::Rl as u8;
        self.board = self.board.with_stone(cell, side);
        self.moves = self.moves.with(cell);
        let total = &mut self.think_ns[side.index()];
        *total = total.saturating_add(think_ns);
        Ok(())
    }

    /// Makes the game's record name the seat's owner as the player of `side`.
    pub(super) fn credit_seat_owner(&mut self, side: Side) {
        if let Some(owner) = self.seats[side.index()] {
            self.players[side.index()] = owner.player | uapi::FROM_USER;
        }
    }

    /// The search that chooses the next move.
    pub(super) fn request(&self, seed: u64) -> Request {
        let origin = [seed, self.index.into(), self.number];
        request(origin, self.position, self.board, self.settings)
    }

    pub(super) fn event(&self, kind: u8, side: Option<Side>, cell: u8) -> Event {
        Event {
            board: self.board.0,
            table: self.index,
            kind,
            side: side_or_nobody(side),
            cell,
        }
    }

    pub(super) fn sync(&self) -> Event {
        self.event(Event::SYNC, self.to_move(), self.position.rules().goal())
    }

    /// The outstanding TURN, and the file that must answer it.
    pub(super) fn turn(&self) -> Option<(FileId, Event)> {
        let side = self.to_move().filter(|_| self.phase == Phase::Asked)?;
        Some((self.owner(side)?, self.event(Event::TURN, Some(side), 0)))
    }

    pub(super) fn record(&self) -> uapi::Game {
        uapi::Game {
            id: self.id,
            moves: self.moves.bits(),
            think_us: self
                .think_ns
                .map(|ns| u32::try_from(ns / 1000).unwrap_or(u32::MAX)),
            n_moves: self.moves.len(),
            table: self.index,
            goal: self.position.rules().goal(),
            opening: self.settings.get(Setting::Opening) as u8,
            first: self.first() as u8,
            result: match self.outcome() {
                Some(Outcome::Win(side)) => side as u8,
                Some(Outcome::Draw) => NOBODY,
                None => uapi::Game::UNFINISHED,
            },
            player: self.players,
        }
    }

    pub(super) fn summary(&self, awaits: Awaited) -> Summary {
        let players = Side::BOTH.map(|side| match self.seats[side.index()] {
            _ if self.outcome().is_some() => self.players[side.index()],
            Some(owner) => owner.player | uapi::FROM_USER,
            None => self.settings.player(side) as u8,
        });
        Summary {
            number: self.number,
            position: self.position,
            players,
            awaits,
        }
    }

    /// The table, with each seat marked as free, `file`'s own or taken.
    pub(super) fn state(&self, seed: u64, file: FileId) -> TableState {
        TableState {
            table: self.index.into(),
            board: self.board.0,
            number: self.number,
            seed,
            game: self.record(),
            settings: self.settings.record(),
            to_move: side_or_nobody(self.to_move()),
            seat: Side::BOTH.map(|side| match self.owner(side) {
                None => TableState::SEAT_FREE,
                Some(owner) if owner == file => TableState::SEAT_MINE,
                Some(_) => TableState::SEAT_TAKEN,
            }),
            seat_player: self.seats.map(|seat| seat.map_or(0, |owner| owner.player)),
            reserved: [0; 3],
        }
    }
}

fn side_or_nobody(side: Option<Side>) -> u8 {
    side.map_or(NOBODY, |side| side as u8)
}

/// The search that the module would run for a table's next move, so that a seat's owner can choose
/// the very same move. `None` if no game is in progress.
pub fn next_request(state: &TableState) -> Option<Request> {
    let board = PackedBoard(state.board);
    let position = board.unpack(state.game.goal, Side::from_number(state.to_move.into())?)?;
    let settings = ValidSettings::default().changed(state.settings).ok()?;
    let origin = [state.seed, state.table.into(), state.number];
    Some(request(origin, position, board, settings))
}

/// The seed of a search comes from these arguments alone, so timing never changes a move.
fn request(
    [seed, table, game]: [u64; 3],
    position: Position,
    board: PackedBoard,
    settings: ValidSettings,
) -> Request {
    let stones = 16 - position.empty_cells().len();
    Request {
        position,
        player: match stones < settings.get(Setting::Opening) {
            true => Player::Random,
            false => settings.player(position.to_move()),
        },
        iterations: settings.get(Setting::MctsIterations),
        depth: settings.get(Setting::NegamaxDepth) as u8,
        seed: Rng::mix(&[seed, table, game, board.0.into()]),
    }
}
