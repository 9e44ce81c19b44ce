// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How the referee's events and refusals get out.

use core::fmt;

use crate::uapi::Event;

/// Tells one open file from another. The caller picks the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(pub u64);

/// Who is to get an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipients {
    /// Every open file.
    Everyone,
    /// Just these files; one that is named twice still gets the event once.
    Only([Option<FileId>; 2]),
}

impl Recipients {
    pub(super) const fn one(file: FileId) -> Self {
        Self::Only([Some(file), None])
    }

    /// Whether `file` is among them.
    pub fn include(self, file: FileId) -> bool {
        match self {
            Self::Everyone => true,
            Self::Only(files) => files.contains(&Some(file)),
        }
    }
}

/// Takes the referee's events: the readers' kfifos in the module, a plain queue in the client.
pub trait Audience {
    /// Delivers `event`, without waiting for anyone.
    fn send(&mut self, to: Recipients, event: Event);
}

/// Why the referee changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The request makes no sense: `EINVAL`.
    Malformed,
    /// A setting is outside its range: `ERANGE`.
    OutOfRange,
    /// Another file has the seat: `EBUSY`.
    SeatTaken,
    /// A step was asked for while the games run: `EBUSY`.
    NotFrozen,
    /// This file doesn't have the seat: `EPERM`.
    NotYourSeat,
    /// No TURN is outstanding for that board: `ESTALE`.
    Stale,
    /// The cell has a stone: `EINVAL`.
    CellTaken,
    /// A game was to start while the games are frozen: `EAGAIN`.
    Frozen,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => "the request is malformed",
            Self::OutOfRange => "a setting is out of range",
            Self::SeatTaken => "someone else has that seat",
            Self::NotFrozen => "the games are not frozen",
            Self::NotYourSeat => "that seat is not yours",
            Self::Stale => "no move is due on that board",
            Self::CellTaken => "that cell is taken",
            Self::Frozen => "the games are frozen",
        })
    }
}

impl core::error::Error for Refusal {}
