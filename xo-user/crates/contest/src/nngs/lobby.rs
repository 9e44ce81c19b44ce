// SPDX-License-Identifier: GPL-2.0 OR MIT

//! From connecting to the start of a game.
//!
//! The server knows only Go, so two bridges agree on anything else by `tell`: the challenger tells
//! its terms, such as `kxo size 4 goal 3`, and the other answers with its own.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{anyhow, bail, ensure, Context, Result};
use kxo_gtp::Color;

use super::board::Variant;
use super::config::Config;
use super::message::{Header, Message, Offer};
use super::server::Server;
use crate::note;

/// A game that has just started.
pub struct Start {
    pub header: Header,
    /// Ours.
    pub color: Color,
    pub byo_yomi_minutes: u32,
}

pub fn log_in(server: &mut Server, config: &Config) -> Result<()> {
    let (user, deadline) = (&config.user, Instant::now() + config.timeout);
    let refusal = |said: &str| anyhow!("the server refused the login of {user}: {said:?}");
    let (mut named, mut password) = (false, config.password.as_deref());
    // What the server has said since our last line, which explains a refusal.
    let mut said: Option<String> = None;
    loop {
        let message = server
            .receive_until(deadline)
            .map_err(|error| match &said {
                Some(said) if named => error.context(refusal(said)),
                _ => error,
            })?;
        match message
            .with_context(|| format!("the server did not log us in within {:?}", config.timeout))?
        {
            Message::LoginPrompt if named => return Err(refusal(&said.unwrap_or_default())),
            Message::LoginPrompt => {
                server.send(user)?;
                (named, said) = (true, None);
            }
            Message::PasswordPrompt if named => {
                ensure!(
                    config.password.is_some(),
                    "{user} is a registered name: give its `password`"
                );
                server.send(
                    password
                        .take()
                        .ok_or_else(|| refusal("it asks for the password again"))?,
                )?;
                said = None;
            }
            Message::Prompt { .. } if named => break,
            Message::Error(text) | Message::Other(text) => said = Some(text),
            _ => {}
        }
    }
    server.logged_in = true;
    match password {
        Some(_) => note(&format!(
            "Logged in as a guest: {user} is not registered, so the password was not sent."
        )),
        None => note(&format!("Logged in as {user}.")),
    }
    server.send("set client true")
}

pub fn find_game(server: &mut Server, config: &Config) -> Result<Start> {
    match &config.opponent {
        Some(opponent) => challenge(server, config, opponent),
        None => accept(server, config),
    }
}

fn challenge(server: &mut Server, config: &Config, opponent: &str) -> Result<Start> {
    greet(server, config, opponent)?;
    send_match(
        server,
        &Offer {
            from: opponent.into(),
            color: config.color,
            size: config.variant.server_size(),
            minutes: config.minutes,
            byo_yomi_minutes: 0,
        },
    )?;
    note(&format!("Waiting for {opponent} to accept."));
    loop {
        match server.receive()? {
            Message::Header(header) => match our_color(&header, config) {
                Some(color) => {
                    expect_player(opponent, &header.clocks[color.other() as usize].player)?;
                    return Ok(Start {
                        header,
                        color,
                        byo_yomi_minutes: 0,
                    });
                }
                None => continue,
            },
            Message::Declined { by } if by.eq_ignore_ascii_case(opponent) => {
                bail!("{by} declined the match")
            }
            Message::Error(text) => bail!("the server refused the match: {text:?}"),
            Message::Offer(offer) if !offer.from.eq_ignore_ascii_case(opponent) => {
                server.send(&format!("decline {}", offer.from))?;
            }
            _ => {}
        }
    }
}

/// Makes sure that the opponent is there and, unless the game is Go, agrees to our terms.
fn greet(server: &mut Server, config: &Config, opponent: &str) -> Result<()> {
    let (ours, is_go) = (config.variant.terms(), config.variant.goal().is_none());
    // A `tell` without a text reaches nobody, but the server still names its addressee.
    let text = if is_go { "" } else { &ours };
    server.send(format!("tell {opponent} {text}").trim_end())?;
    let deadline = Instant::now() + config.timeout;
    while let Some(message) = server.receive_until(deadline)? {
        match message {
            Message::Addressee(found) => {
                expect_player(opponent, &found)?;
                if is_go {
                    return Ok(());
                }
            }
            Message::Tell { from, text } if from.eq_ignore_ascii_case(opponent) => {
                if let Some(theirs) = Variant::from_terms(&text).map(Variant::terms) {
                    ensure!(
                        theirs == ours,
                        "{from} declined the match: it plays {theirs:?}, not {ours:?}"
                    );
                    return Ok(());
                }
            }
            Message::Error(text) => bail!("cannot reach {opponent}: {text:?}"),
            _ => {}
        }
    }
    bail!(
        "{opponent} did not answer {ours:?} within {:?}",
        config.timeout
    )
}

fn expect_player(opponent: &str, found: &str) -> Result<()> {
    let same = found.eq_ignore_ascii_case(opponent);
    ensure!(same, "{opponent} is not there, only {found}");
    Ok(())
}

fn accept(server: &mut Server, config: &Config) -> Result<Start> {
    note("Waiting for a challenge.");
    let ours = config.variant;
    let mut told = HashMap::new();
    let mut byo_yomi_minutes = 0;
    loop {
        match server.receive()? {
            Message::Tell { from, text } => {
                if let Some(theirs) = Variant::from_terms(&text) {
                    server.send(&format!("tell {from} {}", ours.terms()))?;
                    told.insert(from, theirs);
                }
            }
            Message::Offer(offer) => {
                // Whoever hasn't said otherwise means Go.
                let theirs = told
                    .get(&offer.from)
                    .copied()
                    .unwrap_or(Variant::Go(offer.size));
                let same_board = theirs == ours && offer.size == ours.server_size();
                if same_board && offer.minutes == config.minutes {
                    send_match(server, &offer)?;
                    byo_yomi_minutes = offer.byo_yomi_minutes;
                } else {
                    decline(server, config, &offer.from)?;
                }
            }
            Message::Header(header) => {
                if let Some(color) = our_color(&header, config) {
                    return Ok(Start {
                        header,
                        color,
                        byo_yomi_minutes,
                    });
                }
            }
            Message::Error(text) => note(&format!("The server says {text:?}")),
            _ => {}
        }
    }
}

fn decline(server: &mut Server, config: &Config, challenger: &str) -> Result<()> {
    let (size, minutes) = (config.variant.server_size(), config.minutes);
    let mut wish = format!("size {size} and {minutes} minutes");
    if config.variant.goal().is_some() {
        wish += &format!(", after a tell of: {}", config.variant.terms());
    }
    note(&format!("Declined {challenger}: a challenge needs {wish}"));
    server.send(&format!("tell {challenger} I accept {wish}"))?;
    server.send(&format!("decline {challenger}"))
}

/// The same command challenges and accepts.
fn send_match(server: &mut Server, offer: &Offer) -> Result<()> {
    let Offer {
        from,
        color,
        size,
        minutes,
        byo_yomi_minutes,
    } = offer;
    let color = ["B", "W"][*color as usize];
    server.send(&format!(
        "match {from} {color} {size} {minutes} {byo_yomi_minutes}"
    ))
}

fn our_color(header: &Header, config: &Config) -> Option<Color> {
    let is_ours = |&color: &Color| {
        header.clocks[color as usize]
            .player
            .eq_ignore_ascii_case(&config.user)
    };
    [Color::Black, Color::White].into_iter().find(is_ours)
}
