// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The errno for each of the referee's refusals.

use kernel::prelude::*;

use crate::referee::Refusal;
use crate::sys::compat;

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Malformed | Refusal::CellTaken => EINVAL,
            Refusal::OutOfRange => ERANGE,
            Refusal::SeatTaken | Refusal::NotFrozen => EBUSY,
            Refusal::NotYourSeat => EPERM,
            Refusal::Frozen => EAGAIN,
            Refusal::Stale => compat::estale(),
        }
    }
}
