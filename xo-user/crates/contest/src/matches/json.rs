// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The list of games in `--json`. It is printed after the totals, so a long one waits in a
//! temporary file.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use kxo_core::engine::Side;
use kxo_sgf::Ending;
use serde::Serialize;
use tempfile::SpooledTempFile;

use super::referee::Played;
use super::report::Report;

const MAX_BYTES_IN_MEMORY: usize = 1 << 20;

const SPOOL_FAILED: &str = "cannot keep the games for --json in a temporary file; see TMPDIR";

#[derive(Serialize)]
struct Record {
    number: u32,
    black: &'static str,
    winner: Option<&'static str>,
    result: String,
    forfeit: Option<String>,
    moves: Vec<String>,
    sgf: Option<String>,
}

pub struct GameList {
    /// The first `spooled` games, with commas between them.
    spool: BufWriter<SpooledTempFile>,
    spooled: u32,
    /// Games that have finished before an earlier one, by number.
    early: BTreeMap<u32, String>,
}

impl GameList {
    pub fn new() -> Self {
        Self {
            spool: BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)),
            spooled: 0,
            early: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, played: &Played, file: Option<&Path>) -> Result<()> {
        let (game, ending) = (&played.game, played.ending());
        let letter = |side| ["a", "b"][played.entrant(side)];
        let cells = game.moves().iter().filter_map(|m| m.cell);
        let record = Record {
            number: played.number,
            black: letter(Side::O),
            winner: ending.winner().map(letter),
            result: ending.to_string(),
            forfeit: matches!(ending, Ending::Forfeit(_)).then(|| game.info.comment.clone()),
            moves: cells.map(|cell| cell.to_string()).collect(),
            sgf: file.map(|file| file.display().to_string()),
        };
        self.early
            .insert(played.number, serde_json::to_string(&record)?);
        while let Some(record) = self.early.remove(&(self.spooled + 1)) {
            self.append(&record)?;
        }
        Ok(())
    }

    /// Writes one object: the fields of `report`, and then `games`.
    pub fn write_after(mut self, report: &Report, out: &mut impl Write) -> Result<()> {
        // An interrupted match has gaps.
        while let Some((_, record)) = self.early.pop_first() {
            self.append(&record)?;
        }
        self.spool.rewind().context(SPOOL_FAILED)?;
        let mut totals = serde_json::to_string(report)?;
        totals.pop(); // The closing brace.
        write!(out, r#"{totals},"games":["#)?;
        io::copy(self.spool.get_mut(), out)?;
        Ok(writeln!(out, "]}}")?)
    }

    fn append(&mut self, record: &str) -> Result<()> {
        let comma = if self.spooled == 0 { "" } else { "," };
        self.spooled += 1;
        write!(self.spool, "{comma}{record}").context(SPOOL_FAILED)
    }
}
