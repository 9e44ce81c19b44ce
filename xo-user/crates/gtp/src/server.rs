// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The engine's side of the protocol.

use std::io::{self, BufRead, Write};
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::clock::Clocks;
use crate::types::column_letter;
use crate::{command, Board, Color, Engine, Move, Score, SyntaxError, TimeLeft, Vertex};

const COMMANDS: &[&str] = &[
    "boardsize",
    "clear_board",
    "final_score",
    "final_status_list",
    "genmove",
    "gogui-rules_board",
    "gogui-rules_board_size",
    "gogui-rules_final_result",
    "gogui-rules_game_id",
    "gogui-rules_legal_moves",
    "gogui-rules_side_to_move",
    "known_command",
    "komi",
    "list_commands",
    "name",
    "play",
    "protocol_version",
    "quit",
    "reg_genmove",
    "showboard",
    "time_left",
    "time_settings",
    "undo",
    "version",
];

type Reply<T = String> = Result<T, String>;

/// Answers commands until `quit` or the end of the input. Each gets exactly one reply.
///
/// # Errors
///
/// Only if reading or writing fails.
pub fn serve(
    engine: impl Engine,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut session = Session {
        engine,
        clocks: Clocks::default(),
        open: true,
    };
    while session.open {
        let Some(command) = command::read(&mut input)? else {
            break;
        };
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let reply = match words[..] {
            _ if command.too_long => Err("line too long".into()),
            [] => Err("unknown command".into()),
            [name, ref arguments @ ..] => session.answer(name, arguments),
        };
        output.write_all(frame(&command.id, reply).as_bytes())?;
        output.flush()?;
    }
    Ok(())
}

/// An empty line ends a reply, so none may get into it, whatever the engine says.
fn frame(id: &str, reply: Reply) -> String {
    let (sign, text) = reply.map_or_else(|text| ('?', text), |text| ('=', text));
    let text = text.replace(|c: char| c.is_control() && c != '\n', "");
    let mut lines = text.split('\n');
    let head = format!("{sign}{id} {}", lines.next().unwrap_or_default());
    let rest = lines.filter(|line| !line.trim().is_empty());
    rest.fold(head.trim_end().to_owned(), |all, line| all + "\n" + line) + "\n\n"
}

struct Session<E> {
    engine: E,
    clocks: Clocks,
    open: bool,
}

impl<E: Engine> Session<E> {
    fn commands() -> Vec<&'static str> {
        let mut names = [COMMANDS, E::EXTENSIONS].concat();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn answer(&mut self, name: &str, arguments: &[&str]) -> Reply {
        if E::EXTENSIONS.contains(&name) {
            return self.engine.extension(name, arguments);
        }
        let board = self.engine.board();
        Ok(match (name, arguments) {
            ("protocol_version", []) => "2".into(),
            ("name", []) => self.engine.name(),
            ("version", []) => self.engine.version(),
            ("known_command", [name]) => Self::commands().contains(name).to_string(),
            ("list_commands", []) => Self::commands().join("\n"),
            ("genmove", [color]) => self.generate_and_play(parse(color)?)?.to_string(),
            ("reg_genmove", [color]) => self.generate(parse(color)?).to_string(),
            ("showboard", []) => picture(&board, E::STONES),
            ("final_score", []) => self.engine.score().ok_or("cannot score")?.to_string(),
            ("final_status_list", ["dead" | "seki"]) => String::new(),
            ("final_status_list", ["alive"]) => join(board.stones.iter().map(|s| s.1), "\n"),
            ("gogui-rules_game_id", []) => E::GAME.into(),
            ("gogui-rules_board_size", []) => board.size.to_string(),
            ("gogui-rules_side_to_move", []) => board.to_move.to_string(),
            ("gogui-rules_board", []) => join(rows(&board, ['X', 'O']), "\n"),
            ("gogui-rules_legal_moves", []) => {
                let legal = Vertex::all(board.size).filter(|&at| self.legal(board.to_move, at));
                join(legal, " ")
            }
            ("gogui-rules_final_result", []) => match self.engine.score() {
                Some(Score::Win(Color::Black, _)) => "Black wins.".into(),
                Some(Score::Win(Color::White, _)) => "White wins.".into(),
                Some(Score::Draw) => "Draw.".into(),
                None => "The game is not over.".into(),
            },
            _ => self
                .obey(name, arguments, board.size)
                .map(|()| String::new())?,
        })
    }

