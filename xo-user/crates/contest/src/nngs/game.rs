// SPDX-License-Identifier: GPL-2.0 OR MIT

//! One game, from the first move to the result.

use std::time::Duration;

use anyhow::{anyhow, bail, ensure, Result};
use kxo_gtp::{ClientError, Color, Move};
use kxo_sgf::Ending;

use super::board::{Board, Variant};
use super::config::Config;
use super::engine_error;
use super::lobby::Start;
use super::message::{End, Header, Message};
use super::server::Server;
use crate::program::Program;
use crate::{convert, note};

/// The stones in each of the server's byo-yomi periods.
const BYO_YOMI_STONES: u32 = 25;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Playing,
    /// The server has yet to repeat this move of ours.
    Sent(Move),
    Scoring,
}

pub struct Game<'g, 'b> {
    config: &'g Config,
    server: &'g mut Server<'b>,
    engine: &'g mut Program,
    /// Ours.
    color: Color,
    /// The latest, for the clocks.
    header: Header,
    byo_yomi_seconds: u64,
    board: Board,
    phase: Phase,
}

impl<'g, 'b> Game<'g, 'b> {
    pub fn new(
        config: &'g Config,
        start: Start,
        server: &'g mut Server<'b>,
        engine: &'g mut Program,
    ) -> Self {
        let players = start
            .header
            .clocks
            .each_ref()
            .map(|clock| clock.player.clone());
        Self {
            config,
            server,
            engine,
            color: start.color,
            header: start.header,
            byo_yomi_seconds: 60 * u64::from(start.byo_yomi_minutes),
            board: Board::new(config.variant, players),
            phase: Phase::Playing,
        }
    }

    pub fn into_board(self) -> Board {
        self.board
    }

    /// A line or a full board is the result, whatever the server makes of the game as Go.
    pub fn play(&mut self) -> Result<Ending> {
        let by_the_server = self.exchange_moves();
        let ending = match (self.board.verdict(), by_the_server) {
            (None, ending) => ending?,
            (Some(verdict), Ok(_)) => verdict,
            (Some(verdict), Err(error)) => {
                note(&format!("The game was decided, but then: {error:#}"));
                verdict
            }
        };
        self.board.info.ending = Some(ending);
        Ok(ending)
    }

    fn exchange_moves(&mut self) -> Result<Ending> {
        self.begin()?;
        let winner = |loser: Color| convert::side(loser.other());
        loop {
            if self.phase == Phase::Playing && self.board.to_move() == self.color {
                self.take_turn()?;
            }
            match self.server.receive()? {
                Message::Header(header) if header.game == self.header.game => self.header = header,
                Message::Move {
                    number,
                    color,
                    played,
                } => self.follow(number, color, played)?,
                Message::Prompt { scoring: true } if self.phase != Phase::Scoring => {
                    self.score()?
                }
                // A removal cancels what `done` has been said.
                Message::Removed if self.phase == Phase::Scoring => self.server.send("done")?,
                Message::Komi(komi) if self.phase != Phase::Scoring => self.set_komi(komi)?,
                Message::Status { player, komi }
                    if self.phase != Phase::Scoring
                        && self.board.info.players.contains(&player) =>
                {
                    self.set_komi(komi)?
                }
                Message::Score(lead) if self.phase == Phase::Scoring => return Ok(by_points(lead)),
                Message::End { game, how } if game == self.header.game => match how {
                    End::Resigned(loser) => return Ok(Ending::Resignation(winner(loser))),
                    End::OutOfTime(loser) => return Ok(Ending::Time(winner(loser))),
                    End::Adjourned => bail!("the game was adjourned: the opponent has left"),
                },
                Message::Undo => {
                    bail!("the opponent took back a move, which the bridge can't follow")
                }
                Message::Error(text) => match self.phase {
                    Phase::Sent(played @ Move::Stone(_)) => {
                        return Err(self.give_up(anyhow!(
                            "the server refused the engine's {played}: {text:?}"
                        )));
                    }
                    _ => note(&format!("The server says {text:?}")),
                },
                _ => {}
            }
        }
    }

    fn begin(&mut self) -> Result<()> {
        let [black, white] = &self.board.info.players;
        note(&format!(
            "Game {}: {black} (black) vs {white} (white).",
            self.header.game
        ));
        let (main, period) = (60 * self.config.minutes, self.byo_yomi_seconds);
        let stones = if period > 0 { BYO_YOMI_STONES } else { 0 };
        self.with_engine(|engine| {
            engine.offer(&format!("time_settings {main} {period} {stones}"))
        })?;
        if let Variant::Go(_) = self.config.variant {
            self.set_komi(self.board.komi)?;
            // The answer has the true komi.
            self.server.send("status")?;
        }
        Ok(())
    }

