// SPDX-License-Identifier: GPL-2.0 OR MIT

//! From wins, draws and losses to a difference in Elo rating.

use std::collections::BTreeMap;

use serde::Serialize;

/// 95% of a normal distribution lies within this many standard deviations.
const Z: f64 = 1.959_964;

/// A game's result for one player, as a number of half points.
#[derive(Clone, Copy, Debug)]
pub enum Points {
    Loss = 0,
    Draw = 1,
    Win = 2,
}

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
    /// How many openings brought 0, 1 ... 4 half points in their two games.
    #[serde(skip)]
    pairs: [u32; 5],
    /// The openings that have been played only once so far.
    #[serde(skip)]
    singles: BTreeMap<u32, Points>,
}

/// A rating difference with its 95% interval. Each may be infinite, which JSON writes as `null`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Elo {
    pub difference: f64,
    pub low: f64,
    pub high: f64,
}

impl Tally {
    /// Counts one of the two games that start with the opening of this number.
    pub fn add(&mut self, opening: u32, points: Points) {
        match points {
            Points::Win => self.wins += 1,
            Points::Draw => self.draws += 1,
            Points::Loss => self.losses += 1,
        }
        match self.singles.remove(&opening) {
            Some(other) => self.pairs[points as usize + other as usize] += 1,
            None => drop(self.singles.insert(opening, points)),
        }
    }

    pub fn games(&self) -> u32 {
        self.wins + self.draws + self.losses
    }

    fn points(&self) -> f64 {
        f64::from(self.wins) + f64::from(self.draws) / 2.0
    }

    /// The share of the points, once there is a game.
    pub fn score(&self) -> Option<f64> {
        (self.games() > 0).then(|| self.points() / f64::from(self.games()))
    }

    /// The interval is the normal one. An opening may decide both of its games, so the variance is
    /// that of the pairs. As Agresti and Coull do, it first adds about two wins and two losses:
    /// without them, a few games that all ended alike would claim certainty.
    pub fn elo(&self) -> Option<Elo> {
        let score = self.score()?;
        let added = Z * Z / 2.0;
        let games = f64::from(self.games()) + 2.0 * added;
        let mean = (self.points() + added) / games;

        let square =
            |half_points: u8, games: f64| (f64::from(half_points) / 2.0 - games * mean).powi(2);
        let single = |points: Points| square(points as u8, 1.0);
        let pairs = (0..)
            .zip(self.pairs)
            .map(|(half_points, count)| f64::from(count) * square(half_points, 2.0));
        let squares = pairs.sum::<f64>()
            + self.singles.values().copied().map(single).sum::<f64>()
            + added * (single(Points::Win) + single(Points::Loss));
        let margin = Z * squares.sqrt() / games;
        Some(Elo {
            difference: rating(score),
            low: rating((mean - margin).min(score)),
            high: rating((mean + margin).max(score)),
        })
    }
}

/// The lead in rating that makes `score` the expected share of the points.
fn rating(score: f64) -> f64 {
    let score = score.clamp(0.0, 1.0);
    400.0 * (score / (1.0 - score)).log10()
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::Rng;

    use super::*;

    /// Each game has an opening of its own.
    fn elo(wins: usize, draws: usize, losses: usize) -> [f64; 3] {
        let results = [
            vec![Points::Win; wins],
            vec![Points::Draw; draws],
            vec![Points::Loss; losses],
        ];
        let mut tally = Tally::default();
        for (opening, points) in (0..).zip(results.concat()) {
            tally.add(opening, points);
        }
        let elo = tally.elo().unwrap();
        [elo.low, elo.difference, elo.high].map(f64::round)
    }

    #[test]
    fn known_scores_give_known_ratings() {
        assert_eq!(elo(75, 0, 25), [112.0, 191.0, 269.0]);
        assert_eq!(elo(25, 0, 75), [-269.0, -191.0, -112.0]);
        assert_eq!(elo(0, 10, 0), [-99.0, 0.0, 99.0]);
        assert_eq!(elo(20, 0, 0), [252.0, f64::INFINITY, f64::INFINITY]);
        assert!(Tally::default().elo().is_none());
    }

    #[test]
    fn the_interval_holds_the_truth_about_95_times_in_100() {
        let mut rng = Rng::new(1);
        // The last figure is how often the opening decides, so that each player wins once.
        for (win, draw, decided) in [
            (50, 0, 0),
            (50, 30, 0),
            (20, 60, 0),
            (85, 10, 0),
            (60, 10, 60),
        ] {
            let open_score = f64::from(2 * win + draw) / 200.0;
            let truth = rating(0.5 + (open_score - 0.5) * f64::from(100 - decided) / 100.0);
            let holds_truth = |_: &u32| {
                let mut tally = Tally::default();
                for opening in 0..100 {
                    let is_decided = rng.below(100) < decided;
                    for if_decided in [Points::Win, Points::Loss] {
                        let points = match rng.below(100) {
                            _ if is_decided => if_decided,
                            roll if roll < win => Points::Win,
                            roll if roll < win + draw => Points::Draw,
                            _ => Points::Loss,
                        };
                        tally.add(opening, points);
                    }
                }
                tally
                    .elo()
                    .is_some_and(|elo| (elo.low..=elo.high).contains(&truth))
            };
            let hits = (0..2000).filter(holds_truth).count();
            assert!(
                (1860..=1960).contains(&hits),
                "{win} {draw} {decided}: {hits}"
            );
        }
    }
}
