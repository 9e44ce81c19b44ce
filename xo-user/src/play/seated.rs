// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A person in a seat at one of the module's tables.
//!
//! The referee waits for nobody between games, and a reader can lose events. So the score does not
//! rely on WIN and DRAW: it follows from what becomes of each move that the person makes.

use std::io::ErrorKind;

use anyhow::{bail, ensure, Result};
use kxo_core::engine::{Cell, Outcome, PackedBoard, Player, Position, Side};
use kxo_core::uapi::{Event, TableState, DISPLAY, END, PLAYER_OTHER, RESUME};
use kxo_terminal::event_loop::Wake;

use super::game::{Game, Score, Standing};
use crate::ai::Ais;
use crate::record::player_name;
use crate::session::Session;
use crate::source::{accepted, Source};

pub struct Seated {
    session: Session,
    table: u8,
    /// The game as it is.
    live: Standing,
    /// The game that has ended, shown until the person has seen it.
    ended: Option<Standing>,
    /// The TURN that we have yet to answer.
    turn: Option<Event>,
    /// A move and the board that it is for. A TURN comes a tick after the other side's move, and a
    /// person may be quicker than that.
    chosen: Option<(PackedBoard, Cell)>,
    /// The board before the person's last move and the game after it, until there is a reply.
    unanswered: Option<(PackedBoard, Standing)>,
    /// `--engine`. The module forgets it when we leave the seat.
    engine: Option<Player>,
}

impl Seated {
    /// Takes `side`, or the first side that is free, and gets the games going.
    pub fn new(
        source: Box<dyn Source>,
        table: u8,
        side: Option<Side>,
        engine: Option<Player>,
    ) -> Result<Self> {
        let mut session = Session::new(source)?;
        let last = session.tables.len() - 1;
        ensure!(
            usize::from(table) <= last,
            "there is no table {table}: the module's last is {last}"
        );
        let you = sit(&mut *session.source, table, side)?;
        if let Some(engine) = engine {
            session.source.choose_opponent(table, you, engine)?;
        }
        let turn = last_turn(&session.update()?, table);
        session.mend(table)?;
        session.source.change_flags(DISPLAY | RESUME, END)?;
        Ok(Self {
            live: standing(&session, table, you, engine, Score::default())?,
            session,
            table,
            ended: None,
            turn,
            chosen: None,
            unanswered: None,
            engine,
        })
    }

    /// Takes in a board that the table has had, and sees whether it answers the person's move.
    fn follow(&mut self, board: PackedBoard) {
        self.chosen.take_if(|(chosen_on, _)| *chosen_on != board);
        let is_news = |(before, game): &mut (PackedBoard, Standing)| {
            board != *before && board != PackedBoard::pack(&game.position)
        };
        if let Some((_, game)) = self.unanswered.take_if(is_news) {
            self.count(after_reply(game, board));
        }
    }

    /// Adds the game to the score and keeps it on the screen, if it has ended.
    fn count(&mut self, game: Standing) {
        if game.outcome.is_some() {
            let score = self.live.score.with(game.outcome, game.you);
            self.live.score = score;
            self.ended = Some(Standing { score, ..game });
        }
    }

    fn send_move(&mut self) -> Result<()> {
        let (Some(turn), Some((board, cell))) = (self.turn, self.chosen) else {
            return Ok(());
        };
        self.turn = None;
        if turn.board != board.0 {
            return Ok(());
        }
        // If a freeze has withdrawn the TURN, the move waits for the next.
        let answer = self.session.source.play(turn.answer(cell.nibble()));
        if accepted(answer, ErrorKind::StaleNetworkFileHandle)? {
            let game = after_move(self.live.clone(), cell);
            self.unanswered = game.outcome.is_none().then(|| (board, game.clone()));
            self.count(game);
        }
        Ok(())
    }
}

impl Game for Seated {
    fn standing(&self) -> Standing {
        match (&self.ended, self.chosen) {
            (Some(ended), _) => ended.clone(),
            (None, Some((_, cell))) => after_move(self.live.clone(), cell),
            (None, None) => self.live.clone(),
        }
    }

    fn ais(&self) -> &Ais {
        &self.session.ais
    }

    fn play(&mut self, cell: Cell) -> Result<()> {
        self.chosen = Some((PackedBoard::pack(&self.live.position), cell));
        self.send_move()
    }

    fn next_game(&mut self) -> Result<()> {
        self.ended = None;
        Ok(self.session.source.change_flags(RESUME, END)?)
    }

    fn update(&mut self) -> Result<bool> {
        let mut events = self.session.update()?;
        let table = usize::from(self.table);
        self.session.refresh(table..table + 1)?;
        // Other tables' events count too, so that the loop reads them only once a frame.
        let changed = !events.is_empty();
        events.retain(|event| event.table == self.table);
        for event in &events {
            if let Event::SYNC | Event::MOVE = event.kind {
                self.follow(PackedBoard(event.board));
            }
        }
        // The copy assumes that a new game has the module's players.
        if self.engine.is_some() && events.iter().any(|event| event.kind == Event::SYNC) {
            self.session.mend(self.table)?;
        }
        let Standing { you, score, .. } = self.live;
        self.live = standing(&self.session, self.table, you, self.engine, score)?;
        self.turn = last_turn(&events, self.table).or(self.turn);
        self.send_move()?;
        Ok(changed)
    }

