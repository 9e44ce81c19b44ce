// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The screen of `xo-user play`.

use kxo_core::engine::{Outcome, Side};
use kxo_terminal::theme::{GREEN, MUTED, RED};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Padding, Paragraph, Widget, Wrap};

use super::game::{Score, Standing};
use super::hint::Hint;
use super::{Play, Typed};
use crate::widgets::board::{Board, Geometry};
use crate::widgets::help::KeyHelp;
use crate::widgets::page::Page;
use crate::widgets::{centered, panel, versus};

/// The first is left out where there is no undo.
const KEYS: &[KeyHelp] = &[
    ("u", "undo", "take back your last move"),
    ("t", "hint", "a hint (also Tab)"),
    ("n", "next game", "the next game"),
    ("←↑↓→", "choose", "move the cursor"),
    ("Enter", "play", "play there (also Space)"),
    ("b2", "play B2", "play the cell so named"),
    ("click", "", "play that cell"),
];

impl Play {
    pub(super) fn render(&mut self, clock: &str, buffer: &mut Buffer) {
        use Constraint::{Fill, Length};
        let standing = self.game.standing();
        let rules = standing.position.rules();
        let players = Side::BOTH.map(|side| match side == standing.you {
            true => "you",
            false => &standing.opponent,
        });
        let mut status = versus(players);
        let remark = match &standing.late_opponent {
            Some(opponent) => format!("waits for {opponent}"),
            None => format!("{} in a row", rules.goal()),
        };
        status.extend([Span::styled(" · ", MUTED), remark.into()]);
        let keys = &KEYS[usize::from(!self.game.can_undo())..];
        let page = Page {
            title: &standing.title,
            clock,
            status,
            keys,
            notice: self.notice.text(),
        };
        self.geometry = None;
        let Some(body) = page.render(buffer) else {
            return;
        };

        // The largest board leaves the smallest screen 13 characters for the words beside it.
        let for_words = (body.width - 3 - 3 * u16::from(rules.size())).min(29);
        let [left, right] = Layout::horizontal([Fill(1), Length(for_words)]).areas(body);
        let geometry = Geometry::fit(left, rules.size(), self.theme.unicode);
        let board = Board {
            cursor: standing.is_your_move().then_some(self.cursor),
            hint: self.hint.as_ref().and_then(Hint::cell),
            ..Board::new(standing.position, standing.last)
        };
        board.render(geometry, buffer);
        self.geometry = Some(geometry);

        let block = if body.height >= 14 && body.width >= 60 {
            panel("Play").padding(Padding::horizontal(1))
        } else {
            Block::new()
        };
        let words = Paragraph::new(self.words(&standing)).wrap(Wrap { trim: true });
        words
            .block(block)
            .render(centered(right, u16::MAX, 10), buffer);
        self.help.render(keys, buffer.area, buffer);
    }

    fn words(&self, standing: &Standing) -> Vec<Line<'static>> {
        let (position, you) = (standing.position, standing.you);
        let now = match (standing.outcome, standing.held_up, self.typed) {
            (Some(Outcome::Win(side)), ..) if side == you => Span::styled("You won!", GREEN),
            (Some(Outcome::Win(_)), ..) => Span::styled("You lost.", RED),
            (Some(Outcome::Draw), ..) => "A draw.".into(),
            (None, Some(reason), _) => reason.into(),
            _ if position.to_move() != you => format!("{} to move", you.other()).into(),
            (.., Typed::Letter(letter)) => format!("Your move: {letter}_").into(),
            _ => "Your move".into(),
        };
        let last = standing.last.and_then(|cell| {
            let side = position.stone_at(cell)?;
            Some(format!("{side} played {cell}"))
        });
        let advice = match &self.hint {
            _ if standing.outcome.is_some() => "n: next game".to_owned(),
            None => String::new(),
            Some(hint) => hint.text.clone(),
        };
        let Score { won, drawn, lost } = standing.score;
        vec![
            now.bold().into(),
            last.unwrap_or_default().into(),
            advice.into(),
            Line::default(),
            format!("won   {won}").into(),
            format!("drawn {drawn}").into(),
            format!("lost  {lost}").into(),
        ]
    }
}
