// SPDX-License-Identifier: GPL-2.0 OR MIT

//! From wins, draws and losses to a difference in Elo rating.

use serde::Serialize;

/// 95% of a normal distribution lies within this many standard deviations.
const Z: f64 = 1.959_964;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
}

/// A rating difference with its 95% interval. Each may be infinite, which JSON writes as `null`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Elo {
    pub difference: f64,
    pub low: f64,
    pub high: f64,
}

impl Tally {
    pub fn games(self) -> u32 {
        self.wins + self.draws + self.losses
    }

    /// The share of the points, once there is a game.
    pub fn score(self) -> Option<f64> {
        let points = f64::from(self.wins) + f64::from(self.draws) / 2.0;
        (self.games() > 0).then(|| points / f64::from(self.games()))
    }

    /// The interval is Agresti and Coull's, with draws: the normal one after adding about two wins
    /// and two losses. Without them, a few games that all ended alike would claim certainty.
    pub fn elo(self) -> Option<Elo> {
        let score = self.score()?;
        let [wins, losses] = [self.wins, self.losses].map(|count| f64::from(count) + Z * Z / 2.0);
        let draws = f64::from(self.draws);
        let games = wins + draws + losses;
        let mean = (wins + draws / 2.0) / games;
        let variance = (wins + draws / 4.0) / games - mean * mean;
        let margin = Z * (variance / games).sqrt();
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

    fn elo(wins: u32, draws: u32, losses: u32) -> [f64; 3] {
        let elo = Tally {
            wins,
            draws,
            losses,
        }
        .elo()
        .unwrap();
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
        for (win_percent, draw_percent) in [(50, 0), (50, 30), (20, 60), (85, 10)] {
            let truth = rating(f64::from(2 * win_percent + draw_percent) / 200.0);
            let holds_truth = |_: &u32| {
                let mut tally = Tally::default();
                for _ in 0..100 {
                    match rng.below(100) {
                        roll if roll < win_percent => tally.wins += 1,
                        roll if roll < win_percent + draw_percent => tally.draws += 1,
                        _ => tally.losses += 1,
                    }
                }
                tally
                    .elo()
                    .is_some_and(|elo| (elo.low..=elo.high).contains(&truth))
            };
            let hits = (0..2000).filter(holds_truth).count();
            assert!(
                (1860..=1960).contains(&hits),
                "{win_percent} {draw_percent}: {hits}"
            );
        }
    }
}
