// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The totals of a match.

use kxo_common::Archive;
use kxo_sgf::Ending;
use kxo_terminal::printable;
use serde::Serialize;

use super::elo::{Elo, Points, Tally};
use super::referee::Played;
use super::Terms;

/// The fields are those of `--json`, but for `games`. Wins, losses and ratings are A's.
#[derive(Serialize)]
pub struct Report {
    a: String,
    b: String,
    size: u8,
    goal: u8,
    seed: u64,
    planned: u32,
    #[serde(flatten)]
    tally: Tally,
    elo: Option<Elo>,
    /// By A and by B.
    #[serde(skip)]
    forfeits: [u32; 2],
    #[serde(skip)]
    folder: Option<String>,
}

impl Report {
    pub fn new(terms: &Terms, [a, b]: [String; 2], archive: Option<&Archive>) -> Self {
        Self {
            a,
            b,
            size: terms.rules.size(),
            goal: terms.rules.goal(),
            seed: terms.seed,
            planned: terms.games,
            tally: Tally::default(),
            elo: None,
            forfeits: [0; 2],
            folder: archive.map(|archive| archive.folder().display().to_string()),
        }
    }

    /// Counts a game, and returns a line of progress about it.
    pub fn add(&mut self, played: &Played) -> String {
        let ending = played.ending();
        let points = match ending.winner().map(|side| played.entrant(side)) {
            Some(0) => Points::Win,
            Some(_) => Points::Loss,
            None => Points::Draw,
        };
        self.tally.add(played.number.div_ceil(2), points);
        if let Ending::Forfeit(winner) = ending {
            self.forfeits[played.entrant(winner.other())] += 1;
        }
        self.elo = self.tally.elo();

        let Tally {
            wins,
            draws,
            losses,
            ..
        } = self.tally;
        let (done, planned) = (self.tally.games(), self.planned);
        let story = story(played, ending);
        format!(
            "[{done}/{planned}] +{wins} ={draws} -{losses}  game {}: {story}",
            played.number
        )
    }

    pub fn text(&self) -> String {
        let Self {
            size, goal, seed, ..
        } = self;
        let Tally {
            wins,
            draws,
            losses,
            ..
        } = self.tally;
        let games = match self.tally.games() {
            all if all == self.planned => all.to_string(),
            some => format!("{some} of {} (stopped early)", self.planned),
        };
        let mut lines = vec![
            format!("A         {}", self.a),
            format!("B         {}", self.b),
            format!("Games     {games} on {size}x{size}, goal {goal}, seed {seed}"),
            format!("For A     wins {wins}, draws {draws}, losses {losses}"),
        ];
        if let Some((score, elo)) = self.tally.score().zip(self.elo) {
            let Elo {
                difference,
                low,
                high,
            } = elo;
            lines.push(format!("Points    {:.1}%", 100.0 * score));
            lines.push(format!(
                "Elo       {difference:+.0} (95% interval {low:+.0} to {high:+.0})"
            ));
        }
        let [by_a, by_b] = self.forfeits;
        if by_a + by_b > 0 {
            lines.push(format!("Forfeits  {by_a} by A, {by_b} by B"));
        }
        lines.extend(
            self.folder
                .iter()
                .map(|folder| format!("Saved in  {folder}")),
        );
        let lines: Vec<String> = lines.iter().map(|line| printable(line)).collect();
        lines.join("\n")
    }
}

fn story(played: &Played, ending: Ending) -> String {
    let moves = played.game.moves().len();
    let Some(side) = ending.winner() else {
        return "a draw".into();
    };
    let winner = ["A", "B"][played.entrant(side)];
    let how = match ending {
        Ending::Resignation(_) => "by resignation".into(),
        Ending::Forfeit(_) => format!("by forfeit: {}", played.game.info.comment),
        _ => format!("in {moves} moves"),
    };
    format!("{winner} wins as {} {how}", crate::convert::color(side))
}
