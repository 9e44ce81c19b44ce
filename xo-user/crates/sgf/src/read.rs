// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Reading SGF: the main line of each game, checked against the rules.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use kxo_core::engine::{Bitboard, Cell, Position, Rules, Side};

use crate::info::one_line;
use crate::scan::{Scanner, Value};
use crate::{Ending, Game, Info};

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// The most moves in a game. Only passes can make it longer than its board has cells.
const MAX_MOVES: usize = 10_000;

/// Why a file could not be read. The message is safe to print, and leaves out the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is over the size limit.
    #[error("the file is over {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// The file is not SGF.
    #[error("no SGF game found: a game starts with `(;`")]
    NoGame,
    /// A game is malformed or breaks the rules.
    #[error("line {line}: {cause}")]
    Line {
        /// Where the mistake is or, if something is missing, where its game starts.
        line: usize,
        /// What is wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn at(line: usize, cause: &str) -> Self {
        let cause = one_line(cause);
        Self::Line { line, cause }
    }
}

/// The games in a file of up to 4 MiB: at least one.
pub fn read(path: &Path) -> Result<Vec<Game>, Error> {
    read_from(File::open(path)?, Rules::default_goal)
}

/// Like [`read`], for a file's contents.
pub fn parse(bytes: &[u8]) -> Result<Vec<Game>, Error> {
    read_from(bytes, Rules::default_goal)
}

/// Like [`read`], for any stream. A game that names no goal gets `default_goal(size)`.
pub fn read_from(input: impl Read, default_goal: impl Fn(u8) -> u8) -> Result<Vec<Game>, Error> {
    let mut bytes = Vec::new();
    if input
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?
        > MAX_FILE_BYTES
    {
        return Err(Error::TooLarge);
    }
    match decode(&bytes) {
        Some(text) => games(&text, default_goal),
        // SGF's default is Latin-1, but many programs write their own encoding without `CA`.
        None => games(&WINDOWS_1252.decode(&bytes).0, default_goal).map_err(|mut error| {
            if let Error::Line { cause, .. } = &mut error {
                *cause += " (if the file is not Latin-1, add its encoding, such as CA[Big5])";
            }
            error
        }),
    }
}

/// The text, if its encoding is known. Editors convert a file without updating its `CA`, so a byte
/// order mark, or UTF-8 beyond ASCII, counts for more.
fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if !malformed && !bytes.is_ascii() {
        return Some(text);
    }
    let capitals = text.to_ascii_uppercase();
    let labels = capitals.split("CA").filter_map(|rest| {
        let label = rest.trim_start().strip_prefix('[')?.split(']').next()?;
        Encoding::for_label(label.as_bytes())
    });
    // A label that was read as ASCII can't rightly name UTF-16: `output_encoding` makes it UTF-8.
    match labels
        .map(Encoding::output_encoding)
        .find(|&named| named != UTF_8)
    {
        Some(encoding) => Some(encoding.decode(bytes).0),
        None => (!malformed).then_some(text),
    }
}

fn games(text: &str, default_goal: impl Fn(u8) -> u8) -> Result<Vec<Game>, Error> {
    let (mut scanner, mut games) = (Scanner::new(text), Vec::new());
    while scanner.find_game(games.is_empty())? {
        // Two passes, since the size may come after the first stones.
        let (rules, info) = header(scanner.clone(), &default_goal)?;
        let mut game = moves(&mut scanner, rules)?;
        game.info = info;
        games.push(game);
    }
    (!games.is_empty()).then_some(games).ok_or(Error::NoGame)
}

fn header(mut scanner: Scanner, default_goal: impl Fn(u8) -> u8) -> Result<(Rules, Info), Error> {
    let (mut size, mut goal, mut info) = (None, None, Info::default());
    let no_size = Error::at(scanner.line, "the game has no board size, such as SZ[4]");
    scanner.main_line(|value| {
        match value.name {
            "B" | "W" | "GM" | "PL" | "RU" | "SZ" if value.repeated => {
                return Err(format!("{} has more than one value", value.name));
            }
            "GM" => match number(value.raw, &value)? {
                1 | 4 => {}
                other => return Err(format!("GM[{other}] is another game")),
            },
            "SZ" => size = Some((size_in(&value)?, value.line)),
            "RU" => goal = goal_in(&value.text())?.map(|goal| (goal, value.line)),
            "GN" => info.name = value.text(),
            "PB" => info.players[0] = value.text(),
            "PW" => info.players[1] = value.text(),
            "GC" => info.comment = value.text(),
            "RE" => info.ending = Ending::parse(&value.text()),
            _ => {}
        }
        Ok(())
    })?;
    let (size, line) = size.ok_or(no_size)?;
    let (goal, line) = goal.unwrap_or((default_goal(size), line));
    let rules = Rules::new(size, goal).map_err(|cause| Error::at(line, &cause.to_string()))?;
    Ok((rules, info))
}

