// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A whole GTP engine. It plays 3x3 tic-tac-toe by taking the free point nearest the centre.

use kxo_gtp::{Board, Color, Engine, Move, Score, Vertex};

/// The eight lines, with bit `3 * row + column` for each point.
const LINES: [u16; 8] = [0o7, 0o70, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124];

/// The moves so far; `None` is a pass.
pub(crate) struct Centrist(pub(crate) Vec<(Color, Option<Vertex>)>);

impl Engine for Centrist {
    const GAME: &'static str = "TicTacToe";

    fn name(&self) -> String {
        "Centrist".into()
    }
    fn reset(&mut self, size: u8) -> bool {
        (size == 3).then(|| self.0.clear()).is_some()
    }
    fn generate(&mut self, color: Color) -> Move {
        let free = Vertex::all(3).filter(|&at| self.legal(color, at));
        let best = free.min_by_key(|at| at.column.abs_diff(1) + at.row.abs_diff(1));
        best.map_or(Move::Pass, Move::Stone)
    }
    fn play(&mut self, color: Color, vertex: Option<Vertex>) {
        self.0.push((color, vertex));
    }
    fn undo(&mut self) -> bool {
        self.0.pop().is_some()
    }
    fn board(&self) -> Board {
        let stones = self.0.iter().filter_map(|&(color, at)| Some((color, at?)));
        Board {
            size: 3,
            to_move: self.0.last().map_or(Color::Black, |last| last.0.other()),
            stones: stones.collect(),
        }
    }
    fn score(&self) -> Option<Score> {
        let mut owned = [0; 2];
        for (color, at) in self.board().stones {
            let own = &mut owned[color as usize];
            *own |= 1 << (3 * at.row + at.column);
            if LINES.iter().any(|line| line & !*own == 0) {
                return Some(Score::Win(color, 1.0));
            }
        }
        (owned[0] | owned[1] == 0o777).then_some(Score::Draw)
    }
}

fn main() -> std::io::Result<()> {
    kxo_gtp::serve(Centrist(vec![]), std::io::stdin().lock(), std::io::stdout())
}
