// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `read` and `poll`.

use std::io::{Read, Seek};
use std::os::unix::thread::JoinHandleExt;
use std::time::Duration;
use std::{fs, ptr, thread};

use kxo_core::uapi::{Event, FIFO_EVENTS, NOBODY};
use kxo_testing::module::Loaded;
use kxo_vm_tests::raw::{self, open_blocking, read_events};
use kxo_vm_tests::replay::Replay;
use kxo_vm_tests::sysfs::{get, number, set};
use kxo_vm_tests::{errno, next_events, open, wait_for_games, wait_until, Errno};
use nix::sys::pthread::pthread_kill;
use nix::sys::signal::{sigaction, SaFlags, SigAction, SigHandler, SigSet, Signal};

fn config(flags: u32) -> Event {
    Event {
        board: flags,
        kind: Event::CONFIG,
        ..Event::default()
    }
}

fn kinds(events: &[Event]) -> Vec<u8> {
    events.iter().map(|event| event.kind).collect()
}

/// Whether a thread of this process is asleep in `read`.
fn a_thread_waits_in_read() -> bool {
    fs::read_dir("/proc/self/task").unwrap().any(|task| {
        let call = fs::read_to_string(task.unwrap().path().join("wchan"));
        call.is_ok_and(|place| place.contains("CondVar") || place.contains("kxo"))
    })
}

#[test]
fn open_sends_a_snapshot_and_changes_nothing() {
    let _module = Loaded::new("flags=4 tables=2 goal=4");
    let device = open();
    let sync = |table| Event {
        board: 0xaaaa_aaaa,
        table,
        kind: Event::SYNC,
        side: NOBODY,
        cell: 4,
    };
    assert_eq!(device.events().unwrap(), [config(4), sync(0), sync(1)]);
    assert!(!device.wait(Duration::ZERO).unwrap());
    // SAFETY: The address is not mapped.
    let result = unsafe { raw::read_at(&device, raw::UNMAPPED, 8) };
    assert_eq!(result, Err(Errno::EAGAIN));
    assert_eq!(get("flags"), "0x4");
}

#[test]
fn two_readers_see_the_same_legal_games() {
    for goal in [3, 4] {
        let _module = Loaded::new(&format!("flags=7 tables=3 tick_ms=1 seed=2 goal={goal}"));
        let (first, second) = (open(), open());
        set("end", "0");
        wait_for_games(12);
        set("resume", "0");

        let events = first.events().unwrap();
        assert_eq!(events, second.events().unwrap());
        let mut replay = Replay::new(3);
        replay.follow(&events);
        assert_eq!(replay.boards(), get("boards"));
        assert!(get("boards").starts_with(&get("board")));
        if events.len() < FIFO_EVENTS {
            assert_eq!(replay.results, ["wins_o", "wins_x", "draws"].map(number));
        }
    }
}

#[test]
fn a_game_is_in_the_history_when_its_result_is_read() {
    let _module = Loaded::new("flags=7 tick_ms=1 seed=3");
    let device = open();
    set("end", "0");
    let mut replay = Replay::new(1);
    while replay.games() < 10 {
        replay.follow(&next_events(&device));
        assert!(device.history(0, 100).unwrap().len() as u64 >= replay.games().min(100));
    }
}

#[test]
fn reads_give_whole_records_only() {
    let _module = Loaded::new("flags=7 tables=8");
    let mut file = open_blocking().unwrap();
    for len in [0, 1, 7] {
        assert_eq!(errno(file.read(&mut vec![0; len])), Err(Errno::EINVAL));
    }
    assert_eq!(file.read(&mut [0; 15]).unwrap(), 8);
    assert_eq!(file.read(&mut [0; 17]).unwrap(), 16);
    assert_eq!(read_events(&file, 100).unwrap()[0].table, 2);
    assert_eq!(errno(file.rewind()), Err(Errno::ESPIPE));
}

