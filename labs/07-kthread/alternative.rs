// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Lab 7, in another design that the checks must accept.
//!
//! `spawn` waits until the thread has begun. From then on the thread is sure to call its function,
//! so it can take the closure from `spawn`'s stack, and nothing has to be allocated. `sleep` is not
//! interruptible, and so asks `should_stop` itself.

#![deny(unsafe_code)]

#[allow(unused, unsafe_code)]
mod sys;

/// Kernel threads.
///
/// C header: `include/linux/kthread.h`
#[allow(unsafe_code)]
mod kthread {
    use core::cell::Cell;

    use kernel::bindings;
    use kernel::error::from_err_ptr;
    use kernel::prelude::*;
    use kernel::sync::atomic::{Atomic, Full, Relaxed};
    use kernel::sync::Completion;
    use kernel::time::{msecs_to_jiffies, Msecs};
    use kernel::types::NotThreadSafe;

    /// A kernel thread. Dropping this asks the thread to stop, and waits until it has.
    ///
    /// # Invariants
    ///
    /// The pointer is a kernel thread on which nobody has called `kthread_stop`, and this value owns
    /// a reference to it.
    pub(crate) struct Thread(*mut bindings::task_struct);

    // SAFETY: Any thread may stop a kernel thread.
    unsafe impl Send for Thread {}

    /// How the closure gets from `spawn` to the thread.
    #[pin_data]
    struct Handover<F> {
        function: Cell<Option<F>>,
        #[pin]
        taken: Completion,
    }

    /// # Safety
    ///
    /// Only a kernel thread may call this, with a `Handover<F>` that lives until `taken` is
    /// signalled. Nothing else may use `function` until then.
    unsafe extern "C" fn begin<F: FnOnce(&Running)>(handover: *mut c_void) -> c_int {
        let handover = handover.cast::<Handover<F>>();
        // SAFETY: The caller vouches for the pointer, and `taken` is not signalled yet.
        let function = unsafe { &(*handover).function }.take();
        // SAFETY: Likewise. The waiter needs the completion's lock before it can return.
        unsafe { &(*handover).taken }.complete_all();
        if let Some(function) = function {
            // INVARIANT: The caller is a kernel thread.
            function(&Running(NotThreadSafe));
        }
        0
    }

    impl Thread {
        /// Runs `function` in a new thread, which `ps` shows as `name`. It sleeps.
        pub(crate) fn spawn<F>(name: &CStr, function: F) -> Result<Self>
        where
            F: FnOnce(&Running) + Send + 'static,
        {
            pin_init::stack_pin_init!(let handover = pin_init!(Handover {
                function: Cell::new(Some(function)),
                taken <- Completion::new(),
            }));
            // SAFETY: If a thread is made, we wait below until it has signalled. The format takes
            // one C string and is given one, which is copied.
            let task = from_err_ptr(unsafe {
                bindings::kthread_create_on_node(
                    Some(begin::<F>),
                    core::ptr::from_ref::<Handover<F>>(&handover)
                        .cast_mut()
                        .cast(),
                    bindings::NUMA_NO_NODE,
                    c"%s".as_char_ptr(),
                    name.as_char_ptr(),
                )
            })?;
            // SAFETY: The thread can't end before it is woken, and by then we hold a reference.
            unsafe {
                bindings::get_task_struct(task);
                bindings::wake_up_process(task);
            }
            handover.taken.wait_for_completion();
            // INVARIANT: The thread is new, and we took a reference.
            Ok(Self(task))
        }
    }

    impl Drop for Thread {
        fn drop(&mut self) {
            // SAFETY: By the type's invariant the thread has not been stopped, and we own the
            // reference that we then give up.
            unsafe {
                bindings::kthread_stop(self.0);
                bindings::put_task_struct(self.0);
            }
        }
    }

    /// What a thread's function is given: the proof that it runs in a kernel thread.
    ///
    /// # Invariants
    ///
    /// The current task is a kernel thread. `NotThreadSafe` keeps the value from reaching another.
    pub(crate) struct Running(NotThreadSafe);

    impl Running {
        /// Whether the [`Thread`] is being dropped.
        pub(crate) fn should_stop(&self) -> bool {
            // SAFETY: By the type's invariant this is a kernel thread, as the function requires.
            unsafe { bindings::kthread_should_stop() }
        }

