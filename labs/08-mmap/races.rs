// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of the order of the driver's steps. They stop it after each access to the shared
//! memory, and play the reader at that very moment.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::Arc;

use nix::sys::epoll::{self, EpollCreateFlags, EpollEvent, EpollFlags};

use super::reader::{self, FIRST_SLOT, HEAD, SLEEPING, SLOTS, TAIL};
use super::{expect_wake_up, Ring};
use crate::perf::{require_watchpoints, Point};
use crate::prelude::*;
use crate::stepper::Stepper;

/// A ring whose address in the kernel is known.
struct Watched {
    ring: Ring,
    address: u64,
}

impl Watched {
    fn new() -> Outcome<Self> {
        let ring = Ring::new()?;
        // With 0, the file shows only hashes of the addresses.
        fs::write("/proc/sys/kernel/kptr_restrict", "1").unwrap();
        // Nothing else in the VM uses `vmalloc_user`. A line starts like "0x1000-0x5000".
        let areas = fs::read_to_string("/proc/vmallocinfo").unwrap();
        let area = areas.lines().find(|line| line.contains(" vmalloc user"));
        let address = area.and_then(|line| u64::from_str_radix(line.get(2..18)?, 16).ok());
        let advice = "whether the ring is still a `SharedMemory`";
        let address =
            address.ok_or_else(|| Failure::new("an area in /proc/vmallocinfo", "none", advice))?;
        Ok(Self { ring, address })
    }

    /// Starts the push of event `head`, which stops after each access to a word that it may use.
    fn start_push(&self, head: usize) -> Stepper<Result<usize, Errno>> {
        step("ioctl(PLAY_INTO_RING, 1), which stops after each access to the shared memory");
        let words = [HEAD, TAIL, SLEEPING, FIRST_SLOT + head % SLOTS];
        let points = words.map(|word| Point::Access(self.address + 8 * word as u64));
        let file = self.ring.file.clone();
        Stepper::start(&points, move || {
            reader::play(&file, reader::PLAY_INTO_RING, 1)
        })
    }
}

pub(super) fn fills_first() -> Outcome {
    require_watchpoints("the order of the driver's loads and stores");
    let watched = Watched::new()?;
    let push = watched.start_push(0);
    while push.advance() {
        step("hold that call, and look at the ring");
        if watched.ring.words[HEAD].load(SeqCst) != 0 {
            let advice = "the order in `push`: a reader that sees the new head reads the slot";
            watched.ring.expect_events(0, 1, advice)?;
        }
    }
    expect(push.finish(), Ok(1), "`push`")
}

pub(super) fn publishes_first() -> Outcome {
    let ring = Ring::new()?;
    let (wake_ups, words) = (ring.wake_ups()?, ring.words);
    ring.set(SLEEPING, 1);
    // The reader takes this CPU at the instant of the wake-up.
    pin_to(0);
    let reader = Background::start(move || {
        outrank_others();
        wake_ups.wait(-1).map(|_| words[HEAD].load(SeqCst))
    });
    reader.wait_until_asleep()?;
    ring.play(1)?;

    let advice = "the order in `push`: the reader can run as soon as it is woken";
    // If `poll` found nothing at the wake-up, the reader went back to sleep.
    wait_until("the reader is awake", || reader.has_returned(), advice)?;
    let head = reader.finish().expect("epoll_wait");
    let got = format!("the woken reader finds that words[HEAD] is {head}");
    ensure(head == 1, "that it is 1 by then", got, advice)
}

pub(super) fn misses_no_sleeper() -> Outcome {
    require_watchpoints("a reader that goes to sleep in the middle of a push");
    let watched = Watched::new()?;
    let ring = &watched.ring;
    for head in 0.. {
        ring.set(TAIL, head);
        ring.set(SLEEPING, 0);
        let push = watched.start_push(head);
        if !push.advance_to(head + 1) {
            break;
        }
        ring.set(SLEEPING, 1);
        let wake_ups = ring.wake_ups()?;
        let sees_the_event = wake_ups.wait(0) == Ok(true);
        expect(push.finish(), Ok(1), "`push`")?;
        if !sees_the_event {
            let advice = "whether SLEEPING is loaded only after `poll` can see the new head";
            expect_wake_up(&wake_ups, true, advice)?;
        }
        ring.expect_word(SLEEPING, 1, "who writes SLEEPING: only the reader may")?;
    }
    Ok(())
}

pub(super) fn misses_no_event() -> Outcome {
    let ring = Ring::new()?;
    ring.set(SLEEPING, 1);
    let epoll = Arc::new(epoll::Epoll::new(EpollCreateFlags::empty()).expect("epoll"));
    let (callers_epoll, file) = (epoll.clone(), ring.file.clone());

    step("epoll_ctl(ADD, fd1, EPOLLIN), which stops just before it joins the wait queue");
    let joining = "call_site.function == ep_ptable_queue_proc".into();
    let joining = Point::Tracepoint("kmem/kmem_cache_alloc", joining);
    let add = move || callers_epoll.add(&*file, EpollEvent::new(EpollFlags::EPOLLIN, 0));
    let add = Stepper::start(&[joining], add);
    let advice = "whether `poll` registers the wait queue";
    ensure(add.advance(), "that it joins one", "it doesn't", advice)?;
    ring.play(1)?;
    expect(add.finish(), Ok(()), "`poll`")?;

    step("epoll_wait(timeout 0)");
    ensure(
        epoll.wait(&mut [EpollEvent::empty()], 0u8) == Ok(1),
        "that the file is ready",
        "the reader would sleep beside an event",
        "the order in `poll`: what becomes of an event that comes between its two steps",
    )
}

pub(super) fn survives_meddling() -> Outcome {
    require_watchpoints("a word that changes between two loads");
    let watched = Watched::new()?;
    let ring = &watched.ring;
    let advice = "what `push` takes from the shared memory: the head must be its own";
    let mut head = 0;
    for word in [TAIL, HEAD] {
        for stop in 1.. {
            ring.set(TAIL, head);
            let push = watched.start_push(head);
            let is_held = push.advance_to(stop);
            ring.set(word, usize::MAX);
            // The reader has spoilt its own ring, so this push may go either way.
            head += push.finish().unwrap_or(0);
            if word == TAIL {
                ring.expect_word(TAIL, usize::MAX, "who writes TAIL: only the reader may")?;
            }

            ring.set(TAIL, head);
            expect(ring.try_play(1), Ok(1), advice)?;
            ring.expect_events(head, head + 1, advice)?;
            head += 1;
            if !is_held {
                break;
            }
        }
    }
    Ok(())
}
