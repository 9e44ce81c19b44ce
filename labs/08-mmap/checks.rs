// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 8. They are the ring's reader, and not always an honest one.

#[path = "benchmark.rs"]
mod benchmark;
#[path = "reader.rs"]
mod reader;

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::prelude::*;
use reader::{events, FIRST_SLOT, HEAD, PLAY_INTO_RING, RING_BYTES, SLEEPING, SLOTS, TAIL};

pub(crate) const CHECKS: &[Check] = &[
    ("the ring can be mapped, and starts empty", starts_empty),
    ("moves arrive in order, round and round", delivers),
    (
        "a full ring takes no more, until the reader makes room",
        fills_up,
    ),
    ("poll says whether there is something to read", polls),
    ("only a reader that sleeps is woken", wakes_a_sleeper),
    (
        "a reader that overwrites the head does not mislead the driver",
        ignores_the_shared_head,
    ),
    ("an impossible tail gives EINVAL", refuses_a_bad_tail),
    ("the benchmark's readers get every move", benchmark::run),
];

/// A mapped ring, of which every use is recorded as a step.
struct Ring {
    file: Device,
    words: &'static [AtomicU64],
}

impl Ring {
    fn new() -> Outcome<Self> {
        load("")?;
        let file = Device::open(libc::O_RDWR)?;
        let words = reader::map_ring(&file)?;
        Ok(Self { file, words })
    }

    fn try_play(&self, count: usize) -> Result<usize, Errno> {
        step(format!("ioctl(PLAY_INTO_RING, {count})"));
        reader::play(&self.file, PLAY_INTO_RING, count)
    }

    fn play(&self, count: usize) -> Outcome {
        let advice = "when `push` fails: the ring has room for all of these";
        expect(self.try_play(count), Ok(count), advice)
    }

    fn set(&self, word: usize, value: usize) {
        step(format!("words[{}] = {value}", name(word)));
        self.words[word].store(value as u64, SeqCst);
    }

    fn expect_word(&self, word: usize, expected: usize, advice: &str) -> Outcome {
        let describe = |value| format!("words[{}] is {value}", name(word));
        let (got, expected) = (self.words[word].load(SeqCst), expected as u64);
        ensure(got == expected, describe(expected), describe(got), advice)
    }

    /// Expects the head to be `head`, and the slots to hold the events from `tail` up to it.
    fn expect_events(&self, tail: usize, head: usize, advice: &str) -> Outcome {
        self.expect_word(HEAD, head, advice)?;
        for (number, event) in events().enumerate().take(head).skip(tail) {
            let word = FIRST_SLOT + number % SLOTS;
            let got = self.words[word].load(SeqCst);
            if got != event {
                let expected = format!("event {number}, {event:#018x}, in words[{}]", name(word));
                return Err(Failure::new(expected, format!("{got:#018x}"), advice));
            }
        }
        Ok(())
    }
}

fn name(word: usize) -> String {
    match word {
        HEAD => "HEAD".into(),
        TAIL => "TAIL".into(),
        SLEEPING => "SLEEPING".into(),
        _ => format!("FIRST_SLOT + {}", word - FIRST_SLOT),
    }
}

fn starts_empty() -> Outcome {
    let ring = Ring::new()?;
    for word in [HEAD, TAIL, SLEEPING] {
        ring.expect_word(word, 0, "what `Ring::new` writes")?;
    }
    for (what, len, flags) in [
        ("the ring, MAP_PRIVATE", RING_BYTES, libc::MAP_PRIVATE),
        ("1 MiB, MAP_SHARED", 1 << 20, libc::MAP_SHARED),
    ] {
        step(format!("mmap {what}"));
        let result = reader::map(&ring.file, len, flags).map(drop);
        let advice = "whether `Ring::map` passes on the error of `SharedMemory::map`";
        expect(result, Err(Errno::EINVAL), advice)?;
    }
    Ok(())
}

fn delivers() -> Outcome {
    let ring = Ring::new()?;
    let mut tail = 0;
    for count in [1, 2, 700, 700, 700] {
        ring.play(count)?;
        let advice =
            "what `push` stores, and where: the head only grows, and the slots wrap around";
        ring.expect_events(tail, tail + count, advice)?;
        ring.expect_word(TAIL, tail, "what `push` writes: the tail is the reader's")?;
        tail += count;
        ring.set(TAIL, tail);
    }
    Ok(())
}

