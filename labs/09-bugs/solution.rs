// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Lab 9: four small drivers. The parameter `driver` chooses which of them becomes `/dev/kxolab`.

#[allow(unused)]
mod sys;

use kernel::prelude::*;

use sys::chrdev::Registration;

module! {
    type: Lab,
    name: "kxolab",
    description: "Lab 9: four drivers",
    license: "Dual MIT/GPL",
    params: {
        driver: u8 {
            default: 1,
            description: "1 is score, 2 is table, 3 is clock and 4 is turn",
        },
    },
}

enum Lab {
    Score {
        _driver: Registration<score::OpenFile>,
    },
    Table {
        _driver: Registration<table::OpenFile>,
    },
    Clock {
        _driver: clock::Driver,
    },
    Turn {
        _driver: Registration<turn::OpenFile>,
    },
}

impl kernel::Module for Lab {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        match module_parameters::driver.value() {
            1 => score::start().map(|_driver| Self::Score { _driver }),
            2 => table::start().map(|_driver| Self::Table { _driver }),
            3 => clock::start().map(|_driver| Self::Clock { _driver }),
            4 => turn::start().map(|_driver| Self::Turn { _driver }),
            _ => Err(EINVAL),
        }
    }
}

/// Driver 1 keeps the score. Writing `O` or `X` counts a game for that side. Three games win a
/// match, and the next one starts from 0 to 0. The sysfs file `score` shows games, then matches.
mod score {
    use kernel::fs::File;
    use kernel::prelude::*;
    use kernel::sync::{new_mutex, Arc, Mutex};
    use kernel::uaccess::UserSliceReader;

    use crate::sys::{chrdev::Registration, fops::Operations, sysfs::Attribute};

    #[derive(Default)]
    pub(crate) struct Score {
        games: [u8; 2],
        matches: [u32; 2],
    }

    impl Score {
        /// Counts a game. Returns the side, if it has won the match with that.
        fn add_game(&mut self, side: usize) -> Option<usize> {
            self.games[side] += 1;
            (self.games[side] == 3).then_some(side)
        }

        fn add_match(&mut self, side: usize) {
            self.games = [0; 2];
            self.matches[side] = self.matches[side].saturating_add(1);
        }
    }

    pub(crate) struct OpenFile {
        score: Arc<Mutex<Score>>,
    }

    impl OpenFile {
        // TASK
        //| fn count_game(&self, side: usize) {
        //|     if let Some(winner) = self.score.lock().add_game(side) {
        //|         self.end_match(winner);
        //|     }
        //| }
        //|
        //| #[inline(never)]
        //| fn end_match(&self, winner: usize) {
        //|     self.score.lock().add_match(winner);
        //| }
        /// A mutex can't be taken twice, so both changes go through one guard. Unlocking between
        /// them would end the deadlock too, but let another writer count a fourth game.
        fn count_game(&self, side: usize) {
            let mut score = self.score.lock();
            if let Some(winner) = score.add_game(side) {
                score.add_match(winner);
            }
        }
        // END
    }

    #[vtable]
    impl Operations for OpenFile {
        type Data = Mutex<Score>;

        fn open(score: Arc<Mutex<Score>>, _file: &File) -> Result<Pin<KBox<Self>>> {
            Ok(KBox::pin(Self { score }, GFP_KERNEL)?)
        }

        fn write(&self, _file: &File, mut data: UserSliceReader) -> Result<usize> {
            match data.read::<u8>()? {
                b'O' => self.count_game(0),
                b'X' => self.count_game(1),
                _ => return Err(EINVAL),
            }
            Ok(1)
        }
    }

    static FILES: &[Attribute<Mutex<Score>>] = &[Attribute::read_only(c"score", |score, page| {
        let Score { games, matches } = *score.lock();
        let ([games_o, games_x], [matches_o, matches_x]) = (games, matches);
        writeln!(page, "{games_o}-{games_x} {matches_o}-{matches_x}")
    })];

    pub(crate) fn start() -> Result<Registration<OpenFile>> {
        let score = Arc::pin_init(new_mutex!(Score::default()), GFP_KERNEL)?;
        Registration::new(c"kxolab", FILES, score)
    }
}

/// Driver 2 gives each open file a table, with memory for a search. Writing a letter seats a player
/// of that name, and reading gives the name back.
mod table {
    use kernel::fs::File;
    use kernel::prelude::*;
    use kernel::sizes::SZ_128K;
    use kernel::sync::{new_mutex, Arc, Mutex};
    use kernel::uaccess::{UserSliceReader, UserSliceWriter};

