// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The results of a match, for people and for programs.

use std::path::Path;

use kxo_core::engine::Side;
use kxo_sgf::Ending;
use kxo_terminal::printable;
use serde::Serialize;

use super::elo::{Elo, Tally};
use super::referee::Played;
use super::Terms;
use crate::archive::Archive;

/// The fields are those of `--json`. Wins, losses and ratings are A's.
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
    games: Vec<Line>,
    #[serde(skip)]
    folder: Option<String>,
}

#[derive(Serialize)]
struct Line {
    number: u32,
    black: &'static str,
    winner: Option<&'static str>,
    result: String,
    forfeit: Option<String>,
    moves: Vec<String>,
    sgf: Option<String>,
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
            games: Vec::new(),
            folder: archive.map(|archive| archive.folder().display().to_string()),
        }
    }

    /// Counts a game, and returns a line of progress about it.
    pub fn add(&mut self, played: &Played, file: Option<&Path>) -> String {
        let (game, info) = (&played.game, &played.game.info);
        let ending = info.ending.expect("the game is finished");
        let letter = |side| ["a", "b"][played.entrant(side)];
        let line = Line {
            number: played.number,
            black: letter(Side::O),
            winner: ending.winner().map(letter),
            result: ending.to_string(),
            forfeit: matches!(ending, Ending::Forfeit(_)).then(|| info.comment.clone()),
            moves: game
                .moves()
                .iter()
                .filter_map(|m| Some(m.cell?.to_string()))
                .collect(),
            sgf: file.map(|file| file.display().to_string()),
        };
        match line.winner {
            Some("a") => self.tally.wins += 1,
            Some(_) => self.tally.losses += 1,
            None => self.tally.draws += 1,
        }
        self.elo = self.tally.elo();
        let place = self
            .games
            .partition_point(|other| other.number < line.number);
        self.games.insert(place, line);

        let Tally {
            wins,
            draws,
            losses,
        } = self.tally;
        let (done, planned) = (self.tally.games(), self.planned);
        let story = story(played, ending);
        format!(
            "[{done}/{planned}] +{wins} ={draws} -{losses}  game {}: {story}",
            played.number
        )
    }

    pub fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    pub fn text(&self) -> String {
        let Self {
            size, goal, seed, ..
        } = self;
        let Tally {
            wins,
            draws,
            losses,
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
        let [by_a, by_b] = ["b", "a"].map(|winner| {
            let forfeits = self.games.iter().filter(|line| line.forfeit.is_some());
            forfeits.filter(|line| line.winner == Some(winner)).count()
        });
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
