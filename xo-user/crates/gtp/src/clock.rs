// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The players' clocks: main time, then Canadian byo-yomi (so many stones in each period).

use std::time::Duration;

use crate::Color;

/// Kept back from every budget, for pipes, networks and busy machines.
const LAG: Duration = Duration::from_millis(100);

/// GTP's unit of time.
const SECOND: Duration = Duration::from_secs(1);

/// What one player's clock shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLeft {
    /// The rest of the main time or of the period.
    pub time: Duration,
    /// The stones to place in that time; 0 in main time.
    pub stones: u32,
}

impl TimeLeft {
    /// How long to think now, if the game can ask for up to `moves` more, this one included.
    ///
    /// It plans with three quarters of the time, and for two moves more than can come, so that the
    /// end of a game doesn't run the clock down.
    pub fn budget(self, moves: u32) -> Duration {
        let moves = moves.saturating_add(2);
        let moves = match self.stones {
            0 => moves,
            stones => moves.min(stones),
        };
        (self.time / 4 * 3).saturating_sub(LAG) / moves
    }
}

/// Both clocks. They also run here, since a controller need not send `time_left`.
#[derive(Default)]
pub(crate) struct Clocks {
    start: Option<TimeLeft>,
    period: Option<TimeLeft>,
    left: [Option<TimeLeft>; 2],
}

impl Clocks {
    /// The clocks that `time_settings` asks for. A period without stones means no limit.
    pub fn new(main: Duration, period: Duration, stones: u32) -> Self {
        let unlimited = match period.is_zero() {
            true => main.is_zero(),
            false => stones == 0,
        };
        if unlimited {
            return Self::default();
        }
        let start = Some(TimeLeft {
            time: main,
            stones: 0,
        });
        Self {
            start,
            period: (!period.is_zero()).then_some(TimeLeft {
                time: period,
                stones,
            }),
            left: [start; 2],
        }
    }

    pub fn restart(&mut self) {
        self.left = [self.start; 2];
    }

    /// Takes the controller's word, unless that is just our own figure rounded up.
    pub fn set(&mut self, color: Color, told: TimeLeft) {
        let rounds_to_told = |own: &TimeLeft| {
            own.stones == told.stones && (own.time..own.time + SECOND).contains(&told.time)
        };
        let left = &mut self.left[color as usize];
        *left = left.filter(rounds_to_told).or(Some(told));
    }

    pub fn left(&self, color: Color) -> Option<TimeLeft> {
        let left = self.left[color as usize]?;
        let main_time_is_up = left.stones == 0 && left.time.is_zero();
        self.period.filter(|_| main_time_is_up).or(Some(left))
    }

    /// Counts a move that took `spent`.
    pub fn charge(&mut self, color: Color, spent: Duration) {
        let Some(left) = self.left(color) else { return };
        let left = match self.period {
            Some(period) if left.stones == 1 => period,
            _ => TimeLeft {
                time: left.time.saturating_sub(spent),
                stones: left.stones.saturating_sub(1),
            },
        };
        self.left[color as usize] = Some(left);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left(seconds: u32, stones: u32) -> Option<TimeLeft> {
        let time = SECOND * seconds;
        Some(TimeLeft { time, stones })
    }

    #[test]
    fn main_time_runs_into_periods_that_renew() {
        let mut clocks = Clocks::new(SECOND * 2, SECOND * 10, 2);
        for expected in [left(2, 0), left(1, 0), left(10, 2), left(9, 1), left(10, 2)] {
            assert_eq!(clocks.left(Color::Black), expected);
            clocks.charge(Color::Black, SECOND);
        }
        assert_eq!(clocks.left(Color::White), left(2, 0));
        clocks.restart();
        assert_eq!(clocks.left(Color::Black), left(2, 0));
    }

    #[test]
    fn a_controller_that_rounds_up_gains_us_no_time() {
        let mut clocks = Clocks::default();
        clocks.set(Color::Black, left(2, 0).unwrap());
        clocks.charge(Color::Black, SECOND / 2);
        clocks.set(Color::Black, left(2, 0).unwrap());
        assert_eq!(clocks.left(Color::Black).unwrap().time, SECOND * 3 / 2);
        for seconds in [1, 9] {
            clocks.set(Color::Black, left(seconds, 0).unwrap());
            assert_eq!(clocks.left(Color::Black), left(seconds, 0));
        }
    }

    #[test]
    fn a_period_without_stones_is_no_limit() {
        assert_eq!(Clocks::new(SECOND, SECOND, 0).left(Color::Black), None);
    }

    #[test]
    fn a_player_that_overruns_each_budget_a_little_still_has_time_at_the_end() {
        for seconds in [1, 5, 600] {
            let mut clocks = Clocks::new(SECOND * seconds, Duration::ZERO, 0);
            for moves in (1..=32).rev() {
                let budget = clocks.left(Color::Black).unwrap().budget(moves);
                assert!(!budget.is_zero(), "{seconds} s, {moves} moves to go");
                clocks.charge(Color::Black, budget + Duration::from_millis(5));
            }
            assert!(clocks.left(Color::Black).unwrap().time > LAG);
        }
    }
}