    use crate::sys::{chrdev::Registration, fops::Operations};

    #[pin_data]
    struct Table {
        _search_memory: KVVec<u8>,
        #[pin]
        seat: Mutex<Option<Arc<Player>>>,
    }

    struct Player {
        name: u8,
        /// Where the player sits, and finds the memory for its search.
        _table: Arc<Table>,
    }

    pub(crate) struct OpenFile {
        table: Arc<Table>,
    }

    // TASK
    /// The table holds its player, who holds the table, so neither count can reach 0 by itself. The
    /// kernel's `Arc` has no `Weak`. The one who owns the cycle has to break it.
    impl Drop for OpenFile {
        fn drop(&mut self) {
            *self.table.seat.lock() = None;
        }
    }

    // END
    #[vtable]
    impl Operations for OpenFile {
        type Data = ();

        fn open(_: Arc<()>, _file: &File) -> Result<Pin<KBox<Self>>> {
            let table = try_pin_init!(Table {
                // Each `open` takes this much, so it is charged to the caller's cgroup.
                _search_memory: KVVec::with_capacity(SZ_128K, GFP_KERNEL_ACCOUNT)?,
                seat <- new_mutex!(None),
            });
            let table = Arc::pin_init(table, GFP_KERNEL)?;
            Ok(KBox::pin(Self { table }, GFP_KERNEL)?)
        }

        fn write(&self, _file: &File, mut data: UserSliceReader) -> Result<usize> {
            let player = Player {
                name: data.read()?,
                _table: self.table.clone(),
            };
            let player = Arc::new(player, GFP_KERNEL)?;
            *self.table.seat.lock() = Some(player);
            Ok(1)
        }

        fn read(&self, _file: &File, mut out: UserSliceWriter) -> Result<usize> {
            let name = self.table.seat.lock().as_ref().ok_or(ENODATA)?.name;
            out.write(&name)?;
            Ok(1)
        }
    }

    pub(crate) fn start() -> Result<Registration<OpenFile>> {
        Registration::new(c"kxolab", &[], Arc::new((), GFP_KERNEL)?)
    }
}

/// Driver 3 is a chess clock. Its timer ticks eight times, and notes how late each tick was. The
/// sysfs file `lateness` shows the notes, in microseconds.
mod clock {
    use kernel::fs::File;
    use kernel::prelude::*;
    use kernel::sync::{new_spinlock_irq, Arc, ArcBorrow, SpinLockIrq};
    use kernel::time::hrtimer::{
        ArcHrTimerHandle, HrTimer, HrTimerCallback, HrTimerCallbackContext, HrTimerPointer,
        HrTimerRestart, RelativeMode,
    };
    use kernel::time::{Delta, Monotonic};

    use crate::sys::{chrdev::Registration, fops::Operations, sysfs::Attribute};

    const TICKS: usize = 8;
    const PERIOD: Delta = Delta::from_millis(10);

    #[pin_data]
    struct Clock {
        #[pin]
        timer: HrTimer<Self>,
        #[pin]
        notes: SpinLockIrq<KVec<i64>>,
    }

    impl Clock {
        fn new() -> impl PinInit<Self, Error> {
            try_pin_init!(Self {
                timer <- HrTimer::new(),
                // TASK
                //| notes <- new_spinlock_irq!(KVec::new()),
                // All the memory is allocated here, where sleeping for it is allowed.
                notes <- new_spinlock_irq!(KVec::with_capacity(TICKS, GFP_KERNEL)?),
                // END
            })
        }

        /// Returns whether there is room for more notes.
        #[inline(never)]
        fn note(&self, lateness: Delta) -> bool {
            let mut notes = self.notes.lock();
            // TASK
            //| let noted = notes.push(lateness.as_micros_ceil(), GFP_KERNEL);
            // This never allocates. `push` with `GFP_ATOMIC` would not sleep either, but it can
            // fail, and it draws on reserves that are meant for those who have no other way.
            let noted = notes.push_within_capacity(lateness.as_micros_ceil());
            // END
            noted.is_ok() && notes.len() < TICKS
        }
    }

    kernel::impl_has_hr_timer! {
        impl HasHrTimer<Self> for Clock {
            mode: RelativeMode<Monotonic>,
            field: self.timer
        }
    }

    impl HrTimerCallback for Clock {
        type Pointer<'a> = Arc<Self>;

