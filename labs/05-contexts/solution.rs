// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Lab 5: one game, played through three contexts.
//!
//! A timer ticks in a hard interrupt. BH work chooses a cell for each tick, in a softirq. A worker
//! thinks about each move and plays it, in a kernel thread.

#[allow(unused)]
mod sys;

use kernel::fs::File;
use kernel::prelude::*;
use kernel::sync::{new_mutex, new_spinlock_irq, Arc, ArcBorrow, Mutex, SpinLockIrq};
use kernel::time::delay::fsleep;
use kernel::time::hrtimer::{
    ArcHrTimerHandle, HrTimer, HrTimerCallback, HrTimerCallbackContext, HrTimerHandle,
    HrTimerPointer, HrTimerRestart, RelativeMode,
};
use kernel::time::{Delta, Monotonic};
use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};

use sys::chrdev::Registration;
use sys::fops::Operations;
use sys::sysfs::Attribute;
use sys::workqueue::{Flag, OwnedQueue};

module! {
    type: Lab,
    name: "kxolab",
    description: "Lab 5: a timer, BH work and a workqueue",
    license: "Dual MIT/GPL",
    params: {
        tick_ms: u16 {
            default: 100,
            description: "The time between ticks, in milliseconds",
        },
        think_ms: u8 {
            default: 0,
            description: "How long the worker sleeps before each move, in milliseconds",
        },
    },
}

const CELLS: usize = 16;

/// What the three contexts hand on to each other. Always `taken <= chosen <= ticks <= CELLS`.
#[derive(Default)]
struct Plan {
    ticks: usize,
    chosen: usize,
    taken: usize,
    cells: [usize; CELLS],
}

impl Plan {
    /// For the timer: counts a tick. Returns whether the game needs more of them.
    fn tick(&mut self) -> bool {
        self.ticks = CELLS.min(self.ticks + 1);
        self.ticks < CELLS
    }

    /// For the BH work: chooses a cell for every tick that has none yet.
    fn choose(&mut self) {
        for number in self.chosen..self.ticks {
            self.cells[number] = 7 * number % CELLS;
        }
        self.chosen = self.ticks;
    }

    /// For the worker: takes the oldest cell that is chosen and not yet taken.
    fn take(&mut self) -> Option<usize> {
        let cell = *self.cells[..self.chosen].get(self.taken)?;
        self.taken += 1;
        Some(cell)
    }
}

/// The board, packed as in lab 4, and how many moves are on it.
struct Board {
    packed: u32,
    moves: u32,
}

impl Board {
    const EMPTY: Self = Self {
        packed: 0xaaaa_aaaa,
        moves: 0,
    };

    fn play(&mut self, cell: usize) {
        let (shift, side) = (2 * cell, self.moves % 2);
        self.packed = (self.packed & !(0b11 << shift)) | (side << shift);
        self.moves += 1;
    }
}

/// `Game` has two work items. These numbers tell them apart, in its fields and in its traits.
const CHOOSE: u64 = 1;
const PLAY: u64 = 2;

#[pin_data]
struct Game {
    // TASK 1: All three contexts use the plan. Is this the right lock for it?
    //| #[pin]
    //| plan: Mutex<Plan>,
    /// The timer takes this in a hard interrupt, so it must be a spinlock. Everyone else must keep
    /// interrupts off while they hold it, or the timer could spin on top of its own CPU's holder.
    #[pin]
    plan: SpinLockIrq<Plan>,
    // END
    /// Only the worker and sysfs use the board. Both may sleep.
    #[pin]
    board: Mutex<Board>,
    #[pin]
    timer: HrTimer<Self>,
    #[pin]
    choose: Work<Self, CHOOSE>,
    #[pin]
    play: Work<Self, PLAY>,
    bh_queue: OwnedQueue,
    worker_queue: OwnedQueue,
    tick: Delta,
    think: Delta,
}

impl Game {
    fn new() -> Result<Arc<Self>> {
        let game = try_pin_init!(Self {
            // TASK 1: This goes with the type of `plan`.
            //| plan <- new_mutex!(Plan::default()),
            plan <- new_spinlock_irq!(Plan::default()),
            // END
            board <- new_mutex!(Board::EMPTY),
            timer <- HrTimer::new(),
            choose <- new_work!("Game::choose"),
            play <- new_work!("Game::play"),
            bh_queue: OwnedQueue::new(c"kxolab_bh", Flag::Bh | Flag::PerCpu)?,
            worker_queue: OwnedQueue::new(c"kxolab_worker", Flag::Unbound)?,
            tick: Delta::from_millis(module_parameters::tick_ms.value().into()),
            think: Delta::from_millis(module_parameters::think_ms.value().into()),
        });
        Arc::pin_init(game, GFP_KERNEL)
    }
}

