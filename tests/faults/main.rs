// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Fails each allocation and each user copy in turn. It needs the debug kernel, whose kmemleak
//! then shows that no error path leaks.

mod sys;

use std::cell::RefCell;
use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::FileExt;

use kxo_core::engine::rl::WEIGHT_COUNT;
use kxo_core::engine::search::Request;
use kxo_core::engine::{Player, Position, Rules, Side};
use kxo_core::referee::Setting;
use kxo_core::uapi::{Event, FIFO_EVENTS};
use kxo_device::SYSFS;
use kxo_testing::module::{unload, Loaded};
use kxo_vm_tests::replay::first_empty;
use kxo_vm_tests::sysfs::{number, set, try_set};
use kxo_vm_tests::{errno, next_of_kind, open, raw, wait_for_games, Errno};
use nix::kmod::init_module;

/// This thread's countdown to an injected failure.
struct Countdown(File);

impl Countdown {
    fn new() -> Self {
        // By default, allocations that may sleep, and single pages, are spared.
        for (file, value) in [
            ("failslab/ignore-gfp-wait", "N"),
            ("failslab/verbose", "0"),
            ("fail_page_alloc/ignore-gfp-wait", "N"),
            ("fail_page_alloc/ignore-gfp-highmem", "N"),
            ("fail_page_alloc/min-order", "0"),
            ("fail_page_alloc/verbose", "0"),
            ("fail_usercopy/verbose", "0"),
        ] {
            fs::write(format!("/sys/kernel/debug/{file}"), value).expect("not the debug kernel");
        }
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .open("/proc/thread-self/fail-nth");
        Self(file.unwrap())
    }

    /// Runs `call` with its `nth` allocation or copy failing. Also returns what is left of the
    /// countdown, which is 0 if the failure was injected.
    fn fail<T>(&self, nth: u32, call: impl FnOnce() -> T) -> (T, u32) {
        let mut left = [0; 16];
        self.0.write_at(nth.to_string().as_bytes(), 0).unwrap();
        let result = call();
        // A countdown that is still running can strike these two calls as well.
        let len = self.0.read_at(&mut left, 0);
        while self.0.write_at(b"0", 0).is_err() {}
        let parse = |len| {
            String::from_utf8_lossy(&left[..len])
                .trim()
                .parse()
                .unwrap()
        };
        (result, len.map_or(1, parse))
    }
}

/// Fails each of `call`'s steps in turn, until it has no more. `then` sees every result. Returns
/// how many calls failed, each of which must have done so cleanly.
#[track_caller]
fn fail_each<T: Debug>(
    call: impl FnMut() -> Result<T, Errno>,
    then: impl FnMut(Result<T, Errno>),
) -> u32 {
    fail_each_from(1, call, then)
}

#[track_caller]
fn fail_each_from<T: Debug>(
    first: u32,
    mut call: impl FnMut() -> Result<T, Errno>,
    mut then: impl FnMut(Result<T, Errno>),
) -> u32 {
    let countdown = Countdown::new();
    let mut failures = 0;
    for nth in first.. {
        let (result, left) = countdown.fail(nth, &mut call);
        let struck = left == 0;
        match result {
            Ok(_) => {}
            Err(Errno::ENOMEM | Errno::EFAULT) if struck => failures += 1,
            Err(other) => panic!("{other} with step {nth} failing"),
        }
        then(result);
        if !struck {
            break;
        }
    }
    assert!(failures > 0, "nothing was injected");
    failures
}

#[test]
fn load_fails_cleanly_at_every_step() {
    // From memory, so that the failures don't land in the file system instead.
    let image = fs::read(std::env::var("KXO_KO").unwrap()).unwrap();
    let load = |parameters| init_module(&image, parameters);

    // The loader's own steps are many and slow, so the short form skips most. A load that stops at
    // the first parameter counts them.
    let countdown = Countdown::new();
    let steps = || u32::from(u16::MAX) - countdown.fail(u16::MAX.into(), || load(c"tables=0")).1;
    let first = match std::env::var("KXO_STRESS").as_deref() {
        Ok("long") => 1,
        _ => steps().min(steps()).saturating_sub(20).max(1),
    };
    let failures = fail_each_from(
        first,
        || match load(c"flags=7 tables=2") {
            // kobjects report some failed allocations like this.
            Err(Errno::ENOENT | Errno::EINVAL) => Err(Errno::ENOMEM),
            result => result,
        },
        |result| {
            if result.is_ok() {
                unload().unwrap();
            }
            assert!(!fs::exists("/sys/class/kxo").unwrap());
            assert!(!fs::exists(kxo_device::PATH).unwrap());
        },
    );
    // At least the tables, the history, the arenas, and a node for each sysfs file.
    assert!(failures > 30, "only {failures} failures from step {first}");
    let _module = Loaded::new("tick_ms=0");
    wait_for_games(1);
}

#[test]
fn open_fails_cleanly_at_every_step() {
    let _module = Loaded::new("tick_ms=1");
    let device = open();
    let failures = fail_each(raw::open_blocking, |file| {
        assert_eq!(
            device.stats().unwrap().open_files,
            1 + u32::from(file.is_ok())
        );
    });
    // The file's data, its fifo and its bounce buffer, besides the VFS's own.
    assert!(failures >= 3);
}