        fn run(
            clock: ArcBorrow<'_, Self>,
            mut timer: HrTimerCallbackContext<'_, Self>,
        ) -> HrTimerRestart {
            if !clock.note(clock.timer.expires().elapsed()) {
                return HrTimerRestart::NoRestart;
            }
            timer.forward_now(PERIOD);
            HrTimerRestart::Restart
        }
    }

    struct OpenFile;

    #[vtable]
    impl Operations for OpenFile {
        type Data = Clock;

        fn open(_: Arc<Clock>, _file: &File) -> Result<Pin<KBox<Self>>> {
            Ok(KBox::pin(Self, GFP_KERNEL)?)
        }
    }

    static FILES: &[Attribute<Clock>] = &[Attribute::read_only(c"lateness", |clock, page| {
        let notes = clock.notes.lock();
        notes.iter().try_for_each(|note| writeln!(page, "{note}"))
    })];

    pub(crate) struct Driver {
        _device: Registration<OpenFile>,
        _timer: ArcHrTimerHandle<Clock>,
    }

    pub(crate) fn start() -> Result<Driver> {
        let clock = Arc::pin_init(Clock::new(), GFP_KERNEL)?;
        Ok(Driver {
            _device: Registration::new(c"kxolab", FILES, clock.clone())?,
            _timer: clock.start(PERIOD),
        })
    }
}

/// Driver 4 passes a move from a writer to a reader. A reader that finds none ponders for a while,
/// as a chess engine does on its opponent's time, and then waits.
mod turn {
    use kernel::fs::File;
    use kernel::prelude::*;
    use kernel::sync::{new_condvar, new_mutex, Arc, CondVar, Mutex};
    use kernel::time::{delay::fsleep, Delta};
    use kernel::uaccess::{UserSliceReader, UserSliceWriter};

    use crate::sys::{chrdev::Registration, fops::Operations};

    #[pin_data]
    pub(crate) struct Turn {
        #[pin]
        cell: Mutex<Option<u8>>,
        #[pin]
        has_move: CondVar,
    }

    impl Turn {
        /// It takes long, so it must be called with no lock held.
        fn ponder(&self) {
            fsleep(Delta::from_millis(150));
        }

        #[inline(never)]
        fn take_move(&self) -> Result<u8> {
            if let Some(cell) = self.cell.lock().take() {
                return Ok(cell);
            }
            self.ponder();
            let mut slot = self.cell.lock();
            loop {
                // TASK
                //| if self.has_move.wait_interruptible(&mut slot) {
                //|     return Err(ERESTARTSYS);
                //| }
                //| if let Some(cell) = slot.take() {
                //|     return Ok(cell);
                //| }
                // A wake-up reaches only those who are asleep already. What we saw before we
                // unlocked is stale, so we look again, under the same hold of the lock as the wait.
                if let Some(cell) = slot.take() {
                    return Ok(cell);
                }
                if self.has_move.wait_interruptible(&mut slot) {
                    return Err(ERESTARTSYS);
                }
                // END
            }
        }
    }

    pub(crate) struct OpenFile {
        turn: Arc<Turn>,
    }

    #[vtable]
    impl Operations for OpenFile {
        type Data = Turn;

        fn open(turn: Arc<Turn>, _file: &File) -> Result<Pin<KBox<Self>>> {
            Ok(KBox::pin(Self { turn }, GFP_KERNEL)?)
        }

        fn write(&self, _file: &File, mut data: UserSliceReader) -> Result<usize> {
            let cell = data.read()?;
            *self.turn.cell.lock() = Some(cell);
            // `notify_one` could pick a reader that a signal is about to take away.
            self.turn.has_move.notify_all();
            Ok(1)
        }

        fn read(&self, _file: &File, mut out: UserSliceWriter) -> Result<usize> {
            let cell = self.turn.take_move()?;
            if let Err(error) = out.write(&cell) {
                // The move goes back, unless a newer one has come.
                self.turn.cell.lock().get_or_insert(cell);
                self.turn.has_move.notify_all();
                return Err(error);
            }
            Ok(1)
        }
    }

    pub(crate) fn start() -> Result<Registration<OpenFile>> {
        let turn = pin_init!(Turn {
            cell <- new_mutex!(None),
            has_move <- new_condvar!(),
        });
        Registration::new(c"kxolab", &[], Arc::pin_init(turn, GFP_KERNEL)?)
    }
}