fn fills_up() -> Outcome {
    let ring = Ring::new()?;
    let advice = "the test for a full ring: it holds exactly SLOTS events";
    ring.play(SLOTS)?;
    expect(ring.try_play(1), Err(Errno::EAGAIN), advice)?;
    ring.expect_events(0, SLOTS, "what a `push` that fails has changed")?;
    ring.set(TAIL, 3);
    expect(ring.try_play(10), Ok(3), advice)?;
    ring.expect_events(3, SLOTS + 3, "what a `push` that fails has changed")
}

fn polls() -> Outcome {
    let ring = Ring::new()?;
    let advice = "what `poll` returns: READABLE if the tail differs from the head, and else 0";
    expect(ring.file.poll(0), Ok(false), advice)?;
    ring.play(2)?;
    for (tail, readable) in [(0, true), (1, true), (2, false)] {
        ring.set(TAIL, tail);
        expect(ring.file.poll(0), Ok(readable), advice)?;
    }
    Ok(())
}

/// Notices the wake-ups of a file's wait queue. An edge-triggered epoll looks at a file only after
/// one, so nothing has to sleep or be timed.
struct WakeUps(OwnedFd);

impl WakeUps {
    fn of(file: &Device) -> Self {
        step("watch the wait queue, with epoll");
        let mut wish = libc::epoll_event {
            events: (libc::EPOLLIN | libc::EPOLLET) as u32,
            u64: 0,
        };
        // SAFETY: The descriptor is new, so it is ours to own, and `wish` is valid.
        unsafe {
            let epoll = Errno::result(libc::epoll_create1(0)).unwrap();
            let added = libc::epoll_ctl(epoll, libc::EPOLL_CTL_ADD, file.as_raw_fd(), &mut wish);
            Errno::result(added).unwrap();
            Self(OwnedFd::from_raw_fd(epoll))
        }
    }

    fn expect(&self, woken: bool, advice: &str) -> Outcome {
        let mut event = libc::epoll_event { events: 0, u64: 0 };
        // SAFETY: There is room for the one event.
        let got = unsafe { libc::epoll_wait(self.0.as_raw_fd(), &mut event, 1, 0) } == 1;
        let describe = |woken| if woken { "a wake-up" } else { "no wake-up" };
        ensure(got == woken, describe(woken), describe(got), advice)
    }
}

fn wakes_a_sleeper() -> Outcome {
    let ring = Ring::new()?;
    let wake_ups = WakeUps::of(&ring.file);
    // Any value but 0 asks to be woken.
    for sleeping in [0, 1, 1, 0, 1 << 40] {
        ring.set(SLEEPING, sleeping);
        ring.play(1)?;
        let advice = match sleeping {
            0 => "whether `wake_if_sleeping` tests SLEEPING",
            _ => "whether `poll` registers the wait queue, and `push` calls `wake_if_sleeping`",
        };
        wake_ups.expect(sleeping != 0, advice)?;
        let advice = "`wake_if_sleeping`. Only the reader writes SLEEPING: see the last hint";
        ring.expect_word(SLEEPING, sleeping, advice)?;
    }
    Ok(())
}

fn ignores_the_shared_head() -> Outcome {
    let ring = Ring::new()?;
    let advice = "where the head comes from: the driver must never read the word HEAD";
    ring.play(5)?;
    ring.set(TAIL, 5);
    for (head, nonsense) in [(5, 100), (6, 0), (7, usize::MAX)] {
        ring.set(HEAD, nonsense);
        expect(ring.file.poll(0), Ok(false), advice)?;
        expect(ring.try_play(1), Ok(1), advice)?;
        ring.expect_events(0, head + 1, advice)?;
        ring.set(TAIL, head + 1);
    }
    Ok(())
}

fn refuses_a_bad_tail() -> Outcome {
    let ring = Ring::new()?;
    let head = SLOTS + 10;
    ring.play(SLOTS)?;
    ring.set(TAIL, SLOTS);
    ring.play(10)?;
    for nonsense in [head + 1, 1 << 32 | head, 1 << 63, head - SLOTS - 1, 0] {
        ring.set(TAIL, nonsense);
        let advice = "the test of the tail: it is neither beyond the head, nor over SLOTS behind";
        expect(ring.try_play(1), Err(Errno::EINVAL), advice)?;
        expect(ring.file.poll(0), Ok(true), "what `poll` compares")?;
    }
    ring.set(TAIL, head);
    ring.play(1)?;
    ring.expect_events(SLOTS, head + 1, "what a `push` that fails has changed")
}
