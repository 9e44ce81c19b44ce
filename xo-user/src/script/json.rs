// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Events and games as JSON, one object a line. `Documentation/usage.md` promises these fields.

use std::io::{self, Write};

use kxo_core::engine::Cell;
use kxo_core::uapi::{Event, Game, DISPLAY, END, FROM_USER, RESUME};
use serde::Serialize;

use crate::record::{moves, player_name};

/// `"O"`, `"X"`, or `null` for nobody.
type SideName = Option<char>;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum JsonEvent {
    Sync {
        table: u8,
        board: String,
        to_move: SideName,
        goal: u8,
    },
    Move {
        table: u8,
        board: String,
        side: SideName,
        cell: String,
    },
    Win {
        table: u8,
        board: String,
        side: SideName,
    },
    Draw {
        table: u8,
        board: String,
    },
    Lost {
        missed: u32,
    },
    Config {
        display: bool,
        resume: bool,
        end: bool,
    },
}

#[derive(Serialize)]
struct JsonGame {
    id: u64,
    table: u8,
    goal: u8,
    opening: u8,
    first: SideName,
    winner: SideName,
    moves: Vec<String>,
    o: JsonPlayer,
    x: JsonPlayer,
}

#[derive(Serialize)]
struct JsonPlayer {
    player: &'static str,
    user_space: bool,
    think_us: u32,
}

/// Writes the event, unless it is a seat's TURN or of a kind that a newer module has added.
pub fn write_event(out: &mut impl Write, event: Event) -> io::Result<()> {
    let (table, board, side) = (event.table, board(event.board), side(event.side));
    let event = match event.kind {
        Event::SYNC => JsonEvent::Sync {
            table,
            board,
            to_move: side,
            goal: event.cell,
        },
        Event::MOVE => JsonEvent::Move {
            table,
            board,
            side,
            cell: Cell::from_nibble(event.cell).to_string(),
        },
        Event::WIN => JsonEvent::Win { table, board, side },
        Event::DRAW => JsonEvent::Draw { table, board },
        Event::LOST => JsonEvent::Lost {
            missed: event.board,
        },
        Event::CONFIG => JsonEvent::Config {
            display: event.board & DISPLAY != 0,
            resume: event.board & RESUME != 0,
            end: event.board & END != 0,
        },
        _ => return Ok(()),
    };
    write_line(out, &event)
}

pub fn write_game(out: &mut impl Write, game: &Game) -> io::Result<()> {
    let [o, x] = [0, 1].map(|side| JsonPlayer {
        player: player_name(game.player[side]),
        user_space: game.player[side] & FROM_USER != 0,
        think_us: game.think_us[side],
    });
    let game = JsonGame {
        id: game.id,
        table: game.table,
        goal: game.goal,
        opening: game.opening,
        first: side(game.first),
        winner: side(game.result),
        moves: moves(game).map(|cell| cell.to_string()).collect(),
        o,
        x,
    };
    write_line(out, &game)
}

pub fn write_line(out: &mut impl Write, object: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, object)?;
    writeln!(out)
}

fn side(number: u8) -> SideName {
    ['O', 'X'].get(usize::from(number)).copied()
}

/// One character a cell, from A1 to D4.
fn board(packed: u32) -> String {
    let stone = |cell: u32| side(((packed >> (2 * cell)) & 3) as u8);
    (0..16).map(|cell| stone(cell).unwrap_or('.')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(kind: u8) -> String {
        let event = Event {
            board: 0xaaaa_aaa4,
            kind,
            ..Event::default()
        };
        let mut line = Vec::new();
        write_event(&mut line, event).unwrap();
        String::from_utf8(line).unwrap()
    }

    #[test]
    fn a_move_at_a1_is_a_move() {
        let line =
            r#"{"event":"move","table":0,"board":"OX..............","side":"O","cell":"A1"}"#;
        assert_eq!(json(Event::MOVE).trim_end(), line);
    }

    #[test]
    fn turns_and_unknown_kinds_are_skipped() {
        assert_eq!(json(Event::TURN) + &json(200), "");
    }
}
