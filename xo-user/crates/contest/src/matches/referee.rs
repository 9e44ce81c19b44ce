// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Refereeing one game at a time.

use std::time::Duration;

use anyhow::Result;
use kxo_common::interrupt;
use kxo_core::engine::{Cell, Player, Position, Rng, Side};
use kxo_gtp::{ClientError, Move};
use kxo_sgf::{Ending, Game};

use super::entrant::Kind;
use super::kernel::Table;
use super::Terms;
use crate::built_in::{BuiltIn, Limits, DEFAULT_ITERATIONS};
use crate::convert;
use crate::program::{CommandLine, Program};

/// A finished game, with its ending and, for a forfeit, the reason as its comment.
pub struct Played {
    /// From 1.
    pub number: u32,
    /// The side that entrant A had.
    pub side_of_a: Side,
    pub game: Game,
}

/// Why a game stopped before the board decided it.
enum Halt {
    Resigned(Side),
    /// The side that loses, and what it did wrong.
    Forfeit(Side, String),
    Interrupted,
    /// The referee can't go on.
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// Runs games between the two players, and decides how each ended.
pub struct Referee<'m> {
    terms: &'m Terms,
    /// A, then B.
    players: [Contestant<'m>; 2],
    /// Where the game is mirrored if the module plays in it.
    table: Option<Table>,
}

enum Contestant<'m> {
    BuiltIn(BuiltIn),
    Kernel(Player),
    /// The process is gone after a forfeit, until its next game.
    Gtp(&'m CommandLine, Option<Program>),
}

impl<'m> Referee<'m> {
    pub fn new(terms: &'m Terms) -> Result<Self> {
        let table = terms.has_kernel().then(|| Table::open(terms)).transpose()?;
        let [a, b] = terms.entrants.each_ref().map(|entrant| -> Result<_> {
            Ok(match &entrant.kind {
                &Kind::BuiltIn(player, mut limits) => {
                    limits.time_ms = limits.time_ms.or(terms.time_ms);
                    if limits.time_ms.is_none() {
                        // No clock can come later, so no more memory is needed than for these.
                        limits.iterations.get_or_insert(DEFAULT_ITERATIONS);
                    }
                    Contestant::BuiltIn(BuiltIn::new(player, limits, None, terms.rules)?)
                }
                Kind::Trained(file) => {
                    let player =
                        BuiltIn::new(Player::Rl, Limits::default(), Some(file), terms.rules);
                    Contestant::BuiltIn(player?)
                }
                Kind::Kernel(player) => {
                    let default = table.as_ref().map(|table| table.default_player);
                    Contestant::Kernel(player.or(default).expect("the table is open"))
                }
                Kind::Gtp(line) => {
                    Contestant::Gtp(line, Some(Program::start(line, terms.timeout)?))
                }
            })
        });
        Ok(Self {
            terms,
            players: [a?, b?],
            table,
        })
    }

    /// The names of A and B.
    pub fn names(&self) -> [String; 2] {
        [0, 1].map(|index| match self.players[index] {
            Contestant::Kernel(player) => format!("kernel:{}", player.name()),
            _ => self.terms.entrants[index].name.clone(),
        })
    }

    /// Plays the game with this number; `None` if it was interrupted.
    pub fn play(&mut self, number: u32) -> Result<Option<Played>> {
        let side_of_a = if number % 2 == 1 { Side::O } else { Side::X };
        let mut played = Played {
            number,
            side_of_a,
            game: self.opening(number.div_ceil(2)),
        };
        let names = self.names();
        played.game.info.name = format!("game {number}");
        played.game.info.players = Side::BOTH.map(|side| names[played.entrant(side)].clone());

        played.game.info.ending = match self.run(&mut played) {
            Ok(()) => played.game.position().outcome().map(Ending::from),
            Err(Halt::Resigned(side)) => Some(Ending::Resignation(side.other())),
            // A wait that was cut short is nobody's fault.
            Err(_) if interrupt::is_raised() => return Ok(None),
            Err(Halt::Interrupted) => return Ok(None),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Forfeit(side, fault)) => {
                if let Contestant::Gtp(_, program) = &mut self.players[played.entrant(side)] {
                    *program = None;
                }
                played.game.info.comment = format!("{} {fault}", convert::color(side));
                Some(Ending::Forfeit(side.other()))
            }
        };
        Ok(Some(played))
    }

    fn opening(&self, pair: u32) -> Game {
        let mut rng = Rng::new(Rng::mix(&[self.terms.seed, pair.into()]));
        let mut game = Game::new(Position::new(self.terms.rules, Side::O));
        for _ in 0..self.terms.opening {
            let position = game.position();
            let played = game.play(position.to_move(), rng.pick(position.legal_moves()));
            played.expect("the move is one of the legal ones");
        }
        game
    }

