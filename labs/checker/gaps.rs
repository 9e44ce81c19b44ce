// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Runs one call in the middle of another, at each point where that could matter.
//!
//! The gap between a load and a store, or between two holds of a lock, lasts nanoseconds. Two threads
//! that merely run side by side seldom meet in it. So a hardware watchpoint is set on one word of the
//! module's memory. When the first call touches that word, a real-time thread on the same CPU wakes,
//! takes the CPU and makes the second call. If that has to wait for a lock, it goes on at the instant
//! of the unlock. This is repeated for each touch of each word.
//!
//! QEMU 7.2's emulation doesn't count an atomic instruction, such as `cmpxchg`, as a touch. So it has no
//! gap after one of those.
//!
//! Watchpoints take x86. On arm64, the kernel steps over a watchpoint in a way that a preemption upsets, so
//! there the two calls only start together on the two CPUs, many times.

use std::num::NonZero;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, Once};
use std::time::{Duration, Instant};
use std::{hint, thread};

use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags, PollTimeout};
use nix::sys::eventfd::EventFd;
use nix::sys::mman::{mmap, munmap, MapFlags, ProtFlags};
use perf_event_open_sys::{bindings as perf, perf_event_open};

use crate::allocations::Allocations;
use crate::check::{quietly, say, step, Outcome};
use crate::kernel::slowness;
use crate::perf::HAS_WATCHPOINTS;
use crate::scheduling::{outrank_others, pin_to};

/// Three times this on the debug kernel, whose locks are large. A larger allocation is a buffer,
/// or a struct of the driver core's.
const LARGEST: u64 = 400;
/// A call that touches a word more often than this is in a loop.
const MOST_TOUCHES: u64 = 12;
/// How often the two calls also start together, for what no watchpoint has covered.
const FREE_RUNS: u32 = if HAS_WATCHPOINTS { 1 } else { 200 };
/// A slow machine makes fewer of those, or a right answer's check would be taken for a hang.
const FREE_TIME: Duration = Duration::from_secs(2);

/// The CPU on which both calls run.
pub(crate) const GAPS_CPU: usize = 0;

pub(crate) struct Gaps {
    /// The addresses to watch.
    words: Vec<u64>,
    /// The places in `words` of those that are not worth a run.
    untouched: Vec<usize>,
    /// Which of them is next, and at which touch the second call is to come.
    word: usize,
    touch: u64,
    free_runs: u32,
    first_free_run: Option<Instant>,
}

impl Gaps {
    pub(crate) fn new() -> Self {
        static NOTE: Once = Once::new();
        if !HAS_WATCHPOINTS {
            NOTE.call_once(|| say("note    on arm64 the next check may miss a race"));
        }
        Self {
            words: Vec::new(),
            untouched: Vec::new(),
            word: 0,
            touch: 1,
            free_runs: 0,
            first_free_run: None,
        }
    }

    /// Watches what the module allocates during `make`, which loads it or opens a file. To start from
    /// a fresh state, call this again between two runs: they go on where they were.
    pub(crate) fn watch<T>(&mut self, make: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        if !HAS_WATCHPOINTS {
            return make();
        }
        let allocations = Allocations::record();
        let made = make()?;
        let largest = LARGEST * u64::from(slowness());
        let small = allocations
            .live()
            .into_iter()
            .filter(|it| it.size <= largest);
        let words = small.flat_map(|it| (it.address..it.address + it.size).step_by(8));
        self.words = words.collect();
        Ok(made)
    }

    /// Leaves out the words that `probe` doesn't touch, which saves time where a run is slow.
    pub(crate) fn keep_touched_by<T>(&mut self, mut probe: impl FnMut() -> T) {
        let mut is_untouched = |address| {
            let watchpoint = Watchpoint::new(address, MOST_TOUCHES);
            quietly(&mut probe);
            watchpoint.touches() == 0
        };
        let places = 0..self.words.len();
        self.untouched = places.filter(|&at| is_untouched(self.words[at])).collect();
    }

    /// Begins again at the first gap, for another pair of calls.
    pub(crate) fn rewind(&mut self) {
        (self.word, self.touch, self.free_runs) = (0, 1, 0);
        self.first_free_run = None;
    }

    /// Whether there is a gap that has not been tried.
    pub(crate) fn remain(&self) -> bool {
        let has_time = (self.first_free_run).is_none_or(|began| began.elapsed() < FREE_TIME);
        self.free_runs < FREE_RUNS && has_time
    }

    /// Makes both calls, with `second` in the next gap of `first`, or else after it.
    pub(crate) fn run<A: Send, B: Send>(
        &mut self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        let Some(address) = self.next_word() else {
            return together(first, second);
        };
        step("make the next call, and let another thread's call preempt it");
        let touch = self.touch;
        let (first, second, touches) = preempted(address, touch, first, |wait| {
            wait();
            second()
        });
        if touches > touch && touch < MOST_TOUCHES {
            self.touch += 1;
        } else {
            (self.word, self.touch) = (self.word + 1, 1);
        }
        (first, second)
    }

