// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The ioctls. Each copies its argument in, takes the lock briefly, and copies its reply out.

use kernel::fs::file::flags::{O_ACCMODE, O_RDWR, O_WRONLY};
use kernel::fs::File;
use kernel::prelude::*;
use kernel::task::might_sleep;
use kernel::transmute::{AsBytes, FromBytes};
use kernel::uaccess::UserSlice;

use crate::arena::Arena;
use crate::engine::search::{Request, Search};
use crate::engine::{PackedBoard, Player, Side};
use crate::file::OpenFile;
use crate::referee::{Refusal, Setting};
use crate::state::{Kxo, State};
use crate::sys::records::bytes_of;
use crate::uapi::{ioctl, Game, HistoryRequest, SearchRequest, TableState};

/// How many games go to user space at a time. They are on the stack.
const GAMES_AT_ONCE: usize = 16;

pub(crate) fn dispatch(open: &OpenFile, file: &File, command: u32, user: UserPtr) -> Result {
    let OpenFile { kxo, id } = open;
    match command {
        ioctl::HISTORY => copy_out(user, history(kxo, copy_in(user)?)?),
        ioctl::TABLE => copy_out(user, table(open, copy_in(user)?)?),
        ioctl::STATS => copy_out(user, kxo.stats()),
        ioctl::GET_SETTINGS => {
            let settings = kxo.lock().referee.settings();
            copy_out(user, settings.record())
        }
        ioctl::SEARCH => copy_out(user, timed_search(kxo, copy_in(user)?)?),

        ioctl::FLAGS => control(kxo, file, user, |state, change| {
            state.referee.change_flags(change, &mut state.readers)
        }),
        ioctl::SET_SETTINGS => control(kxo, file, user, |state, change| {
            state.referee.change_settings(change, &mut state.readers)
        }),
        ioctl::SIT => control(kxo, file, user, |state, seat| {
            state.referee.sit(*id, seat, &mut state.readers)
        }),
        ioctl::LEAVE => control(kxo, file, user, |state, seat| {
            state.referee.leave(*id, seat)
        }),
        ioctl::STEP => {
            require_writable(file)?;
            if !user.as_const_ptr().is_null() {
                return Err(EINVAL);
            }
            Ok(kxo.change(|state, _| state.referee.step())?)
        }
        _ => Err(ENOTTY),
    }
}

fn copy_in<Record: FromBytes>(user: UserPtr) -> Result<Record> {
    UserSlice::new(user, size_of::<Record>()).reader().read()
}

fn copy_out<Record: AsBytes>(user: UserPtr, reply: Record) -> Result {
    UserSlice::new(user, size_of::<Record>())
        .writer()
        .write(&reply)
}

/// The VFS checks the open mode for `write`, but leaves ioctls to the driver.
fn require_writable(file: &File) -> Result {
    match file.flags() & O_ACCMODE {
        O_WRONLY | O_RDWR => Ok(()),
        _ => Err(EBADF),
    }
}

/// An ioctl that changes something.
fn control<Record: FromBytes>(
    kxo: &Kxo,
    file: &File,
    user: UserPtr,
    apply: impl FnOnce(&mut State, Record) -> Result<(), Refusal>,
) -> Result {
    require_writable(file)?;
    let record = copy_in(user)?;
    Ok(kxo.change(|state, _| apply(state, record))?)
}

fn table(open: &OpenFile, request: TableState) -> Result<TableState> {
    if request.reserved != [0; 3] {
        return Err(EINVAL);
    }
    let table = open.kxo.lock().referee.table(request.table, open.id);
    table.ok_or(EINVAL)
}

fn history(kxo: &Kxo, request: HistoryRequest) -> Result<HistoryRequest> {
    if request.reserved != 0 {
        return Err(EINVAL);
    }
    let address = usize::try_from(request.games).map_err(|_| EFAULT)?;
    let room = (request.count as usize).saturating_mul(size_of::<Game>());
    let mut out = UserSlice::new(UserPtr::from_addr(address), room).writer();

    // Games that finish during the call are left for the next, or it might never end.
    let newest = kxo.lock().referee.history().newest();
    let (mut after, mut count) = (request.after, 0);
    let mut batch = [Game::default(); GAMES_AT_ONCE];
    loop {
        let state = kxo.lock();
        let games = state.referee.history().after(after);
        let games = games.take_while(|game| game.id <= newest);
        let mut len = 0;
        for (slot, game) in batch
            .iter_mut()
            .zip(games.take(out.len() / size_of::<Game>()))
        {
            *slot = game;
            after = game.id;
            len += 1;
        }
        drop(state);

        if len == 0 {
            return Ok(HistoryRequest { count, ..request });
        }
        out.write_slice(bytes_of(&batch[..len]))?;
        count += len as u32;
    }
}

/// Runs one search in the caller's own context, for benchmarks.
fn timed_search(kxo: &Kxo, record: SearchRequest) -> Result<SearchRequest> {
    let request = search_request(&record)?;
    // One at a time, or each thread could pin megabytes.
    if core::mem::replace(&mut kxo.lock().timing_a_search, true) {
        return Err(EBUSY);
    }
    let _done = kernel::types::ScopeGuard::new(|| kxo.lock().timing_a_search = false);

    let mut arena = Arena::new(GFP_KERNEL_ACCOUNT)?;
    let began = kxo.now();
    let mut search = Search::new(&request, arena.lend()).ok_or(EINVAL)?;
    loop {
        if let Some(cell) = search.step() {
            return Ok(SearchRequest {
                nodes: search.nodes(),
                ns: kxo.now().saturating_sub(began),
                cell: cell.nibble(),
                ..record
            });
        }
        if current!().signal_pending() {
            // Not ERESTARTSYS: under a periodic signal, restarting might never get to the end.
            return Err(EINTR);
        }
        might_sleep();
    }
}

fn search_request(record: &SearchRequest) -> Result<Request> {
    let side = Side::from_number(record.side.into()).ok_or(EINVAL)?;
    let position = PackedBoard(record.board).unpack(record.goal, side);
    let request = Request {
        position: position
            .filter(|_| record.reserved == [0; 3])
            .ok_or(EINVAL)?,
        player: Player::from_number(record.player.into()).ok_or(EINVAL)?,
        iterations: record.iterations,
        depth: record.depth,
        seed: record.seed,
    };
    let within_limits = Setting::MctsIterations.range().contains(&record.iterations)
        && Setting::NegamaxDepth.range().contains(&record.depth.into());
    within_limits.then_some(request).ok_or(ERANGE)
}