    fn run(&mut self, played: &mut Played) -> Result<(), Halt> {
        for side in Side::BOTH {
            self.prepare(played, side)?;
        }
        if let Some(table) = &mut self.table {
            table.begin(
                Side::BOTH.map(|side| match self.players[played.entrant(side)] {
                    Contestant::Kernel(player) => Some(player),
                    _ => None,
                }),
            )?;
            table.catch_up(&played.game)?;
        }
        while played.game.position().outcome().is_none() {
            let side = played.game.position().to_move();
            let cell = self.choose(played, side)?;
            if interrupt::is_raised() {
                return Err(Halt::Interrupted);
            }
            played
                .game
                .play(side, Some(cell))
                .map_err(|cause| illegal(side, cause))?;
            if let Some(table) = &mut self.table {
                table.catch_up(&played.game)?;
            }
            self.inform(played, side, cell)?;
        }
        Ok(())
    }

    /// Tells the opponent of `side`, if it is a GTP engine, of the move just played.
    fn inform(&mut self, played: &Played, side: Side, cell: Cell) -> Result<(), Halt> {
        let Contestant::Gtp(_, slot) = &mut self.players[played.entrant(side.other())] else {
            return Ok(());
        };
        match slot.as_mut().map(|program| tell(program, side, Some(cell))) {
            // The result stands, but the next game needs an engine that works.
            Some(Err(_)) if played.game.position().outcome().is_some() => *slot = None,
            Some(Err(error)) => return Err(forfeit(side.other())(error)),
            _ => {}
        }
        Ok(())
    }

    /// Brings a GTP engine to the end of the opening.
    fn prepare(&mut self, played: &Played, side: Side) -> Result<(), Halt> {
        let (rules, seconds) = (self.terms.rules, self.gtp_time().as_secs());
        let Contestant::Gtp(line, slot) = &mut self.players[played.entrant(side)] else {
            return Ok(());
        };
        let program = match slot.take() {
            Some(program) => program,
            None => Program::start(line, self.terms.timeout)
                .map_err(|error| Halt::Forfeit(side, format!("is gone: {error:#}")))?,
        };
        let program = slot.insert(program);
        program
            .new_game(rules.size(), Some(rules.goal()))
            .map_err(forfeit(side))?;
        if seconds > 0 {
            program
                .offer(&format!("time_settings 0 {seconds} 1"))
                .map_err(forfeit(side))?;
        }
        let mut opening = played.game.moves().iter();
        opening
            .try_for_each(|m| tell(program, m.side, m.cell))
            .map_err(forfeit(side))
    }

    fn choose(&mut self, played: &Played, side: Side) -> Result<Cell, Halt> {
        let (terms, gtp_time) = (self.terms, self.gtp_time());
        match (&mut self.players[played.entrant(side)], &mut self.table) {
            (Contestant::BuiltIn(player), _) => {
                let seed = Rng::mix(&[terms.seed, played.number.into()]);
                Ok(player
                    .choose(played.game.position(), seed, None, interrupt::is_raised)
                    .expect("the game goes on"))
            }
            (Contestant::Kernel(_), Some(table)) => table.kernel_move(side)?.ok_or_else(|| {
                Halt::Forfeit(side, format!("searched for more than {:?}", terms.timeout))
            }),
            (Contestant::Gtp(_, Some(program)), _) => {
                match program
                    .genmove(convert::color(side), gtp_time)
                    .map_err(forfeit(side))?
                {
                    Move::Stone(at) => convert::cell(at)
                        .ok_or_else(|| illegal(side, format!("{at} is not on the board"))),
                    Move::Pass => Err(illegal(side, "it passed")),
                    Move::Resign => Err(Halt::Resigned(side)),
                }
            }
            _ => unreachable!("the table is open and the engines are prepared"),
        }
    }

    /// The time for a move in the whole seconds that GTP counts.
    fn gtp_time(&self) -> Duration {
        Duration::from_secs(self.terms.time_ms.unwrap_or(0).div_ceil(1000))
    }
}

impl Played {
    pub fn ending(&self) -> Ending {
        self.game.info.ending.expect("the game is finished")
    }

    /// Who had this side: 0 for A, 1 for B.
    pub fn entrant(&self, side: Side) -> usize {
        usize::from(side != self.side_of_a)
    }
}

fn tell(program: &mut Program, side: Side, cell: Option<Cell>) -> Result<(), ClientError> {
    let played = cell.map(convert::vertex).map_or(Move::Pass, Move::Stone);
    program.play(convert::color(side), played)
}

fn forfeit(side: Side) -> impl Fn(ClientError) -> Halt {
    move |error| Halt::Forfeit(side, error.to_string())
}

fn illegal(side: Side, cause: impl std::fmt::Display) -> Halt {
    Halt::Forfeit(side, format!("made an illegal move: {cause}"))
}
