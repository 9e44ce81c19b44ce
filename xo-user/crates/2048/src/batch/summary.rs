// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The table that ends a batch.

use std::io::{self, Write};

use super::Record;
use crate::players::Mover;

/// The sums over the games so far.
#[derive(Default)]
pub struct Summary {
    pub games: u32,
    moves: f64,
    score: f64,
    best_score: u32,
    think_ms: f64,
    /// How many games reached the tile 2^i.
    reached: [u32; 16],
}

impl Summary {
    pub fn add(&mut self, game: &Record) {
        self.games += 1;
        self.moves += f64::from(game.moves);
        self.score += f64::from(game.score);
        self.best_score = self.best_score.max(game.score);
        self.think_ms += game.think_ms;
        for count in &mut self.reached[..=game.max_tile.ilog2() as usize] {
            *count += 1;
        }
    }

    /// Prints the means, and how often each tile was reached. There must be a game.
    pub fn write(&self, out: &mut impl Write, mover: Mover, first_seed: u64) -> io::Result<()> {
        let games = f64::from(self.games);
        let last_seed = first_seed.wrapping_add(u64::from(self.games) - 1);
        writeln!(out, "player  {mover}")?;
        match self.games {
            1 => writeln!(out, "games   1, seed {first_seed}")?,
            _ => writeln!(out, "games   {games}, seeds {first_seed} to {last_seed}")?,
        }
        let (score, best) = (self.score / games, self.best_score);
        writeln!(out, "score   mean {score:.0}, best {best}")?;
        let (moves, think_ms) = (self.moves / games, self.think_ms / self.moves);
        writeln!(out, "moves   mean {moves:.0}, {think_ms:.3} ms each")?;

        writeln!(out, "\n tile    games  reached")?;
        // The table starts at the largest tile that every game reached.
        let first = self.reached.partition_point(|&count| count == self.games) - 1;
        for (power, &count) in self.reached.iter().enumerate().skip(first) {
            if count > 0 {
                let percent = 100.0 * f64::from(count) / games;
                writeln!(out, "{:>5}  {count:>7}  {percent:>6.1}%", 1 << power)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::players::{Budget, Strategy};

    #[test]
    fn a_game_counts_for_its_largest_tile_and_all_below() {
        let games = [(5, 1000, 512), (6, 9000, 2048), (7, 2000, 512)];
        let records = games.map(|(seed, score, max_tile)| Record {
            seed,
            moves: 400,
            score,
            max_tile,
            think_ms: 100.0,
        });
        let mover = Mover {
            strategy: Strategy::Flat,
            budget: Budget::Iterations(50),
        };
        let mut text = Vec::new();
        let mut summary = Summary::default();
        records.iter().for_each(|record| summary.add(record));
        summary.write(&mut text, mover, 5).unwrap();
        let expected = "\
player  flat, 50 iterations a move
games   3, seeds 5 to 7
score   mean 4000, best 9000
moves   mean 400, 0.250 ms each

 tile    games  reached
  512        3   100.0%
 1024        1    33.3%
 2048        1    33.3%
";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
