// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Moves from user space.

use kxo_core::engine::Side;
use kxo_core::referee::Setting;
use kxo_core::uapi::{Event, TableState, FIFO_EVENTS, FROM_USER, NOBODY};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_vm_tests::replay::{check_game, first_empty};
use kxo_vm_tests::sysfs::{number, set};
use kxo_vm_tests::{
    errno, next_events, next_of_kind, open, raw, wait_for_games, wait_until, Errno,
};

/// A file with O's seat at table 0, and its first TURN.
fn seated() -> (Device, Event) {
    let device = open();
    device.sit(0, Side::O, 3).unwrap();
    set("end", "0");
    let turn = next_of_kind(&device, Event::TURN);
    (device, turn)
}

#[test]
fn a_seat_plays_a_game_that_only_it_sees() {
    let _module = Loaded::new("flags=6 tick_ms=0 seed=15");
    let (device, watcher) = (open(), open());
    device.events().unwrap();
    watcher.events().unwrap();
    device.sit(0, Side::X, 3).unwrap();
    assert_eq!(device.events().unwrap()[0].kind, Event::SYNC);
    set("end", "0");

    let (mut turns, mut moves) = (Vec::new(), 0);
    'game: loop {
        for event in next_events(&device) {
            match event.kind {
                Event::TURN => {
                    turns.push((moves, event.side));
                    device.play(event.answer(first_empty(event.board))).unwrap();
                }
                Event::MOVE => moves += 1,
                Event::WIN | Event::DRAW => break 'game,
                _ => {}
            }
        }
    }
    assert_eq!(turns[0], (3, 1), "the kernel plays the opening");
    let game = device.history(0, 1).unwrap()[0];
    check_game(&game);
    assert_eq!((game.n_moves, game.player), (moves, [0, 3 | FROM_USER]));
    assert!(watcher
        .events()
        .unwrap()
        .iter()
        .all(|e| e.kind == Event::CONFIG));
}

#[test]
fn a_write_is_refused_for_the_first_reason_that_applies() {
    let _module = Loaded::new("flags=7 tick_ms=0 seed=16");
    let (device, turn) = seated();
    let stranger = open();
    let good = turn.answer(first_empty(turn.board));
    let taken = (0..16)
        .find(|cell| (turn.board >> (2 * cell)) & 2 == 0)
        .unwrap();
    let stale = Event {
        board: 0xaaaa_aaaa,
        cell: taken,
        ..good
    };

    for malformed in [
        Event {
            kind: Event::TURN,
            ..stale
        },
        Event { table: 1, ..stale },
        Event { side: 2, ..stale },
        Event { cell: 16, ..stale },
    ] {
        assert_eq!(errno(stranger.play(malformed)), Err(Errno::EINVAL));
    }
    let twice = [good.to_bytes(); 2].concat();
    for len in [0, 7, 9, 16] {
        assert_eq!(
            nix::unistd::write(&device, &twice[..len]),
            Err(Errno::EINVAL)
        );
    }
    assert_eq!(raw::write_at(&device, raw::UNMAPPED, 8), Err(Errno::EFAULT));
    assert_eq!(errno(stranger.play(stale)), Err(Errno::EPERM));
    assert_eq!(
        errno(device.play(Event { side: 1, ..good })),
        Err(Errno::EPERM)
    );
    assert_eq!(errno(device.play(stale)), Err(Errno::ESTALE));
    assert_eq!(errno(device.play(turn.answer(taken))), Err(Errno::EINVAL));

    assert_eq!(device.table(0).unwrap().board, turn.board);
    device.play(good).unwrap();
    assert_ne!(device.table(0).unwrap().board, turn.board);
    assert_eq!(errno(device.play(good)), Err(Errno::ESTALE));
}