#[test]
fn a_failed_read_loses_no_event() {
    let _module = Loaded::new("flags=7 tables=256");
    let (intact, victim) = (open(), open());
    let (mut seen, mut sent) = (Vec::new(), intact.events().unwrap());
    // Filled, so that its pages are there and only the copies can fail.
    let buffer = RefCell::new(vec![0xff; FIFO_EVENTS * Event::SIZE]);
    fail_each(
        || nix::unistd::read(&victim, &mut buffer.borrow_mut()),
        |len| {
            seen.extend_from_slice(&buffer.borrow()[..len.unwrap_or(0)]);
            // Three snapshots take more than one copy, so a read can also fail half-way.
            for display in ["0", "1"].repeat(3) {
                set("display", display);
            }
            sent.extend(intact.events().unwrap());
        },
    );
    seen.extend(
        victim
            .events()
            .unwrap()
            .into_iter()
            .flat_map(Event::to_bytes),
    );
    assert!(sent.into_iter().flat_map(Event::to_bytes).eq(seen));
}

#[test]
fn a_failed_write_leaves_the_turn_open() {
    let _module = Loaded::new("flags=7 tick_ms=0 seed=1");
    let device = open();
    device.sit(0, Side::O, 3).unwrap();
    set("end", "0");
    let turn = next_of_kind(&device, Event::TURN);
    fail_each(
        || errno(device.play(turn.answer(first_empty(turn.board)))),
        |result| {
            assert_eq!(
                device.table(0).unwrap().board == turn.board,
                result.is_err()
            )
        },
    );
}

#[test]
fn every_ioctl_fails_cleanly_at_every_step() {
    let _module = Loaded::new("tick_ms=0 seed=1");
    wait_for_games(40);
    set("resume", "0");
    let device = open();

    let games = device.history(0, 40).unwrap();
    let same = |result: Result<_, _>| assert!(result.is_err() || result.as_ref() == Ok(&games));
    assert!(fail_each(|| errno(device.history(0, 40)), same) >= 5);
    fail_each(|| errno(device.table(0)), drop);
    fail_each(|| errno(device.stats()), drop);
    fail_each(|| errno(device.settings()), drop);
    fail_each(|| errno(device.player_stats(0)), drop);
    fail_each(|| errno(device.move_time(0)), drop);
    fail_each(|| errno(device.latency()), drop);
    fail_each(|| errno(device.traffic()), drop);
    fail_each(|| errno(device.waiting(0)), drop);

    let took_effect =
        |probe: fn() -> bool| move |result: Result<(), _>| assert_eq!(probe(), result.is_ok());
    fail_each(
        || errno(device.change_flags(4, 0)),
        took_effect(|| number("end") == 1),
    );
    let goal = Setting::Goal.to(4);
    fail_each(
        || errno(device.change_settings(goal)),
        took_effect(|| number("goal") == 4),
    );
    fail_each(
        || errno(device.sit(0, Side::O, 3)),
        took_effect(|| open().table(0).unwrap().seat[0] != 0),
    );
    fail_each(
        || errno(device.choose_opponent(0, Side::O, Player::Rl)),
        drop,
    );
    fail_each(
        || errno(device.leave(0, Side::O)),
        took_effect(|| open().table(0).unwrap().seat[0] == 0),
    );

    let position = Position::new(Rules::FOUR_BY_THREE, Side::O);
    let request = Request {
        position,
        player: Player::Random,
        iterations: 1,
        depth: 1,
        seed: 1,
    };
    fail_each(|| errno(device.search(&request)), drop);
}

#[test]
fn weights_are_replaced_in_mid_game_whole_or_not_at_all() {
    let _module = Loaded::new("tick_ms=1 player_o=rl player_x=rl seed=1");
    let device = open();
    let (ones, copy) = ([1; WEIGHT_COUNT], RefCell::new([7; WEIGHT_COUNT]));
    let failures = fail_each(
        || errno(device.set_weights(&ones, [1, 1])),
        |result| {
            // The games have goal 3, so only the load changes the weights of goal 4.
            let [_, games] = device.get_weights(&mut copy.borrow_mut()).unwrap();
            let expected = i16::from(result.is_ok());
            assert_eq!(games, expected as u64);
            assert!(copy.borrow()[WEIGHT_COUNT / 2..]
                .iter()
                .all(|&w| w == expected));
            device.set_weights(&[0; WEIGHT_COUNT], [0, 0]).unwrap();
        },
    );
    // At least the copies of the record and of the weights.
    assert!(failures >= 2);
    fail_each(|| errno(device.get_weights(&mut copy.borrow_mut())), drop);
    fail_each(|| errno(device.learner()), drop);
    wait_for_games(number("games") + 1);
}

#[test]
fn sysfs_fails_cleanly_at_every_step() {
    let _module = Loaded::new("flags=7");
    fail_each(
        || try_set("opening", "1"),
        |result| {
            assert_eq!(number("opening") == 1, result.is_ok());
            set("opening", "3");
        },
    );
    let boards = format!("{SYSFS}/boards");
    fail_each(
        || errno(fs::read(&boards)),
        |text| assert!(text.is_err() || text.unwrap() == b"0xaaaaaaaa\n"),
    );
}