    fn wake(&self) -> Wake<'_> {
        self.session.wake()
    }

    fn suspend(&mut self, stop: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.session.source.leave(self.table, self.live.you)?;
        stop()?;
        // The games that ended meanwhile were the kernel's, not the person's.
        (self.turn, self.chosen, self.unanswered) = (None, None, None);
        self.session.tables[usize::from(self.table)].confirmed = false;
        let source = &mut *self.session.source;
        let you = sit(source, self.table, Some(self.live.you))?;
        if let Some(engine) = self.engine {
            source.choose_opponent(self.table, you, engine)?;
        }
        Ok(())
    }
}

/// The game at a table, from the session's copy. `wish` is the player that `--engine` names.
fn standing(
    session: &Session,
    index: u8,
    you: Side,
    wish: Option<Player>,
    score: Score,
) -> Result<Standing> {
    let table = &session.tables[usize::from(index)];
    let (state, position, other) = (&table.state, table.position()?, you.other().index());
    let engine = player_name(state.settings.player[other] as u8);
    let next_engine = wish.map_or(
        player_name(session.settings.player[other] as u8),
        Player::name,
    );
    Ok(Standing {
        you,
        title: format!("Table {index} · game {}", state.number),
        opponent: match (state.seat[other], state.seat_player[other]) {
            (TableState::SEAT_TAKEN, PLAYER_OTHER) => "another player".to_owned(),
            (TableState::SEAT_TAKEN, player) => player_name(player).to_owned(),
            _ if engine == next_engine => engine.to_owned(),
            _ => format!("{engine} (next game {next_engine})"),
        },
        position,
        last: table.last_move(),
        outcome: None,
        held_up: match table.to_move() {
            _ if session.flags & RESUME == 0 => Some("Frozen: n resumes"),
            None if session.flags & END != 0 => Some("Ended: n starts a game"),
            None => Some("Waiting for a game"),
            _ if 16 - position.empty_cells().len() < state.settings.opening => {
                Some("Random opening")
            }
            _ => None,
        },
        late_opponent: table.waits_for.as_ref().map(|seat| seat.owner.clone()),
        score,
    })
}

fn after_move(game: Standing, cell: Cell) -> Standing {
    let position = game.position.play(cell).unwrap_or(game.position);
    Standing {
        position,
        last: Some(cell),
        outcome: position.outcome(),
        ..game
    }
}

/// The game after the other side's reply, given the next board that the table was seen to have.
fn after_reply(game: Standing, seen: PackedBoard) -> Standing {
    let leads_to_it = |after: Position| PackedBoard::pack(&after) == seen;
    let mut moves = game.position.legal_moves();
    let only_move = moves.len() == 1;
    match moves.find(|&cell| only_move || game.position.play(cell).is_ok_and(leads_to_it)) {
        Some(cell) => after_move(game, cell),
        // The board is a later game's, so the reply was among the lost events and ended this one.
        None => Standing {
            outcome: Some(Outcome::Win(game.you.other())),
            ..game
        },
    }
}

fn last_turn(events: &[Event], table: u8) -> Option<Event> {
    let is_turn = |event: &Event| (event.kind, event.table) == (Event::TURN, table);
    events.iter().copied().rfind(is_turn)
}

fn sit(source: &mut dyn Source, table: u8, wanted: Option<Side>) -> Result<Side> {
    for side in Side::BOTH {
        if wanted.is_none_or(|wanted| wanted == side)
            && accepted(
                source.sit(table, side, PLAYER_OTHER),
                ErrorKind::ResourceBusy,
            )?
        {
            return Ok(side);
        }
    }
    let taken = wanted.map_or("both sides".to_owned(), |side| side.to_string());
    bail!("another program plays {taken} at table {table}; try another --side or --table")
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::Rules;

    use super::*;

    /// The game of a person who plays the side that made the last of these moves.
    fn game(rules: Rules, moves: &str) -> Standing {
        let cells = moves.split(' ').map(|name| Cell::parse(name).unwrap());
        let position = cells.fold(Position::new(rules, Side::O), |at, cell| {
            at.play(cell).unwrap()
        });
        Standing {
            you: position.to_move().other(),
            title: String::new(),
            opponent: String::new(),
            position,
            last: None,
            outcome: None,
            held_up: None,
            late_opponent: None,
            score: Score::default(),
        }
    }

    #[test]
    fn a_reply_counts_whether_or_not_it_was_seen() {
        let three = |moves: &str| game(Rules::FOUR_BY_THREE, moves);
        let board = |moves| PackedBoard::pack(&three(moves).position);
        let outcome = |seen| after_reply(three("B2 A1 C2 A2"), seen).outcome;
        assert_eq!(outcome(board("B2 A1 C2 A2 D4")), None);
        assert_eq!(
            outcome(board("B2 A1 C2 A2 D2")),
            Some(Outcome::Win(Side::O))
        );
        assert_eq!(outcome(board("D4 D3 A1")), Some(Outcome::Win(Side::O)));

        let one_cell_left = "A1 C1 B1 D1 C2 A2 D2 B2 A3 C3 B3 D3 C4 A4 D4";
        let drawn = after_reply(game(Rules::FOUR_BY_FOUR, one_cell_left), PackedBoard::EMPTY);
        assert_eq!(drawn.outcome, Some(Outcome::Draw));
    }
}
