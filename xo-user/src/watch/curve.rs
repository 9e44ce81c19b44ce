// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The learning curve of `rl`: the share of results that it throws away, by games learnt from.

use std::mem;
use std::time::{Duration, Instant};

use anyhow::Result;
use kxo_core::engine::{Player, Rules};
use kxo_core::uapi::{Event, LearnerState};
use kxo_rl::{Learner, TestSet};
use kxo_terminal::theme::MUTED;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Sparkline, Widget};

use crate::session::Session;
use crate::widgets::panel;

/// How many positions the solver judges it on.
const POSITIONS: usize = 1000;

/// How long one update may spend on solving them.
const TIME_BUDGET: Duration = Duration::from_millis(2);

/// The marks of the axis, which is logarithmic.
const DECADES: [&str; 8] = ["1", "10", "100", "1k", "10k", "100k", "1M", "10M"];

/// The curve for one goal.
pub struct Curve {
    rules: Rules,
    test_set: TestSet,
    /// Games, and the error rate after them. The first is for an untrained learner.
    points: Vec<(u64, f64)>,
    /// The [`Session::learner_version`] of the last point.
    version: Option<LearnerState>,
    /// How many games have ended since that was checked.
    games_since: u64,
}

impl Curve {
    /// Keeps `curve` up to date. There is one only while `rl` is chosen for a side.
    pub fn update(
        curve: &mut Option<Self>,
        session: &Session,
        events: &[Event],
        new_second: bool,
    ) -> Result<()> {
        let rules = Rules::new(4, session.settings.goal as u8)?;
        let in_use = session.settings.player.contains(&(Player::Rl as u32));
        curve.take_if(|curve| !in_use || curve.rules != rules);
        if in_use {
            let curve = curve.get_or_insert_with(|| Self::new(rules));
            curve.follow(session, events, new_second)?;
        }
        Ok(())
    }

    /// When to update again, whatever else happens.
    pub fn due(&self) -> Option<Instant> {
        self.points.is_empty().then(Instant::now)
    }

    fn new(rules: Rules) -> Self {
        Self {
            rules,
            test_set: TestSet::new(rules),
            points: Vec::new(),
            version: None,
            games_since: 0,
        }
    }

    fn follow(&mut self, session: &Session, events: &[Event], new_second: bool) -> Result<()> {
        let Some(&(games, _)) = self.points.last() else {
            if self.solve_some() {
                self.add(&Learner::default());
                self.add(&session.learner()?);
            }
            return Ok(());
        };
        let ends = |event: &&Event| matches!(event.kind, Event::WIN | Event::DRAW);
        self.games_since += events.iter().filter(ends).count() as u64;
        // Flat out, most of the learning is over within a second, so the clock alone would miss it.
        if new_second || self.games_since > games / 4 {
            self.games_since = 0;
            let version = Some(session.learner_version()?);
            if mem::replace(&mut self.version, version) != version {
                self.add(&session.learner()?);
            }
        }
        Ok(())
    }

    /// Works on the test set for a moment, and says whether it is complete.
    fn solve_some(&mut self) -> bool {
        let started = Instant::now();
        while self.test_set.positions().len() < POSITIONS && started.elapsed() < TIME_BUDGET {
            self.test_set.grow_to(self.test_set.positions().len() + 1);
        }
        self.test_set.positions().len() == POSITIONS
    }

    fn add(&mut self, learner: &Learner) {
        let games = learner.games(self.rules);
        // After a reset or a load, the later points are another learner's.
        self.points.retain(|&(earlier, _)| earlier < games);
        // Points closer than a column apart would only use up memory.
        if let [.., (second_last, _), (last, _)] = self.points[..] {
            if last - second_last < last / 32 {
                self.points.pop();
            }
        }
        self.points.push((games, self.test_set.error_rate(learner)));
    }