    /// Makes `second` come in several gaps in a row: once for each number below `times`. That is for
    /// a call that tries again when it has lost a race.
    pub(crate) fn run_often<A: Send, B: Send>(
        &mut self,
        times: u32,
        first: impl FnOnce() -> A + Send,
        second: impl Fn(u32) -> B + Sync,
    ) -> (A, Vec<B>) {
        let Some(address) = self.next_word() else {
            return together(first, || (0..times).map(&second).collect());
        };
        step("make the next call, and let another thread preempt it again and again");
        self.word += 1;
        let (first, seconds, _) = preempted(address, 1, first, |wait| {
            (0..times).inspect(|_| wait()).map(&second).collect()
        });
        (first, seconds)
    }

    /// Nothing, once only the free runs are left.
    fn next_word(&mut self) -> Option<u64> {
        while self.untouched.contains(&self.word) {
            self.word += 1;
        }
        let address = self.words.get(self.word).copied();
        if address.is_none() {
            self.free_runs += 1;
            self.first_free_run.get_or_insert_with(Instant::now);
        }
        address
    }
}

fn together<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    step("make the next two calls at once");
    let (pinned, awake) = (Barrier::new(2), AtomicU32::new(0));
    let start_on = |cpu| {
        pin_to(cpu);
        pinned.wait();
        // The thread that slept there is late by far more than a call takes.
        awake.fetch_add(1, SeqCst);
        while awake.load(SeqCst) < 2 {
            hint::spin_loop();
        }
    };
    thread::scope(|scope| {
        let first = scope.spawn(|| (start_on(1 - GAPS_CPU), first()).1);
        let second = scope.spawn(|| (start_on(GAPS_CPU), second()).1);
        (first.join().unwrap(), second.join().unwrap())
    })
}

/// `second` is given a function that waits for `first` to touch the word another `touch` times, or to
/// end. Returns both results, and how often `first` touched it in all.
fn preempted<A: Send, B: Send>(
    address: u64,
    touch: u64,
    first: impl FnOnce() -> A,
    second: impl FnOnce(&dyn Fn()) -> B + Send,
) -> (A, B, u64) {
    pin_to(GAPS_CPU);
    let watchpoint = Watchpoint::new(address, touch);
    let (ready, over) = (Barrier::new(2), EventFd::new().expect("eventfd"));
    let either = [watchpoint.fd.as_fd(), over.as_fd()];
    thread::scope(|scope| {
        let second = scope.spawn(|| {
            outrank_others();
            ready.wait();
            second(&|| {
                let mut either = either.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
                poll(&mut either, PollTimeout::NONE).expect("poll");
            })
        });
        // The other thread outranks this one, so it is asleep in `poll` by the time this goes on.
        ready.wait();
        let first = first();
        over.write(1).expect("eventfd");
        (first, second.join().unwrap(), watchpoint.touches())
    })
}

/// Counts the calling thread's loads and stores of one word. Its file becomes readable at one of them.
struct Watchpoint {
    fd: OwnedFd,
    /// perf wakes a reader only if it has somewhere to put a sample.
    samples: NonNull<libc::c_void>,
}

impl Watchpoint {
    /// A page for perf's header, and one for the samples.
    const SAMPLES: NonZero<usize> = NonZero::new(2 * 4096).unwrap();

    fn new(address: u64, touch: u64) -> Self {
        let mut wish = perf::perf_event_attr {
            type_: perf::PERF_TYPE_BREAKPOINT,
            size: size_of::<perf::perf_event_attr>() as u32,
            bp_type: perf::HW_BREAKPOINT_RW,
            ..Default::default()
        };
        wish.__bindgen_anon_1.sample_period = touch;
        wish.__bindgen_anon_2.wakeup_events = 1;
        wish.__bindgen_anon_3.bp_addr = address;
        wish.__bindgen_anon_4.bp_len = 8;
        // SAFETY: The struct is filled in, and says how large it is.
        let fd = unsafe { perf_event_open(&mut wish, 0, -1, -1, 0) };
        let fd = Errno::result(fd).expect("the VM has hardware watchpoints");
        // SAFETY: The descriptor is new, so nothing else owns it.
        let fd = unsafe { OwnedFd::from_raw_fd(fd) };
        let (access, shared) = (ProtFlags::PROT_READ, MapFlags::MAP_SHARED);
        // SAFETY: The kernel chooses the address, so nothing is replaced.
        let samples = unsafe { mmap(None, Self::SAMPLES, access, shared, &fd, 0) }.expect("mmap");
        Self { fd, samples }
    }

    fn touches(&self) -> u64 {
        let mut count = [0; 8];
        nix::unistd::read(&self.fd, &mut count).expect("the watchpoint's count");
        u64::from_ne_bytes(count)
    }
}

impl Drop for Watchpoint {
    fn drop(&mut self) {
        // SAFETY: The mapping is ours, and nothing refers to it.
        unsafe { munmap(self.samples, Self::SAMPLES.get()) }.expect("munmap");
    }
}
