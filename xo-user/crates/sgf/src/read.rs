// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Reading SGF: the main line of each game, checked against the rules.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use kxo_core::engine::{Bitboard, Cell, Position, Rules, Side};
use sgf_parse::unknown_game::Prop;
use sgf_parse::{Color, GameTree, SgfNode};

use crate::info::one_line;
use crate::split::split;
use crate::{Ending, Game, Info};

const MAX_FILE_MIB: usize = 4;
const MAX_FILE_BYTES: usize = MAX_FILE_MIB << 20;

/// Why a file could not be read. The message is safe to print, and leaves out the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is over the size limit.
    #[error("the file is over {MAX_FILE_MIB} MiB")]
    TooLarge,
    /// The file is not SGF.
    #[error("no SGF game found: a game starts with `(;`")]
    NoGame,
    /// A game is malformed or breaks the rules.
    #[error("line {line}: {cause}")]
    Line {
        /// Where the mistake is, or where its game starts.
        line: usize,
        /// What is wrong.
        cause: String,
    },
}

/// The games in a file of up to 4 MiB: at least one.
pub fn read(path: &Path) -> Result<Vec<Game>, Error> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(MAX_FILE_BYTES as u64 + 1);
    file.read_to_end(&mut bytes)?;
    parse(&bytes)
}

/// Like [`read`], for a file's contents.
pub fn parse(bytes: &[u8]) -> Result<Vec<Game>, Error> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::TooLarge);
    }
    let trees = split(&decode(bytes))?;
    if trees.is_empty() {
        return Err(Error::NoGame);
    }
    let games = trees.iter().map(|tree| {
        game(&tree.text).map_err(|cause| Error::Line {
            line: tree.line,
            cause: one_line(&cause),
        })
    });
    games.collect()
}

/// Editors convert a file without updating its `CA`, so a byte order mark or valid UTF-8 count
/// for more. SGF's default is Latin-1.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if !malformed {
        return text;
    }
    let declared = text
        .split_once("CA[")
        .and_then(|(_, rest)| Encoding::for_label(rest.split(']').next()?.as_bytes()))
        .filter(|&encoding| encoding != UTF_8);
    declared.unwrap_or(WINDOWS_1252).decode(bytes).0
}

fn game(text: &str) -> Result<Game, String> {
    // The parser picks its types by the root's `GM`. Under an added root, every file gets the
    // same ones, whatever its own `GM` says.
    let mut trees = sgf_parse::parse(&format!("(;GM[4]{text})")).map_err(|e| e.to_string())?;
    let Some(GameTree::Unknown(added_root)) = trees.pop() else {
        unreachable!("GM[4] is not Go");
    };
    let nodes = added_root.main_variation().skip(1);
    let properties: Vec<&Prop> = nodes.flat_map(SgfNode::properties).collect();

    let is_move = |property: &&Prop| matches!(property, Prop::B(_) | Prop::W(_));
    let first_move = properties.iter().position(is_move);
    let (set_up, moves) = properties.split_at(first_move.unwrap_or(properties.len()));
    let rules = rules(&properties)?;
    let mut game = Game::new(start(set_up, rules)?);
    game.info = info(&properties);

    for property in moves {
        let number = game.moves().len() + 1;
        let (side, point) = match property {
            Prop::B(point) => (Side::O, point),
            Prop::W(point) => (Side::X, point),
            Prop::AB(_) | Prop::AW(_) | Prop::AE(_) => {
                return Err("stones are added or removed after the first move".into());
            }
            _ => continue,
        };
        let cell = match point.trim() {
            "" | "tt" => Ok(None),
            point => cell(point, rules).map(Some),
        };
        cell.and_then(|cell| game.play(side, cell).map_err(|e| e.to_string()))
            .map_err(|cause| format!("move {number}: {cause}"))?;
    }
    Ok(game)
}

fn rules(properties: &[&Prop]) -> Result<Rules, String> {
    let (mut size, mut goal) = (None, None);
    for property in properties {
        match property {
            Prop::GM(1 | 4) => {}
            Prop::GM(other) => return Err(format!("GM[{other}] is another game")),
            Prop::SZ((columns, rows)) if columns == rows => size = Some(*columns),
            Prop::SZ((columns, rows)) => return Err(format!("{columns}x{rows} is not square")),
            Prop::RU(name) if !name.text.trim().is_empty() => goal = Some(goal_in(&name.text)?),
            Prop::Invalid(name, values)
                if ["B", "W", "AB", "AW", "GM", "PL", "RU", "SZ"].contains(&&**name) =>
            {
                return Err(format!("{name}[{:.40}] is malformed", values.join("][")));
            }
            _ => {}
        }
    }
    let size = size.ok_or("the game has no board size, such as SZ[4]")?;
    Rules::new(size, goal.unwrap_or(Rules::default_goal(size))).map_err(|e| e.to_string())
}

fn goal_in(rules: &str) -> Result<u8, String> {
    let squeezed = rules.to_ascii_lowercase().replace(char::is_whitespace, "");
    squeezed
        .strip_prefix("mnkk=")
        .and_then(|goal| goal.parse().ok())
        .ok_or_else(|| format!("RU[{rules:.40}] is another game: expected RU[mnk k=3] or the like"))
}

fn start(set_up: &[&Prop], rules: Rules) -> Result<Position, String> {
    let mut stones = [Bitboard::EMPTY; 2];
    let mut to_move = Side::O;
    for property in set_up {
        let (points, owner) = match property {
            Prop::AB(points) => (points, Some(Side::O)),
            Prop::AW(points) => (points, Some(Side::X)),
            Prop::AE(points) => (points, None),
            Prop::PL(color) => {
                to_move = Side::BOTH[usize::from(*color == Color::White)];
                continue;
            }
            _ => continue,
        };
        for points in points {
            let area = rectangle(points, rules)?;
            stones = stones.map(|own| own & !area);
            if let Some(side) = owner {
                stones[side.index()] = stones[side.index()] | area;
            }
        }
    }
    Position::from_stones(rules, stones, to_move).ok_or("both sides start with a line".into())
}

/// The cells of `aa`, or of `aa:bc` from its top left to its bottom right corner.
fn rectangle(points: &str, rules: Rules) -> Result<Bitboard, String> {
    let (from, to) = points.split_once(':').unwrap_or((points, points));
    let (from, to) = (cell(from, rules)?, cell(to, rules)?);
    let inside = rules.cells().filter(|cell| {
        (from.column()..=to.column()).contains(&cell.column())
            && (to.row()..=from.row()).contains(&cell.row())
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

fn info(properties: &[&Prop]) -> Info {
    let mut info = Info::default();
    for property in properties {
        // `text` is already unescaped; the values' `Display` would drop backslashes a second time.
        match property {
            Prop::GN(value) => info.name = one_line(&value.text),
            Prop::PB(value) => info.players[0] = one_line(&value.text),
            Prop::PW(value) => info.players[1] = one_line(&value.text),
            Prop::GC(value) => info.comment = one_line(&value.text),
            Prop::RE(value) => info.ending = Ending::parse(&value.text),
            _ => {}
        }
    }
    info
}