#[test]
fn a_read_that_faults_loses_nothing() {
    let _module = Loaded::new("flags=7 tables=8");
    let file = open_blocking().unwrap();
    // SAFETY: A fresh mapping of two pages, of which the second is given back at once.
    let page_end = unsafe {
        let size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (access, private) = (libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let end = libc::mmap(ptr::null_mut(), 2 * size, access, private, -1, 0).add(size);
        assert_eq!(libc::mprotect(end, size, libc::PROT_NONE), 0);
        end.expose_provenance()
    };
    for address in [raw::UNMAPPED, raw::KERNEL, page_end - 20] {
        // SAFETY: Only the page from above is mapped there.
        let result = unsafe { raw::read_at(&file, address, 64) };
        assert_eq!(result, Err(Errno::EFAULT));
    }
    assert_eq!(read_events(&file, 100).unwrap().len(), 9);
}

#[test]
fn a_blocked_read_wakes_for_an_event_and_for_a_signal() {
    extern "C" fn ignore(_: libc::c_int) {}
    let action = SigAction::new(
        SigHandler::Handler(ignore),
        SaFlags::empty(),
        SigSet::empty(),
    );
    // SAFETY: The handler does nothing.
    unsafe { sigaction(Signal::SIGUSR1, &action) }.unwrap();

    let _module = Loaded::new("flags=7");
    let file = open_blocking().unwrap();
    read_events(&file, 2).unwrap();
    thread::scope(|scope| {
        let reader = scope.spawn(|| read_events(&file, 2));
        wait_until("the read blocks", a_thread_waits_in_read);
        set("goal", "4");
        assert_eq!(reader.join().unwrap(), Ok(vec![config(7)]));
    });

    let reader = thread::spawn(move || read_events(&file, 2));
    wait_until("the read blocks", a_thread_waits_in_read);
    pthread_kill(reader.as_pthread_t(), Signal::SIGUSR1).unwrap();
    assert_eq!(reader.join().unwrap(), Err(Errno::EINTR));
}

#[test]
fn config_comes_for_every_change_and_only_then() {
    let _module = Loaded::new("flags=4");
    let device = open();
    device.events().unwrap();
    for (name, value, flags) in [
        ("tick_ms", "9", 4),
        ("player_x", "random", 4),
        ("resume", "1", 6),
    ] {
        set(name, value);
        set(name, value);
        assert_eq!(device.events().unwrap(), [config(flags)]);
    }
}

#[test]
fn games_go_on_unseen_and_a_snapshot_follows() {
    let _module = Loaded::new("flags=2 tables=2 tick_ms=0 seed=4");
    let device = open();
    device.events().unwrap();
    wait_for_games(number("games") + 20);
    set("resume", "0");
    assert_eq!(device.events().unwrap(), [config(0)]);

    set("display", "1");
    let snapshot = device.events().unwrap();
    assert_eq!(kinds(&snapshot), [Event::CONFIG, Event::SYNC, Event::SYNC]);
    let mut replay = Replay::new(2);
    replay.follow(&snapshot);
    assert_eq!(replay.boards(), get("boards"));
}

#[test]
fn a_full_fifo_drops_everything_until_drained_and_then_counts_it() {
    let _module = Loaded::new("flags=7 tables=4 tick_ms=0 seed=5");
    let (device, slow) = (open(), open_blocking().unwrap());
    set("end", "0");
    wait_for_games(600);

    // Room in the fifo must not let new events in behind the gap.
    let mut replay = Replay::new(4);
    replay.follow(&read_events(&slow, 100).unwrap());
    wait_for_games(number("games") + 20);
    set("resume", "0");
    let rest = read_events(&slow, 2 * FIFO_EVENTS).unwrap();
    assert_eq!(rest.len(), FIFO_EVENTS - 100);
    replay.follow(&rest);
    assert_eq!(replay.losts, 0);

    let recovery = read_events(&slow, 100).unwrap();
    assert_eq!(kinds(&recovery), [Event::LOST, Event::CONFIG, 0, 0, 0, 0]);
    replay.follow(&recovery);
    assert_eq!(replay.boards(), get("boards"));

    let stats = device.stats().unwrap();
    let started: u64 = (0..4).map(|t| device.table(t).unwrap().number).sum();
    let configs = 2;
    assert_eq!(
        replay.accounted,
        started + stats.moves + stats.games + configs
    );

    // `poll` must announce the LOST although the fifo is empty and no game moves.
    assert_eq!(device.events().unwrap().len(), FIFO_EVENTS);
    assert_eq!(next_events(&device)[0].kind, Event::LOST);
}

#[test]
fn threads_that_share_a_file_get_each_event_once() {
    let _module = Loaded::new("flags=7 tables=256");
    let device = open();
    let mut tables: Vec<u8> = thread::scope(|scope| {
        let threads = [(); 4].map(|()| {
            scope.spawn(|| {
                let mut seen = Vec::new();
                while device.wait(Duration::ZERO).unwrap() {
                    let mut record = [0; Event::SIZE];
                    if nix::unistd::read(&device, &mut record).is_ok() {
                        seen.push(Event::from_bytes(record));
                    }
                }
                seen
            })
        });
        let events = threads.into_iter().flat_map(|t| t.join().unwrap());
        events
            .filter(|e| e.kind == Event::SYNC)
            .map(|e| e.table)
            .collect()
    });
    tables.sort_unstable();
    assert!(tables.into_iter().eq(0..=255));
}
