// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user solve`: the exact value of a position and of each of its moves.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use kxo_common::args::RulesArgs;
use kxo_common::Progress;
use kxo_core::engine::search::images;
use kxo_core::engine::{Cell, Outcome, Position, Side};

use crate::prover::{Proof, Prover, Status, Verdict};

const EXAMPLES: &str = "\
Values are for the side to move. A ply is one move of one side, so `win in 3 plies` is a move,
the reply and the winning move. The winner hurries and the loser delays.

Boards up to 4x4 take no time. Big, nearly empty ones can take longer than anyone will wait:
progress goes to standard error, and Ctrl-C gives up.

Examples:
  xo-user solve                                  the empty 4x4, three in a row
  xo-user solve --size 3 B2 B1                   after O on B2 and X on B1
  xo-user solve 'B2 -> C2 -> C3'                 moves as the history prints them
  xo-user solve --size 6 --goal 4 --value-only   just win, draw or loss";

/// Print the value of a position under perfect play, and of each of its moves
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct SolveArgs {
    #[command(flatten)]
    rules: RulesArgs,

    /// Prove only the position's result, and print win, draw or loss
    #[arg(long)]
    value_only: bool,

    /// The moves so far, such as B2. O plays the first
    #[arg(value_name = "MOVE")]
    moves: Vec<String>,
}

/// Runs `xo-user solve`.
pub fn solve(args: SolveArgs) -> Result<ExitCode> {
    let position = position(&args)?;
    let mut prover = Prover::new(position.rules(), !args.value_only)?;
    let mut progress = Progress::new(Duration::from_secs(1));
    let mut prove = |position: &Position, at_least, last_move| {
        let mut report = |status: &Status| progress.show(StatusLine { status, last_move });
        let proof = prover.prove(position, at_least, &mut report);
        progress.clear();
        proof
    };
    let mut out = io::stdout().lock();

    let proof = prove(&position, Verdict::Loss, None)?;
    if args.value_only {
        writeln!(out, "{}", proof.verdict)?;
        return Ok(ExitCode::SUCCESS);
    }

    let (size, goal) = (position.rules().size(), position.rules().goal());
    write!(out, "{size}x{size}, goal {goal}, ")?;
    match position.outcome() {
        Some(Outcome::Win(side)) => writeln!(out, "game over: {side} has won")?,
        Some(Outcome::Draw) => writeln!(out, "game over: draw")?,
        None => writeln!(out, "{} to move: {proof}", position.to_move())?,
    }

    let mut replies = HashMap::new();
    for cell in position.legal_moves() {
        let next = position.play(cell)?;
        // No move is better than the position, which halves the work on a draw.
        let reply = match replies.get(&canonical(&next)) {
            Some(&reply) => reply,
            None => prove(&next, proof.verdict.opposite(), Some(cell))?,
        };
        replies.insert(canonical(&next), reply);
        let value = Proof {
            verdict: reply.verdict.opposite(),
            plies: reply.plies.map(|plies| plies + 1),
        };
        writeln!(out, "{cell}  {value}")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn position(args: &SolveArgs) -> Result<Position> {
    let mut position = Position::new(args.rules.rules()?, Side::O);
    let moves = args.moves.join(" ").replace("->", " ").replace(',', " ");
    for (number, name) in (1..).zip(moves.split_whitespace()) {
        let last = position.rules().cells().last().context("no cells")?;
        let unknown = || format!("move {number}: {name:?} is not a cell from A1 to {last}");
        let cell = Cell::parse(name).with_context(unknown)?;
        position = position
            .play(cell)
            .with_context(|| format!("move {number}"))?;
    }
    Ok(position)
}

/// The stones in a form that is the same for all of a position's rotations and reflections.
fn canonical(position: &Position) -> Option<(u64, u64)> {
    let [o, x] = Side::BOTH.map(|side| images(position.rules(), position.stones(side)));
    o.into_iter().zip(x).map(|(o, x)| (o.0, x.0)).min()
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.plies {
            Some(1) => write!(f, "{} in 1 ply", self.verdict),
            Some(plies) => write!(f, "{} in {plies} plies", self.verdict),
            None => write!(f, "{}", self.verdict),
        }
    }
}

/// A proof's status in words, for the side that the results are printed for.
struct StatusLine<'a> {
    status: &'a Status,
    last_move: Option<Cell>,
}

impl fmt::Display for StatusLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut worst, mut best) = (self.status.worst, self.status.best);
        if let Some(cell) = self.last_move {
            (worst, best) = (best.opposite(), worst.opposite());
            write!(f, "{cell}, ")?;
        }
        write!(f, "{:.1} M positions, ", self.status.positions as f64 / 1e6)?;
        match (worst, best) {
            (Verdict::Loss, Verdict::Win) => write!(f, "any result so far"),
            _ if worst == best => write!(f, "{best}, seeking the distance"),
            _ => write!(f, "{worst} or {best}"),
        }
    }
}
