// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Somebody's GTP engine, as `match` and `nngs` use it.

use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use kxo_common::interrupt;
use kxo_gtp::{Client, ClientError, Color, Move};

use crate::gtp::GOAL_COMMAND;

/// A program and its arguments. Quotes work as in a shell, but no shell runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    program: String,
    arguments: Vec<String>,
}

impl FromStr for CommandLine {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = shlex::split(text)
            .ok_or("a quote is not closed")?
            .into_iter();
        Ok(Self {
            program: words.next().ok_or("the command is empty")?,
            arguments: words.collect(),
        })
    }
}

pub struct Program {
    client: Client,
    /// How long any answer may take, on top of the time for thinking.
    timeout: Duration,
}

impl Program {
    pub fn start(line: &CommandLine, timeout: Duration) -> Result<Self> {
        let client = Client::spawn(
            Command::new(&line.program).args(&line.arguments),
            interrupt::flag(),
        );
        let client = client.with_context(|| format!("cannot start {:?}", line.program))?;
        Ok(Self { client, timeout })
    }

    /// Clears the board. An engine that doesn't know our command for the goal has to learn it
    /// from its own command line.
    pub fn new_game(&mut self, size: u8, goal: Option<u8>) -> Result<(), ClientError> {
        self.ask(&format!("boardsize {size}"))?;
        if let Some(goal) = goal {
            if self.client.knows(GOAL_COMMAND, self.timeout)? {
                self.ask(&format!("{GOAL_COMMAND} {goal}"))?;
            }
        }
        self.ask("clear_board").map(drop)
    }

    /// Sends a command that an engine is free to refuse, and gives the reply if it doesn't.
    pub fn offer(&mut self, command: &str) -> Result<Option<String>, ClientError> {
        match self.ask(command) {
            Err(ClientError::Refused { .. }) => Ok(None),
            reply => reply.map(Some),
        }
    }

    pub fn play(&mut self, color: Color, played: Move) -> Result<(), ClientError> {
        self.ask(&format!("play {color} {played}")).map(drop)
    }

    pub fn genmove(&mut self, color: Color, thinking: Duration) -> Result<Move, ClientError> {
        self.client.genmove(color, thinking + self.timeout)
    }

    fn ask(&mut self, command: &str) -> Result<String, ClientError> {
        self.client.ask(command, self.timeout)
    }
}