#[test]
fn a_seat_has_one_owner() {
    let _module = Loaded::new("flags=7");
    let (first, second) = (open(), open());
    first.sit(0, Side::X, 1).unwrap();
    first.sit(0, Side::X, 2).unwrap();
    assert_eq!(errno(second.sit(0, Side::X, 3)), Err(Errno::EBUSY));
    assert_eq!(errno(second.leave(0, Side::X)), Err(Errno::EPERM));
    let seats = |device: &Device| device.table(0).map(|t| (t.seat, t.seat_player)).unwrap();
    assert_eq!(
        seats(&first),
        ([TableState::SEAT_FREE, TableState::SEAT_MINE], [0, 2])
    );
    assert_eq!(
        seats(&second),
        ([TableState::SEAT_FREE, TableState::SEAT_TAKEN], [0, 2])
    );
    first.leave(0, Side::X).unwrap();
    second.sit(0, Side::X, 3).unwrap();
}

#[test]
fn freezing_withdraws_a_turn_and_resuming_sends_it_again() {
    let _module = Loaded::new("flags=7 tick_ms=0 seed=17");
    let (device, turn) = seated();
    let answer = turn.answer(first_empty(turn.board));
    set("resume", "0");
    assert_eq!(errno(device.play(answer)), Err(Errno::ESTALE));
    set("resume", "1");
    assert_eq!(next_of_kind(&device, Event::TURN), turn);
    device.play(answer).unwrap();
}

#[test]
fn a_turn_comes_again_after_lost() {
    let _module = Loaded::new("flags=7 tables=2 tick_ms=0 seed=18");
    let (device, turn) = seated();
    wait_for_games(number("games") + FIFO_EVENTS as u64 / 7);
    set("end", "1");
    let mut reads = std::iter::repeat_with(|| next_events(&device));
    let recovery = reads.find(|events| events[0].kind == Event::LOST).unwrap();
    assert_eq!(recovery[4], turn, "it follows the snapshot");
}

#[test]
fn closing_hands_the_game_back_where_it_stood() {
    let _module = Loaded::new("flags=7 tick_ms=0 seed=19");
    let (device, _) = seated();
    let so_far = device.table(0).unwrap().game;
    set("end", "1");
    drop(device);
    wait_for_games(1);
    let game = open().history(0, 1).unwrap()[0];
    assert_eq!(game.moves & ((1 << (4 * so_far.n_moves)) - 1), so_far.moves);
    assert_eq!(game.player, [0, 1], "no move came from the seat");
}

#[test]
fn anyone_can_see_whom_a_table_waits_for() {
    let _module = Loaded::new("flags=7 tables=2 tick_ms=0 seed=20");
    let ((device, _), watcher) = (seated(), Device::open_read_only().unwrap());
    let first = watcher.waiting(0).unwrap();
    assert_eq!((first.side, first.pid), (0, std::process::id()));
    wait_until("the wait grows", || {
        watcher.waiting(0).unwrap().waited_ns > first.waited_ns
    });

    device.leave(0, Side::O).unwrap();
    for table in [0, 1] {
        let waiting = watcher.waiting(table).unwrap();
        assert_eq!(
            (waiting.side, waiting.pid, waiting.waited_ns),
            (NOBODY.into(), 0, 0)
        );
    }
}

#[test]
fn a_reserved_table_has_its_own_settings_and_pace_until_the_file_is_closed() {
    let _module = Loaded::new("flags=5 tick_ms=10000");
    let (device, other) = (open(), open());
    for side in Side::BOTH {
        device.sit(0, side, 3).unwrap();
    }
    let start = || errno(device.start(0, Setting::Goal.to(4)));
    assert_eq!(start(), Err(Errno::EAGAIN));
    set("resume", "1");
    start().unwrap();
    device.leave(0, Side::X).unwrap();
    assert_eq!(errno(other.sit(0, Side::X, 3)), Err(Errno::EBUSY));

    wait_until("the game ends", || {
        for turn in device.events().unwrap() {
            // X may have got a TURN just before it left.
            if turn.kind == Event::TURN && turn.side == Side::O as u8 {
                device.play(turn.answer(first_empty(turn.board))).unwrap();
            }
        }
        device.stats().unwrap().games == 1
    });
    assert_eq!(device.history(0, 1).unwrap()[0].goal, 4);
    assert_eq!(number("goal"), 3);

    drop(device);
    set("tick_ms", "0");
    set("end", "0");
    wait_for_games(2);
    assert_eq!(other.history(1, 1).unwrap()[0].goal, 3);
}
