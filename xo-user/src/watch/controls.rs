// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The keys that steer the games. Each is an ioctl, so whoever may open the device may use them.
//!
//! They start from the source's values, not the session's copy, so that two keys in quick
//! succession both count.

use std::io::ErrorKind;

use anyhow::Result;
use kxo_core::referee::{Setting, ValidSettings};
use kxo_core::uapi::{DISPLAY, END, RESUME};
use kxo_terminal::Key;

use crate::session::Session;
use crate::source::{accepted, Source};
use crate::widgets::page::Notice;

/// The values of `tick_ms` that + and - go through.
const TICKS_MS: [u32; 11] = [0, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

/// Acts on a key, and gives what the screen is to say about it. `None` if it is not one of these.
pub fn act(session: &mut Session, key: Key) -> Result<Option<Notice>> {
    let source = &mut *session.source;
    match key {
        Key::Ctrl('p') => toggle(source, DISPLAY)?,
        Key::Char(' ') => toggle(source, RESUME)?,
        Key::Char('e') => toggle(source, END)?,
        Key::Char('s') => step(source)?,
        Key::Char('+' | '=') => change_speed(source, true)?,
        Key::Char('-' | '_') => change_speed(source, false)?,
        Key::Ctrl('r') => return move_ais(session).map(Some),
        Key::Char('o') => return cycle(source, Setting::PlayerO).map(Some),
        Key::Char('x') => return cycle(source, Setting::PlayerX).map(Some),
        Key::Char('g') => return cycle(source, Setting::Goal).map(Some),
        _ => return Ok(None),
    }
    Ok(Some(Notice::default()))
}

fn toggle(source: &mut dyn Source, flag: u32) -> Result<()> {
    let was_set = source.stats()?.flags & flag;
    Ok(source.change_flags(flag ^ was_set, was_set)?)
}

fn move_ais(session: &mut Session) -> Result<Notice> {
    if !session.source.is_module() {
        return Ok(Notice::new("No module: the AIs stay in the client"));
    }
    if session.seats() > 0 {
        session.leave_seats()?;
        return Ok(Notice::default());
    }
    session.take_seats()?;
    let all = 2 * session.tables.len();
    Ok(match all - session.seats() {
        0 => Notice::default(),
        taken => Notice::new(format!("Other programs have {taken} of {all} seats")),
    })
}

fn step(source: &mut dyn Source) -> Result<()> {
    // Freezing again would withdraw the step before this one.
    if !accepted(source.step(), ErrorKind::ResourceBusy)? {
        source.change_flags(0, RESUME)?;
        accepted(source.step(), ErrorKind::ResourceBusy)?;
    }
    Ok(())
}

fn change_speed(source: &mut dyn Source, faster: bool) -> Result<()> {
    let now = source.settings()?.tick_ms;
    let next = match faster {
        true => TICKS_MS.into_iter().rfind(|&tick| tick < now),
        false => TICKS_MS.into_iter().find(|&tick| tick > now),
    };
    Ok(source.change_settings(Setting::TickMs.to(next.unwrap_or(now)))?)
}

/// Gives a setting its next value, or after the last its first.
fn cycle(source: &mut dyn Source, setting: Setting) -> Result<Notice> {
    let now = ValidSettings::default().changed(source.settings()?)?;
    let (first, last) = setting.range().into_inner();
    let next = (now.get(setting) + 1..=last).find(|&next| setting.accepts(next));
    source.change_settings(setting.to(next.unwrap_or(first)))?;
    Ok(Notice::new("Changed from each table's next game"))
}
