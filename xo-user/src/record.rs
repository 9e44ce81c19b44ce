// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The referee's records as words, and as games that can be replayed.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Result};
use kxo_core::engine::{Cell, MoveList, Player, Position, Rules, Side};
use kxo_core::uapi::{Game, FROM_USER, PLAYER_OTHER};

/// The side with this number; `None` for nobody.
pub fn side(number: u8) -> Option<Side> {
    Side::from_number(number.into())
}

/// The name of a player in a record, wherever it ran.
pub fn player_name(number: u8) -> &'static str {
    Player::from_number((number & !FROM_USER).into()).map_or("other", Player::name)
}

/// The number of every player, a person included, in order.
pub fn player_numbers() -> BTreeSet<u8> {
    let built_in = Player::ALL.iter().map(|&player| player as u8);
    built_in.chain([PLAYER_OTHER]).collect()
}

/// A time with two or three digits and a unit, in at most six characters: `4.2µs`, `310ms`.
pub fn duration(ns: u64) -> String {
    let (size, unit) = match ns {
        0..1000 => return format!("{ns}ns"),
        1000..999_500 => (1e3, "µs"),
        999_500..999_500_000 => (1e6, "ms"),
        _ => (1e9, "s"),
    };
    let value = ns as f64 / size;
    format!("{value:.*}{unit}", usize::from(value < 9.95))
}

/// `O won`, `X won` or `draw`.
pub fn result_name(winner: Option<Side>) -> &'static str {
    winner.map_or("draw", |side| ["O won", "X won"][side.index()])
}

/// The moves, first to last.
pub fn moves(game: &Game) -> impl DoubleEndedIterator<Item = Cell> {
    MoveList::from_bits(game.moves, game.n_moves).iter()
}

/// Writes the two lines that stand for a finished game.
pub fn write_text(out: &mut impl Write, game: &Game) -> io::Result<()> {
    let Game {
        id, table, goal, ..
    } = game;
    let [o, x] = game.player.map(player_name);
    let first = side(game.first).unwrap_or(Side::O);
    let result = result_name(side(game.result));
    writeln!(
        out,
        "Game {id}, table {table}: O {o} vs X {x}, goal {goal}, {first} started, {result}"
    )?;
    let moves: Vec<_> = moves(game).map(|cell| cell.to_string()).collect();
    writeln!(out, "Moves: {}", moves.join(" -> "))
}

/// The game with the position after each move.
pub fn replay(game: &Game) -> Result<kxo_sgf::Game> {
    let first = side(game.first).context("a game has no starting side")?;
    let mut replay = kxo_sgf::Game::new(Position::new(Rules::new(4, game.goal)?, first));
    for cell in moves(game) {
        replay.play(replay.position().to_move(), Some(cell))?;
    }
    replay.info.name = format!("Game {}, table {}", game.id, game.table);
    replay.info.players = game.player.map(|player| player_name(player).to_owned());
    Ok(replay)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_gets_the_unit_that_suits_it() {
        let times = [7, 4_249, 9_950, 999_499, 999_500, 1_500_000_000].map(duration);
        assert_eq!(times, ["7ns", "4.2µs", "10µs", "999µs", "1.0ms", "1.5s"]);
    }

    #[test]
    fn a_game_of_sixteen_moves_keeps_them_all_even_when_the_last_is_a1() {
        let game = Game {
            id: 7,
            moves: 0x0123_4567_89ab_cdef,
            n_moves: 16,
            goal: 4,
            first: 1,
            result: 2,
            player: [FROM_USER, FROM_USER | 3],
            ..Game::default()
        };
        let mut text = Vec::new();
        write_text(&mut text, &game).unwrap();
        assert_eq!(
            String::from_utf8(text).unwrap(),
            "Game 7, table 0: O mcts vs X other, goal 4, X started, draw\n\
             Moves: D4 -> C4 -> B4 -> A4 -> D3 -> C3 -> B3 -> A3 -> \
             D2 -> C2 -> B2 -> A2 -> D1 -> C1 -> B1 -> A1\n"
        );
    }
}
