// SPDX-License-Identifier: GPL-2.0 OR MIT

//! An open file on the device.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr;
use std::time::Duration;

use kxo_core::engine::rl::WEIGHT_COUNT;
use kxo_core::engine::search::Request;
use kxo_core::engine::{PackedBoard, Player, Side};
use kxo_core::uapi::{
    ioctl, Event, FlagChange, Game, HistoryRequest, Latency, LearnerState, MoveTime, Pipeline,
    PlayerStats, SearchRequest, Seat, Settings, StartRequest, Stats, TableState, Traffic, Waiting,
    WeightsRequest, FIFO_EVENTS, HISTORY_GAMES,
};
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};

use super::{OpenError, PATH, SYSFS};

/// An open `/dev/kxo` that never blocks. Wait on it with `poll`, or with [`Device::wait`].
///
/// Errors carry the module's errno; `Documentation/abi.md` lists them.
#[derive(Debug)]
pub struct Device(File);

impl Device {
    /// Opens the device for watching and changing.
    pub fn open() -> Result<Self, OpenError> {
        Self::open_with(OpenOptions::new().read(true).write(true))
    }

    /// Opens the device for watching only.
    pub fn open_read_only() -> Result<Self, OpenError> {
        Self::open_with(OpenOptions::new().read(true))
    }

    fn open_with(options: &mut OpenOptions) -> Result<Self, OpenError> {
        let sysfs = Path::new(SYSFS);
        if OpenError::other_kxo_is_loaded(sysfs) {
            return Err(OpenError::OtherKxo);
        }
        let file = options.custom_flags(libc::O_NONBLOCK).open(PATH);
        file.map(Self).map_err(|e| OpenError::explain(e, sysfs))
    }