// These two macros tell the kernel crate where the fields lie, for its `container_of`.
kernel::impl_has_hr_timer! {
    impl HasHrTimer<Self> for Game {
        mode: RelativeMode<Monotonic>,
        field: self.timer
    }
}

impl_has_work! {
    impl HasWork<Self, CHOOSE> for Game { self.choose }
    impl HasWork<Self, PLAY> for Game { self.play }
}

impl HrTimerCallback for Game {
    type Pointer<'a> = Arc<Self>;

    /// Runs in a hard interrupt.
    fn run(
        game: ArcBorrow<'_, Self>,
        mut timer: HrTimerCallbackContext<'_, Self>,
    ) -> HrTimerRestart {
        // TASK 2: Count the tick, queue `choose`, and fire again unless the game has all its ticks.
        //| HrTimerRestart::NoRestart
        let needs_more = game.plan.lock().tick();
        // The queue gets an `Arc` of its own, which keeps the game alive until the work has run.
        // This fails only if the work is queued already. That run will see this tick too.
        let _ = game.bh_queue.enqueue::<Arc<Self>, CHOOSE>(game.into());
        if !needs_more {
            return HrTimerRestart::NoRestart;
        }
        timer.forward_now(game.tick);
        HrTimerRestart::Restart
        // END
    }
}

impl WorkItem<CHOOSE> for Game {
    type Pointer = Arc<Self>;

    /// Runs in a softirq. Interrupts are on, but it still must not sleep.
    fn run(game: Arc<Self>) {
        // TASK 3: Choose the cells, and queue `play`.
        game.plan.lock().choose();
        let _ = game.worker_queue.enqueue::<_, PLAY>(game.clone());
        // END
    }
}

impl WorkItem<PLAY> for Game {
    type Pointer = Arc<Self>;

    /// Runs in a kernel thread, which may sleep. It never runs twice at once.
    fn run(game: Arc<Self>) {
        // TASK 4: For each cell that is chosen, sleep for `think` and then play it.
        // One run can stand for many calls of `enqueue`, so it takes all that there is.
        loop {
            // The guard is dropped at the end of this statement. In a `while let`, it would live
            // through the loop's body, and we would sleep with the spinlock held.
            let Some(cell) = game.plan.lock().take() else {
                return;
            };
            fsleep(game.think);
            game.board.lock().play(cell);
        }
        // END
    }
}

struct Lab {
    /// Keeps the timer going. `cancel`, or dropping it, stops the timer and waits for its callback.
    timer: ArcHrTimerHandle<Game>,
    game: Arc<Game>,
    _device: Registration<OpenFile>,
}

impl kernel::Module for Lab {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let game = Game::new()?;
        let device = Registration::new(c"kxolab", FILES, game.clone())?;
        // The timer starts after the last step that can fail, so a failure has nothing to stop.
        let timer = game.clone().start(game.tick);
        Ok(Self {
            timer,
            game,
            _device: device,
        })
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // TASK 5: Stop all three contexts. When this returns, the module's code is freed.
        // Each stage is stopped before the one that it feeds, so nothing can queue work again.
        self.timer.cancel();
        self.game.bh_queue.drain();
        self.game.worker_queue.drain();
        // END
        let (ticks, moves) = self.game.progress();
        pr_info!("stopped after {ticks} ticks and {moves} moves\n");
    }
}

impl Game {
    fn progress(&self) -> (usize, u32) {
        // Two statements, so that the first lock is released before the second is taken.
        let ticks = self.plan.lock().ticks;
        let moves = self.board.lock().moves;
        (ticks, moves)
    }
}

static FILES: &[Attribute<Game>] = &[
    Attribute::read_only(c"ticks", |game, page| {
        writeln!(page, "{}", game.progress().0)
    }),
    Attribute::read_only(c"moves", |game, page| {
        writeln!(page, "{}", game.progress().1)
    }),
    Attribute::read_only(c"board", |game, page| {
        writeln!(page, "{:#010x}", game.board.lock().packed)
    }),
];

/// The sysfs files belong to a device. This one can be opened, and no more.
struct OpenFile;

#[vtable]
impl Operations for OpenFile {
    type Data = Game;

    fn open(_game: Arc<Game>, _file: &File) -> Result<Pin<KBox<Self>>> {
        Ok(KBox::pin(Self, GFP_KERNEL)?)
    }
}