    /// Draws the box.
    pub fn render(&self, style: Style, area: Rect, buffer: &mut Buffer) {
        use Constraint::{Fill, Length};
        let title = format!("rl: results thrown away · goal {}", self.rules.goal());
        let block = panel(&title).padding(Padding::horizontal(1));
        let axis_height = u16::from(block.inner(area).height > 2);
        let rows = Layout::vertical([Length(1), Fill(1), Length(axis_height)]);
        let [label, bars, axis] = rows.areas(block.inner(area));
        block.render(area, buffer);
        let [(_, untrained), ..] = self.points[..] else {
            return Line::styled("solving the positions", MUTED).render(label, buffer);
        };

        let (games, rate) = self.points[self.points.len() - 1];
        Line::from(vec![
            format!("{:.1}% after {games} games", 100.0 * rate).into(),
            Span::styled(format!(", from {:.0}%", 100.0 * untrained), MUTED),
        ])
        .render(label, buffer);

        let decades = (games.max(1).ilog10() as usize + 1).max(6);
        let columns_a_decade = f64::from(bars.width) / decades as f64;
        let column_of = |games: f64| (games.max(1.0).log10() * columns_a_decade) as u16;
        // Even no error at all gets the lowest bar, so that it differs from no measurement.
        let full = 8 * u64::from(bars.height);
        let height = |rate: f64| ((rate / untrained * full as f64).round() as u64).max(1);
        let heights = (0..=column_of(games as f64)).map(|column| {
            let mut points = self
                .points
                .iter()
                .map(|&(games, rate)| (games as f64, rate));
            let point = points.rfind(|&(games, _)| column_of(games) <= column);
            // A point stands for the columns after it until the games have doubled.
            let point = point.filter(|&(games, _)| column <= column_of(2.0 * games + 1.0));
            point.map_or(0, |(_, rate)| height(rate))
        });
        let chart = Sparkline::default().data(heights).max(full).style(style);
        chart.render(bars, buffer);

        let mut marks = String::new();
        for (decade, mark) in (0..decades).zip(DECADES) {
            let column = (decade as f64 * columns_a_decade) as usize;
            if column > marks.len() || marks.is_empty() {
                marks = format!("{marks:column$}{mark}");
            }
        }
        Line::styled(marks, MUTED).render(axis, buffer);
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::widgets::snapshot::every_size;

    fn curve(points: &[(u64, f64)]) -> Curve {
        Curve {
            points: points.to_vec(),
            ..Curve::new(Rules::FOUR_BY_FOUR)
        }
    }

    #[test]
    fn bars_stand_where_there_are_points_and_nowhere_else() {
        let curve = curve(&[(0, 0.4), (1000, 0.1), (2000, 0.05), (100_000, 0.0)]);
        let mut buffer = Buffer::empty(Rect::new(0, 0, 39, 6));
        curve.render(Style::new(), buffer.area, &mut buffer);
        let rows = buffer.content.chunks(39);
        let rows = rows.map(|row| String::from_iter(row.iter().map(|cell| cell.symbol())) + "\n");
        expect![[r#"
            ╭ rl: results thrown away · goal 4 ───╮
            │ 0.0% after 100000 games, from 40%   │
            │ █                                   │
            │ █                ▄▄▂▂▂       ▁      │
            │ 1    10    100   1k    10k   100k   │
            ╰─────────────────────────────────────╯
        "#]]
        .assert_eq(&String::from_iter(rows));
    }

    #[test]
    fn any_count_can_be_drawn_at_any_size() {
        for points in [&[][..], &[(0, 0.4)], &[(0, 0.4), (u64::MAX, 1.0)]] {
            for area in every_size() {
                curve(points).render(Style::new(), area, &mut Buffer::empty(area));
            }
        }
    }

    #[test]
    fn the_points_stay_few_and_a_reset_drops_them() {
        let (mut curve, mut learner) = (curve(&[]), Learner::default());
        for _ in 0..3000 {
            curve.add(&learner);
            learner.train(curve.rules, 1);
        }
        assert!((100..250).contains(&curve.points.len()));
        curve.add(&Learner::default());
        assert_eq!(curve.points.len(), 1);
    }
}