    /// Waits until there are events. `false` if `timeout` passed or a signal came first.
    pub fn wait(&self, timeout: Duration) -> io::Result<bool> {
        let timeout = PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], timeout) {
            Ok(ready) => Ok(ready > 0),
            Err(Errno::EINTR) => Ok(false),
            Err(errno) => Err(errno.into()),
        }
    }

    /// The events that are waiting, which may be none. One call takes at most a fifo's worth.
    pub fn events(&self) -> io::Result<Vec<Event>> {
        let mut bytes = [0; FIFO_EVENTS * Event::SIZE];
        let len = match (&self.0).read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => 0,
            result => result?,
        };
        let records = bytes[..len].chunks_exact(Event::SIZE);
        Ok(records
            .flat_map(<[u8; Event::SIZE]>::try_from)
            .map(Event::from_bytes)
            .collect())
    }

    /// Writes a move, as made by [`Event::answer`]. `ESTALE` means that the TURN was withdrawn.
    pub fn play(&self, answer: Event) -> io::Result<()> {
        (&self.0).write_all(&answer.to_bytes())
    }

    /// Up to `count` finished games with an id greater than `after`, oldest first.
    pub fn history(&self, after: u64, count: usize) -> io::Result<Vec<Game>> {
        let mut games = vec![Game::default(); count.min(HISTORY_GAMES)];
        let request = HistoryRequest {
            after,
            games: games.as_mut_ptr().expose_provenance() as u64,
            count: games.len() as u32,
            reserved: 0,
        };
        // SAFETY: HISTORY takes this record, and writes at most `count` games to the address in
        // it, where `games` has that many.
        let reply = unsafe { self.ioctl(ioctl::HISTORY, request) }?;
        games.truncate(reply.count as usize);
        Ok(games)
    }

    /// Sets and clears flags in one step.
    pub fn change_flags(&self, set: u32, clear: u32) -> io::Result<()> {
        // SAFETY: FLAGS takes this record.
        unsafe { self.ioctl(ioctl::FLAGS, FlagChange { set, clear }) }.map(drop)
    }

    /// Takes a seat, naming `player`, by its number, for the history.
    pub fn sit(&self, table: u8, side: Side, player: u8) -> io::Result<()> {
        // SAFETY: SIT takes this record.
        unsafe { self.ioctl(ioctl::SIT, seat(table, side, player)) }.map(drop)
    }

    /// Chooses the built-in player opposite this file's seat at `side`, from the table's next game
    /// until the seat is handed back.
    pub fn choose_opponent(&self, table: u8, side: Side, opponent: Player) -> io::Result<()> {
        // SAFETY: OPPONENT takes this record.
        unsafe { self.ioctl(ioctl::OPPONENT, seat(table, side, opponent as u8)) }.map(drop)
    }

    /// Hands a seat back. Dropping the device hands back all of them.
    pub fn leave(&self, table: u8, side: Side) -> io::Result<()> {
        // SAFETY: LEAVE takes this record.
        unsafe { self.ioctl(ioctl::LEAVE, seat(table, side, 0)) }.map(drop)
    }

    /// Reserves a table at which this file has both seats, and starts a game there. It differs
    /// from the module's games in the settings that `settings.which` names.
    pub fn start(&self, table: u8, settings: Settings) -> io::Result<()> {
        let request = StartRequest {
            table: table.into(),
            reserved: 0,
            settings,
        };
        // SAFETY: START takes this record.
        unsafe { self.ioctl(ioctl::START, request) }.map(drop)
    }

    /// A table's game so far.
    pub fn table(&self, table: u8) -> io::Result<TableState> {
        let request = TableState {
            table: table.into(),
            ..TableState::default()
        };
        // SAFETY: TABLE takes this record.
        unsafe { self.ioctl(ioctl::TABLE, request) }
    }

    /// The seat, if any, for whose move a table stands still.
    pub fn waiting(&self, table: u8) -> io::Result<Waiting> {
        let request = Waiting {
            table: table.into(),
            ..Waiting::default()
        };
        // SAFETY: WAITING takes this record.
        unsafe { self.ioctl(ioctl::WAITING, request) }
    }

    /// The counters and loads.
    pub fn stats(&self) -> io::Result<Stats> {
        // SAFETY: STATS takes this record.
        unsafe { self.ioctl(ioctl::STATS, Stats::default()) }
    }

    /// The figures of the player with this number. `EINVAL` if the module has no such player.
    pub fn player_stats(&self, player: u32) -> io::Result<PlayerStats> {
        let request = PlayerStats {
            player,
            ..PlayerStats::default()
        };
        // SAFETY: PLAYER takes this record.
        unsafe { self.ioctl(ioctl::PLAYER, request) }
    }

    /// What the moves of the player with this number have cost.
    pub fn move_time(&self, player: u32) -> io::Result<MoveTime> {
        let request = MoveTime {
            player,
            ..MoveTime::default()
        };
        // SAFETY: MOVE_TIME takes this record.
        unsafe { self.ioctl(ioctl::MOVE_TIME, request) }
    }

    /// How late the timer fires, and how long searches wait.
    pub fn latency(&self) -> io::Result<Latency> {
        // SAFETY: LATENCY takes this record.
        unsafe { self.ioctl(ioctl::LATENCY, Latency::default()) }
    }

    /// The figures of each stage that a move passes through.
    pub fn pipeline(&self) -> io::Result<Pipeline> {
        // SAFETY: PIPELINE takes this record.
        unsafe { self.ioctl(ioctl::PIPELINE, Pipeline::default()) }
    }

    /// How much has crossed between the module and user space, through all files.
    pub fn traffic(&self) -> io::Result<Traffic> {
        // SAFETY: TRAFFIC takes this record.
        unsafe { self.ioctl(ioctl::TRAFFIC, Traffic::default()) }
    }

    /// How far `rl` has got.
    pub fn learner(&self) -> io::Result<LearnerState> {
        // SAFETY: LEARNER takes this record.
        unsafe { self.ioctl(ioctl::LEARNER, LearnerState::default()) }
    }

    /// Reads the weights of `rl`, and returns how many games of each goal they were learnt from.
    pub fn get_weights(&self, weights: &mut [i16; WEIGHT_COUNT]) -> io::Result<[u64; 2]> {
        let request = weights_request(weights.as_mut_ptr(), [0; 2]);
        // SAFETY: GET_WEIGHTS takes this record, and writes `count` weights to the address in it,
        // where `weights` has that many.
        Ok(unsafe { self.ioctl(ioctl::GET_WEIGHTS, request) }?.games)
    }

    /// Replaces the weights of `rl`, and its counts of games.
    pub fn set_weights(&self, weights: &[i16; WEIGHT_COUNT], games: [u64; 2]) -> io::Result<()> {
        let request = weights_request(weights.as_ptr(), games);
        // SAFETY: SET_WEIGHTS takes this record, and only reads from the address in it.
        unsafe { self.ioctl(ioctl::SET_WEIGHTS, request) }.map(drop)
    }

    /// The settings.
    pub fn settings(&self) -> io::Result<Settings> {
        // SAFETY: GET_SETTINGS takes this record.
        unsafe { self.ioctl(ioctl::GET_SETTINGS, Settings::default()) }
    }

    /// Changes the settings that `change.which` names, as in `Setting::Goal.to(4)`.
    pub fn change_settings(&self, change: Settings) -> io::Result<()> {
        // SAFETY: SET_SETTINGS takes this record.
        unsafe { self.ioctl(ioctl::SET_SETTINGS, change) }.map(drop)
    }

    /// Lets each table make one move. The games must be frozen.
    pub fn step(&self) -> io::Result<()> {
        // SAFETY: STEP touches no memory of the caller's.
        let status = unsafe { libc::ioctl(self.0.as_raw_fd(), ioctl::STEP as _, 0usize) };
        Ok(Errno::result(status).map(drop)?)
    }

    /// Runs a search of a 4x4 position inside the kernel. The reply has its move, nodes and time.
    pub fn search(&self, request: &Request) -> io::Result<SearchRequest> {
        let position = &request.position;
        if position.rules().size() != 4 {
            return Err(Errno::EINVAL.into());
        }
        let request = SearchRequest {
            seed: request.seed,
            board: PackedBoard::pack(position).0,
            iterations: request.iterations,
            side: position.to_move() as u8,
            goal: position.rules().goal(),
            player: request.player as u8,
            depth: request.depth,
            ..SearchRequest::default()
        };
        // SAFETY: SEARCH takes this record.
        unsafe { self.ioctl(ioctl::SEARCH, request) }
    }

    /// Passes `record` to the module, and returns it as the module left it.
    ///
    /// # Safety
    ///
    /// `Record` must be the record that `command` takes, and any address in it must be valid for
    /// what `command` writes there.
    unsafe fn ioctl<Record>(&self, command: u32, mut record: Record) -> io::Result<Record> {
        let argument = ptr::from_mut(&mut record);
        // SAFETY: By the contract the kernel writes only within `record` and the memory it names.
        // Records are all integers, so whatever it writes is a valid value.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), command as _, argument) })?;
        Ok(record)
    }
}

impl AsFd for Device {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn weights_request(weights: *const i16, games: [u64; 2]) -> WeightsRequest {
    WeightsRequest {
        games,
        weights: weights.expose_provenance() as u64,
        count: WEIGHT_COUNT as u32,
        reserved: 0,
    }
}

fn seat(table: u8, side: Side, player: u8) -> Seat {
    Seat {
        table: table.into(),
        side: side as u32,
        player: player.into(),
        reserved: 0,
    }
}