fn number(digits: &str, value: &Value) -> Result<u8, String> {
    digits.trim().parse().map_err(|_| malformed(value))
}

fn malformed(value: &Value) -> String {
    format!("{}[{:.40}] is malformed", value.name, value.raw)
}

fn size_in(value: &Value) -> Result<u8, String> {
    let (columns, rows) = value.raw.split_once(':').unwrap_or((value.raw, value.raw));
    let (size, rows) = (number(columns, value)?, number(rows, value)?);
    if size != rows {
        return Err(format!("{size}x{rows} is not square"));
    }
    Rules::new(size, Rules::default_goal(size)).map_err(|cause| cause.to_string())?;
    Ok(size)
}

fn goal_in(rules: &str) -> Result<Option<u8>, String> {
    let squeezed = rules.to_ascii_lowercase().replace(char::is_whitespace, "");
    // Gomoku programs give the number 0 to free style, where longer lines win too, as here.
    if matches!(&*squeezed, "" | "0" | "freestyle") {
        return Ok(None);
    }
    let goal = squeezed.strip_prefix("mnkk=").and_then(|k| k.parse().ok());
    goal.map(Some)
        .ok_or_else(|| format!("RU[{rules:.40}] is another game: expected RU[mnk k=3] or the like"))
}

fn moves(scanner: &mut Scanner, rules: Rules) -> Result<Game, Error> {
    let mut game = Game::new(Position::new(rules, Side::O));
    scanner.main_line(|value| {
        let (number, point) = (game.moves().len() + 1, value.raw.trim());
        match value.name {
            "B" | "W" if number > MAX_MOVES => Err(format!("a game has over {MAX_MOVES} moves")),
            "B" | "W" => play(&mut game, side(value.name), point)
                .map_err(|cause| format!("move {number}: {cause}")),
            "AB" | "AW" | "AE" if point.is_empty() => Ok(()),
            "AB" | "AW" | "AE" if number > 1 => {
                Err("stones are added or removed after the first move".into())
            }
            "AB" | "AW" | "AE" | "PL" if number == 1 => {
                game = Game::new(set_up(game.start(), &value)?);
                Ok(())
            }
            _ => Ok(()),
        }
    })?;
    Ok(game)
}

fn side(letter: &str) -> Side {
    Side::BOTH[usize::from(letter.eq_ignore_ascii_case("W"))]
}

fn play(game: &mut Game, side: Side, point: &str) -> Result<(), String> {
    let (rules, over) = (game.start().rules(), game.position().outcome().is_some());
    let passes = point.is_empty() || point.eq_ignore_ascii_case("tt");
    let cell = (!passes).then(|| cell(point, rules)).transpose()?;
    game.play(side, cell).map_err(|cause| match over {
        true => format!("{cause}, if the goal is {}", rules.goal()),
        false => cause.to_string(),
    })
}

/// The position after one value of `AB`, `AW`, `AE` or `PL`.
fn set_up(before: Position, value: &Value) -> Result<Position, String> {
    let (rules, text) = (before.rules(), value.raw.trim());
    if value.name == "PL" {
        let known = matches!(text, "B" | "W" | "b" | "w");
        return known
            .then(|| before.with_turn(side(text)))
            .ok_or_else(|| malformed(value));
    }
    let area = rectangle(text, rules)?;
    let stones = Side::BOTH.map(|side| match (value.name, side) {
        ("AB", Side::O) | ("AW", Side::X) => before.stones(side) | area,
        _ => before.stones(side) & !area,
    });
    Position::from_stones(rules, stones, before.to_move())
        .ok_or("both sides start with a line".into())
}

/// The cells of `aa`, or of `aa:bc` from one corner to the other.
fn rectangle(points: &str, rules: Rules) -> Result<Bitboard, String> {
    let (from, to) = points.split_once(':').unwrap_or((points, points));
    let (from, to) = (cell(from, rules)?, cell(to, rules)?);
    let inside = rules.cells().filter(|&cell| {
        let within =
            |of: fn(Cell) -> u8| (of(from).min(of(to))..=of(from).max(of(to))).contains(&of(cell));
        within(Cell::column) && within(Cell::row)
    });
    Ok(inside.fold(Bitboard::EMPTY, |area, cell| area | Bitboard::of(cell)))
}

fn cell(point: &str, rules: Rules) -> Result<Cell, String> {
    let size = rules.size();
    let index = |letter: u8| letter.to_ascii_lowercase().wrapping_sub(b'a');
    match *point.as_bytes() {
        [x, y] if index(x) < size && index(y) < size => Cell::new(index(x), size - 1 - index(y)),
        _ => None,
    }
    .ok_or_else(|| format!("[{point:.40}] is not a point of the {size}x{size} board"))
}
