// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The record that `read` returns and `write` takes.

use super::layout::records;

records! {
    /// Something that has happened. Fields that a kind doesn't use are zero.
    pub struct Event as kxo_event {
        /// The packed board after the event, unless the kind says otherwise.
        pub board: u32,
        /// The table, from 0.
        pub table: u8,
        /// One of the constants below. Skip kinds that you don't know.
        pub kind: u8,
        /// 0 for O, 1 for X, or [`NOBODY`](super::NOBODY).
        pub side: u8,
        /// 0 for A1 to 15 for D4, unless the kind says otherwise.
        pub cell: u8,
    }
}

impl Event {
    /// The table as it stands: `side` is to move and `cell` is the goal. Also starts each game.
    pub const SYNC: u8 = 0;
    /// `side` played `cell`.
    pub const MOVE: u8 = 1;
    /// `side` won.
    pub const WIN: u8 = 2;
    /// The game was drawn; `side` is [`NOBODY`](super::NOBODY).
    pub const DRAW: u8 = 3;
    /// This reader fell behind and missed `board` events.
    pub const LOST: u8 = 4;
    /// Flags or settings changed; `board` holds the flags.
    pub const CONFIG: u8 = 5;
    /// To a seat's owner: `side` is due to move in `board`.
    pub const TURN: u8 = 6;

    /// The size of the record in bytes.
    pub const SIZE: usize = 8;

    /// The record that these bytes hold.
    pub const fn from_bytes([b0, b1, b2, b3, table, kind, side, cell]: [u8; Self::SIZE]) -> Self {
        Self {
            board: u32::from_ne_bytes([b0, b1, b2, b3]),
            table,
            kind,
            side,
            cell,
        }
    }

    /// The bytes of the record.
    pub const fn to_bytes(self) -> [u8; Self::SIZE] {
        let [b0, b1, b2, b3] = self.board.to_ne_bytes();
        [b0, b1, b2, b3, self.table, self.kind, self.side, self.cell]
    }

    /// The record that answers this TURN with `cell`.
    pub const fn answer(self, cell: u8) -> Self {
        Self {
            kind: Self::MOVE,
            cell,
            ..self
        }
    }
}
