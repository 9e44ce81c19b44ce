// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The table that ends a batch.

use std::io::{self, Write};

use super::Record;
use crate::players::Mover;

/// Prints the means, and how often each tile was reached. There must be a record.
pub fn write(out: &mut impl Write, mover: Mover, records: &[Record]) -> io::Result<()> {
    let games = records.len() as f64;
    let mean = |of: fn(&Record) -> f64| records.iter().map(of).sum::<f64>() / games;
    let moves = mean(|game| game.moves.into());

    writeln!(out, "player  {mover}")?;
    match records {
        [first, .., last] => writeln!(
            out,
            "games   {games}, seeds {} to {}",
            first.seed, last.seed
        )?,
        _ => writeln!(out, "games   1, seed {}", records[0].seed)?,
    }
    let best = records.iter().map(|game| game.score).fold(0, u32::max);
    let score = mean(|game| game.score.into());
    writeln!(out, "score   mean {score:.0}, best {best}")?;
    let think_ms = mean(|game| game.think_ms) / moves;
    writeln!(out, "moves   mean {moves:.0}, {think_ms:.3} ms each")?;

    writeln!(out, "\n tile    games  reached")?;
    // Every smaller tile was reached in all games.
    let mut tile = records
        .iter()
        .map(|game| game.max_tile)
        .fold(u32::MAX, u32::min);
    loop {
        let reached = records.iter().filter(|game| game.max_tile >= tile).count();
        if reached == 0 {
            return Ok(());
        }
        let percent = 100.0 * reached as f64 / games;
        writeln!(out, "{tile:>5}  {reached:>7}  {percent:>6.1}%")?;
        tile *= 2;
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
        write(&mut text, mover, &records).unwrap();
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