        /// Sleeps for `ms` milliseconds, or until the [`Thread`] is dropped if that is sooner.
        pub(crate) fn sleep(&self, ms: Msecs) {
            let jiffies = msecs_to_jiffies(ms).try_into().unwrap_or(c_long::MAX);
            // SAFETY: The current task outlives this call, and all others access the field atomically.
            let state = unsafe { Atomic::from_ptr(&raw mut (*bindings::get_current()).__state) };
            // This is C's `set_current_state`. A stop that comes before it is seen just below. One
            // that comes later sets the state back, so that the sleep ends or never begins.
            state.xchg(bindings::TASK_IDLE, Full);
            if !self.should_stop() {
                // SAFETY: A thread may sleep, and the timeout is not negative.
                unsafe { bindings::schedule_timeout(jiffies) };
            }
            state.store(bindings::TASK_RUNNING, Relaxed);
        }
    }
}

use kernel::fs::File;
use kernel::prelude::*;
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::sync::{new_mutex, Arc, Mutex};

use kthread::{Running, Thread};
use sys::chrdev::Registration;
use sys::fops::Operations;
use sys::sysfs::Attribute;

module! {
    type: Lab,
    name: "kxolab",
    description: "Plays moves in a kernel thread",
    license: "Dual MIT/GPL",
    params: {
        tick_ms: u32 {
            default: 100,
            description: "Milliseconds between moves",
        },
    },
}

/// The `%d` is there on purpose: a name is only text, whatever it contains.
const THREAD_NAME: &CStr = c"kxolab%d";
const MOVES_IN_A_GAME: u64 = 16;

static MOVES: Atomic<u64> = Atomic::new(0);
static PLAYERS: Atomic<i64> = Atomic::new(0);

/// What each thread's closure owns. Players are counted, so a closure that is leaked, or dropped
/// twice, shows in sysfs.
struct Player;

impl Player {
    fn new() -> Self {
        PLAYERS.add(1, Relaxed);
        Self
    }

    fn play(&self, thread: &Running, moves: u64) {
        for _ in 0..moves {
            if thread.should_stop() {
                return;
            }
            MOVES.add(1, Relaxed);
            thread.sleep(module_parameters::tick_ms.value());
        }
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        PLAYERS.add(-1, Relaxed);
    }
}

fn start_playing(moves: u64) -> Result<Thread> {
    let player = Player::new();
    Thread::spawn(THREAD_NAME, move |thread| player.play(thread, moves))
}

#[pin_data]
struct Shared {
    /// The thread never takes this lock, so it may be stopped under it.
    #[pin]
    thread: Mutex<Option<Thread>>,
}

static FILES: &[Attribute<Shared>] = &[
    Attribute::read_only(c"moves", |_, page| {
        writeln!(page, "{}", MOVES.load(Relaxed))
    }),
    Attribute::read_only(c"players", |_, page| {
        writeln!(page, "{}", PLAYERS.load(Relaxed))
    }),
    Attribute::read_write(
        c"control",
        |_, page| writeln!(page, "start game stop cancel"),
        control,
    ),
];

/// Each command replaces the thread, and so drops the one before.
fn control(shared: &Arc<Shared>, command: &[u8]) -> Result {
    let thread = match command.trim_ascii() {
        b"start" => Some(start_playing(u64::MAX)?),
        b"game" => Some(start_playing(MOVES_IN_A_GAME)?),
        b"stop" => None,
        b"cancel" => {
            drop(start_playing(u64::MAX)?);
            None
        }
        _ => return Err(EINVAL),
    };
    *shared.thread.lock() = thread;
    Ok(())
}

/// The device is only a home for the sysfs files.
struct OpenFile;

#[vtable]
impl Operations for OpenFile {
    type Data = Shared;

    fn open(_: Arc<Shared>, _: &File) -> Result<Pin<KBox<Self>>> {
        Ok(KBox::pin(Self, GFP_KERNEL)?)
    }
}

/// The device owns the shared state, so `rmmod` stops the thread before the module's code is freed.
struct Lab {
    _device: Registration<OpenFile>,
}

impl kernel::Module for Lab {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let shared = pin_init!(Shared {
            thread <- new_mutex!(None),
        });
        let shared = Arc::pin_init(shared, GFP_KERNEL)?;
        Ok(Self {
            _device: Registration::new(c"kxolab", FILES, shared)?,
        })
    }
}
