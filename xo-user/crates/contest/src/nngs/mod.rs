// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user nngs`: a GTP engine plays one game on a No Name Go Server.
//!
//! Bytes become lines in `wire.rs` and messages in `message.rs`; `server.rs` has the connection.
//! `lobby.rs` logs in and gets a game going, `game.rs` plays it, and `board.rs` knows the rules.

mod board;
mod config;
mod game;
mod lobby;
mod message;
mod server;
mod wire;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, Context, Result};
use kxo_common::interrupt;
use kxo_common::Archive;
use kxo_gtp::ClientError;
use kxo_sgf::Dialect;
use kxo_terminal::printable;

use crate::note_error;
use crate::program::Program;
use config::Config;
use game::Game;
use server::Server;

/// Let a GTP engine play one game on an NNGS server
///
/// With `opponent` in the file it challenges that player; without, it waits for a challenge.
#[derive(clap::Args, Debug)]
#[command(after_help = r#"Example of a file:
  server = "localhost"
  port = 9696
  user = "alice"
  password = "secret"     # leave it out to be a guest
  engine = "xo-user gtp --engine mcts"
  size = 4
  goal = 3                # or, for real Go: game = "go"
  minutes = 10
  opponent = "bob"        # leave it out to wait for a challenge

Further keys: color, sgf (a folder), gogui, timeout (seconds)"#)]
pub struct NngsArgs {
    /// The settings
    #[arg(value_name = "CONFIG.toml")]
    config: PathBuf,
}

/// Runs `xo-user nngs`.
pub fn nngs(args: NngsArgs) -> Result<ExitCode> {
    let config = Config::read(&args.config).with_context(|| args.config.display().to_string())?;
    interrupt::catching_signals(|| bridge(&config), note_error)
}

fn bridge(config: &Config) -> Result<()> {
    // Whatever can go wrong at home does so before an opponent is kept waiting.
    let archive = Archive::open(&config.sgf)?;
    let mut engine = Program::start(&config.engine, config.timeout)?;
    engine
        .new_game(config.variant.size(), config.variant.goal())
        .map_err(engine_error)?;

    let mut server = Server::connect(config)?;
    lobby::log_in(&mut server, config)?;
    let start = lobby::find_game(&mut server, config)?;
    let mut game = Game::new(config, start, &mut server, &mut engine);
    let outcome = game.play();

    let mut board = game.into_board();
    if let Err(error) = &outcome {
        board.info.comment = format!("{error:#}");
    }
    let [black, white] = &board.info.players;
    let sgf = board.to_sgf(Dialect::new(config.gogui));
    let file = archive
        .save(&format!("{black}-vs-{white}"), &sgf)?
        .display()
        .to_string();
    let ending = outcome.map_err(|error| anyhow!("{error:#}; the game so far is in {file}"))?;
    let result = format!("{black} (black) vs {white} (white): {ending}, saved in {file}");
    Ok(writeln!(interrupt::stdout(), "{}", printable(&result))?)
}

fn engine_error(error: ClientError) -> anyhow::Error {
    anyhow!("the engine {error}")
}