    /// The commands whose reply is empty.
    fn obey(&mut self, name: &str, arguments: &[&str], size: u8) -> Reply<()> {
        match (name, arguments) {
            ("quit", _) => self.open = false,
            // Any whole number is well-formed. The cast turns those out of range into 0 or 255.
            ("boardsize", [size]) => self.reset(parse::<i128>(size)?.clamp(0, 255) as u8)?,
            ("clear_board", []) => self.reset(size)?,
            ("komi", [points]) => self.engine.komi(finite(points)?),
            ("play", [color, played]) => self.play(parse(color)?, parse(played)?)?,
            ("undo", []) => self.engine.undo().then_some(()).ok_or("cannot undo")?,
            ("time_settings", [main, period, stones]) => {
                self.clocks = Clocks::new(seconds(main)?, seconds(period)?, parse(stones)?);
            }
            ("time_left", [color, time, stones]) => {
                let (time, stones) = (seconds(time)?, parse(stones)?);
                self.clocks.set(parse(color)?, TimeLeft { time, stones });
            }
            _ if COMMANDS.contains(&name) => return Err(SyntaxError.to_string()),
            _ => return Err("unknown command".into()),
        }
        Ok(())
    }

    fn reset(&mut self, size: u8) -> Reply<()> {
        if !(1..=Vertex::MAX_SIZE).contains(&size) || !self.engine.reset(size) {
            return Err("unacceptable size".into());
        }
        self.clocks.restart();
        Ok(())
    }

    fn legal(&self, color: Color, vertex: Vertex) -> bool {
        vertex.is_on(self.engine.board().size)
            && self.engine.score().is_none()
            && self.engine.legal(color, vertex)
    }

    fn play(&mut self, color: Color, played: Move) -> Reply<()> {
        match played {
            Move::Stone(at) if self.legal(color, at) => self.engine.play(color, Some(at)),
            Move::Stone(_) => return Err("illegal move".into()),
            Move::Pass => self.engine.play(color, None),
            Move::Resign => return Err(SyntaxError.to_string()),
        }
        Ok(())
    }

    fn generate(&mut self, color: Color) -> Move {
        // Controllers that know only Go go on until both sides have passed.
        if self.engine.score().is_some() {
            return Move::Pass;
        }
        self.engine.clock(self.clocks.left(color));
        self.engine.generate(color)
    }

    fn generate_and_play(&mut self, color: Color) -> Reply<Move> {
        let started = Instant::now();
        let chosen = self.generate(color);
        if chosen != Move::Resign {
            self.play(color, chosen)?;
        }
        self.clocks.charge(color, started.elapsed());
        Ok(chosen)
    }
}

fn parse<T: FromStr>(word: &str) -> Reply<T> {
    word.parse().map_err(|_| SyntaxError.to_string())
}

fn finite(word: &str) -> Reply<f64> {
    let number = parse::<f64>(word)?;
    number
        .is_finite()
        .then_some(number)
        .ok_or(SyntaxError.to_string())
}

/// GTP asks for whole seconds, but controllers also send fractions, and less than nothing.
fn seconds(word: &str) -> Reply<Duration> {
    Ok(Duration::from_secs_f64(
        finite(word)?.clamp(0.0, u32::MAX.into()),
    ))
}

fn join(items: impl Iterator<Item = impl ToString>, separator: &str) -> String {
    let items: Vec<String> = items.map(|item| item.to_string()).collect();
    items.join(separator)
}

/// The rows of the board, from the top.
fn rows(board: &Board, stones: [char; 2]) -> impl Iterator<Item = String> + '_ {
    (0..board.size).rev().map(move |row| {
        let points = (0..board.size).map(|column| board.stone_at(Vertex { column, row }));
        join(
            points.map(|stone| stone.map_or('.', |color| stones[color as usize])),
            " ",
        )
    })
}

fn picture(board: &Board, stones: [char; 2]) -> String {
    let numbered = (1..=board.size).rev().zip(rows(board, stones));
    format!(
        "\n{}\n   {}\n{} is black, {} is white",
        join(
            numbered.map(|(number, row)| format!("{number:2} {row}")),
            "\n"
        ),
        join((0..board.size).map(column_letter), " "),
        stones[0],
        stones[1],
    )
}