    fn set_komi(&mut self, komi: f64) -> Result<()> {
        self.board.komi = komi;
        self.with_engine(|engine| engine.offer(&format!("komi {komi}")))
            .map(drop)
    }

    fn take_turn(&mut self) -> Result<()> {
        let played = match self.board.verdict() {
            None => self.think()?,
            Some(Ending::Draw) => Move::Pass,
            // The winner has just moved, so this is the loser's turn.
            Some(_) => Move::Resign,
        };
        self.phase = Phase::Sent(played);
        self.server
            .send(&self.config.variant.encode(played).to_string())
    }

    fn think(&mut self) -> Result<Move> {
        let (color, clock) = (self.color, &self.header.clocks[self.color as usize]);
        let time_left = format!("time_left {color} {} {}", clock.seconds, clock.stones);
        let most = Duration::from_secs(u64::from(clock.seconds) + self.byo_yomi_seconds);
        self.with_engine(|engine| engine.offer(&time_left))?;
        let played = self.with_engine(|engine| engine.genmove(color, most))?;
        match self.board.objection(played) {
            Some(cause) => Err(self.give_up(anyhow!("the engine made an illegal move: {cause}"))),
            None => Ok(played),
        }
    }

    /// Takes in a move that the server reports, ours included.
    fn follow(&mut self, number: usize, color: Color, on_server: Option<Move>) -> Result<()> {
        let Some(on_server) = on_server else {
            bail!("the opponent placed a handicap, which the bridge can't follow");
        };
        let Some(played) = self.config.variant.decode(on_server) else {
            bail!("{color} played {on_server}, which is between the cells");
        };
        if self.board.moves().get(number) == Some(&played) {
            return Ok(());
        }
        let expected = (number, color) == (self.board.moves().len(), self.board.to_move())
            && (color != self.color || self.phase == Phase::Sent(played));
        ensure!(
            expected,
            "the server's move {number}, {color} {on_server}, does not fit the game"
        );
        if let Some(cause) = self.board.objection(played) {
            bail!("{color} made an illegal move: {cause}");
        }
        self.record(played)?;
        self.phase = Phase::Playing;
        Ok(())
    }

    fn record(&mut self, played: Move) -> Result<()> {
        let (color, decided) = (self.board.to_move(), self.board.verdict().is_some());
        self.board.push(played);
        note(&format!("{:3}. {color} {played}", self.board.moves().len()));
        if color != self.color && !decided {
            self.with_engine(|engine| engine.play(color, played))?;
        }
        Ok(())
    }

    /// Each side removes its own dead stones, so that the two never remove the same.
    fn score(&mut self) -> Result<()> {
        self.phase = Phase::Scoring;
        // The pass that starts the scoring is not reported.
        if !self.board.moves().ends_with(&[Move::Pass; 2]) {
            self.record(Move::Pass)?;
        }
        if let Variant::Go(_) = self.config.variant {
            let dead = self.with_engine(|engine| engine.offer("final_status_list dead"))?;
            let dead = dead
                .iter()
                .flat_map(|list| list.split_whitespace())
                .flat_map(str::parse);
            for stone in self.board.groups(self.color, dead.collect()) {
                self.server.send(&stone.to_string())?;
            }
        }
        self.server.send("done")
    }

    fn with_engine<T>(
        &mut self,
        ask: impl FnOnce(&mut Program) -> Result<T, ClientError>,
    ) -> Result<T> {
        ask(self.engine).map_err(|error| match error {
            ClientError::Cancelled => anyhow!("interrupted"),
            _ => self.give_up(engine_error(error)),
        })
    }

    /// Resigns over a fault of ours, rather than leave the opponent with an adjourned game.
    fn give_up(&mut self, fault: anyhow::Error) -> anyhow::Error {
        if self.server.send("resign").is_ok() && self.board.verdict().is_none() {
            self.board.info.ending = Some(Ending::Forfeit(convert::side(self.color.other())));
        }
        fault
    }
}

fn by_points(blacks_lead: f64) -> Ending {
    // The server counts in tenths, and the difference of two floats need not be one.
    let points = (blacks_lead.abs() * 10.0).round() / 10.0;
    let winner = if blacks_lead > 0.0 {
        Color::Black
    } else {
        Color::White
    };
    match points > 0.0 {
        true => Ending::Points(convert::side(winner), points),
        false => Ending::Draw,
    }
}
