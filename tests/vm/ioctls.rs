// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the ioctls accept, refuse and return.

use std::mem::{offset_of, size_of};
use std::process::Command;

use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Player, Position, Rules, Side};
use kxo_core::referee::{next_request, Setting};
use kxo_core::uapi::{
    ioctl, FlagChange, HistoryRequest, MoveTime, PlayerStats, SearchRequest, Seat, Settings,
    StartRequest, Stats, TableState, Waiting, PLAYER_OTHER,
};
use kxo_testing::module::Loaded;
use kxo_vm_tests::sysfs::{controls, get, number, set};
use kxo_vm_tests::{errno, open, raw, wait_for_games, wait_until, Errno};

fn search_here(request: &Request) -> Cell {
    let memory = Memory {
        nodes: &mut vec![Node::default(); MODULE_NODES],
        entries: &mut vec![Entry::default(); MODULE_ENTRIES],
    };
    let mut search = Search::new(request, memory).unwrap();
    std::iter::repeat_with(|| search.step())
        .flatten()
        .next()
        .unwrap()
}

#[test]
fn unknown_commands_and_bad_addresses() {
    let _module = Loaded::new("tick_ms=1");
    wait_for_games(1);
    let device = open();
    // SAFETY: No address here is mapped.
    unsafe {
        for unknown in [
            0,
            0xb900,
            0xb91f,
            ioctl::FLAGS + (1 << 16),
            libc::TCGETS as u32,
        ] {
            assert_eq!(
                raw::ioctl_at(&device, unknown, raw::UNMAPPED),
                Err(Errno::ENOTTY)
            );
        }
        assert_eq!(raw::ioctl_at(&device, ioctl::STEP, 1), Err(Errno::EINVAL));
        for address in [0, raw::UNMAPPED, raw::KERNEL] {
            for command in raw::commands() {
                assert_eq!(raw::ioctl_at(&device, command, address), Err(Errno::EFAULT));
            }
            let history = HistoryRequest {
                games: address as u64,
                count: u32::MAX,
                ..Default::default()
            };
            assert_eq!(
                raw::ioctl(&device, ioctl::HISTORY, history),
                Err(Errno::EFAULT)
            );
        }
    }
}

#[test]
fn bad_fields_change_nothing() {
    let _module = Loaded::new("flags=7 tables=2");
    let (device, before) = (open(), controls());
    macro_rules! refused {
        ($errno:ident: $command:ident, $record:expr) => {
            // SAFETY: Each use pairs a command with its record, and passes no address.
            let result = unsafe { raw::ioctl(&device, ioctl::$command, $record) };
            assert_eq!(result.map(drop), Err(Errno::$errno), "{:?}", $record);
        };
    }
    refused!(EINVAL: HISTORY, HistoryRequest { reserved: 1, ..Default::default() });
    for (set, clear) in [(1, 3), (8, 0), (0, 1 << 31)] {
        refused!(EINVAL: FLAGS, FlagChange { set, clear });
    }
    let no_player = (4..).find(|&number| Player::from_number(number).is_none());
    for [table, side, player, reserved] in [
        [2, 0, 0, 0],
        [256, 0, 0, 0],
        [0, 2, 0, 0],
        [0, 0, no_player.unwrap(), 0],
        [0, 0, 0, 1],
    ] {
        refused!(EINVAL: SIT, Seat { table, side, player, reserved });
        refused!(EINVAL: LEAVE, Seat { table, side, player, reserved });
        refused!(EINVAL: OPPONENT, Seat { table, side, player, reserved });
    }
    refused!(EINVAL: OPPONENT, Seat { player: PLAYER_OTHER.into(), ..Default::default() });
    refused!(EPERM: OPPONENT, Seat::default());
    refused!(EINVAL: MOVE_TIME, MoveTime { reserved: 1, ..Default::default() });
    refused!(EINVAL: START, StartRequest { table: 2, ..Default::default() });
    refused!(EINVAL: START, StartRequest { reserved: 1, ..Default::default() });
    refused!(ERANGE: START, StartRequest { settings: Setting::Goal.to(5), ..Default::default() });
    refused!(EPERM: START, StartRequest::default());
    refused!(EINVAL: TABLE, TableState { table: 2, ..Default::default() });
    refused!(EINVAL: TABLE, TableState { reserved: [0, 0, 1], ..Default::default() });
    refused!(EINVAL: WAITING, Waiting { table: 2, ..Default::default() });
    refused!(EINVAL: WAITING, Waiting { reserved: 1, ..Default::default() });
    for player in [no_player.unwrap(), 0x80, u32::MAX] {
        refused!(EINVAL: PLAYER, PlayerStats { player, ..Default::default() });
        refused!(EINVAL: MOVE_TIME, MoveTime { player, ..Default::default() });
    }
    refused!(EINVAL: SET_SETTINGS, Settings { which: 0x80, ..Default::default() });
    refused!(ERANGE: SET_SETTINGS, Settings { which: 3, tick_ms: 1, goal: 5, ..Default::default() });
    for player in [PLAYER_OTHER.into(), no_player.unwrap()] {
        refused!(ERANGE: SET_SETTINGS, Setting::PlayerO.to(player));
    }

    let search = SearchRequest {
        board: 0xaaaa_aaaa,
        iterations: 1,
        goal: 3,
        depth: 1,
        ..Default::default()
    };
    for board in [0xaaaa_aaab, 0xaaaa_aa80, 0] {
        refused!(EINVAL: SEARCH, SearchRequest { board, ..search });
    }
    refused!(EINVAL: SEARCH, SearchRequest { side: 2, ..search });
    refused!(EINVAL: SEARCH, SearchRequest { goal: 5, ..search });
    refused!(EINVAL: SEARCH, SearchRequest { player: 200, ..search });
    refused!(EINVAL: SEARCH, SearchRequest { reserved: [1, 0, 0], ..search });
    refused!(ERANGE: SEARCH, SearchRequest { iterations: 1_000_001, ..search });
    refused!(ERANGE: SEARCH, SearchRequest { depth: 0, ..search });
    assert_eq!(controls(), before);
}

#[test]
fn ioctls_and_sysfs_agree() {
    let _module = Loaded::new("tables=3 tick_ms=1 seed=21");
    let device = open();
    wait_for_games(9);
    device.change_flags(4, 2).unwrap();
    assert_eq!(get("flags"), "0x5");
    device.change_settings(Setting::Opening.to(1)).unwrap();
    set("negamax_depth", "7");
    let settings = device.settings().unwrap();
    assert_eq!(
        (number("opening"), settings.negamax_depth, settings.which),
        (1, 7, 0x7f)
    );
    assert_eq!(errno(device.change_settings(settings)), Ok(()));

    let stats = device.stats().unwrap();
    let shown = ["games", "wins_o", "wins_x", "draws", "seed"].map(number);
    assert_eq!(
        [stats.games, stats.wins[0], stats.wins[1], stats.draws, 21],
        shown
    );
    assert_eq!((stats.flags, stats.tables, stats.open_files), (5, 3, 1));
    assert_eq!(stats.player_wins, [stats.wins[0], stats.wins[1], 0, 0]);
    let games = device.history(0, 4096).unwrap();
    assert_eq!(
        games.iter().filter(|g| g.result == g.first).count() as u64,
        stats.starter_wins
    );
}

#[test]
fn replies_overwrite_every_byte() {
    let _module = Loaded::new("flags=7");
    let device = open();
    for (command, size) in [
        (ioctl::STATS, size_of::<Stats>()),
        (ioctl::GET_SETTINGS, size_of::<Settings>()),
        (ioctl::TABLE, size_of::<TableState>()),
    ] {
        let replies = [0x00u8, 0xff].map(|filler| {
            let mut buffer = [filler; 256];
            buffer[..4].fill(0);
            buffer[offset_of!(TableState, reserved)..size_of::<TableState>()].fill(0);
            // SAFETY: The buffer is larger than these records, which hold no address.
            let reply = unsafe { raw::ioctl(&device, command, buffer) }.unwrap();
            assert_eq!(reply[size..], buffer[size..], "written past the record");
            reply[..size].to_vec()
        });
        assert_eq!(replies[0], replies[1]);
    }
}

#[test]
fn the_kernel_and_user_space_choose_the_same_moves() {
    let _module =
        Loaded::new("flags=1 tick_ms=0 goal=4 mcts_iterations=500 negamax_depth=4 seed=22");
    let device = open();
    device.step().unwrap();
    wait_until("the game starts", || device.table(0).unwrap().number == 1);
    while let Some(request) = next_request(&device.table(0).unwrap()) {
        let played = device.table(0).unwrap().game.n_moves;
        device.step().unwrap();
        wait_until("the move is made", || {
            device.table(0).unwrap().game.n_moves > played
        });
        if played >= 3 {
            let cell = (device.table(0).unwrap().game.moves >> (4 * played)) as u8;
            assert_eq!(cell, search_here(&request).nibble());
        }
    }

    for &player in Player::ALL {
        let position = Position::new(Rules::FOUR_BY_FOUR, Side::X);
        let request = Request {
            position,
            player,
            iterations: 300,
            depth: 3,
            seed: 5,
        };
        assert_eq!(
            device.search(&request).unwrap().cell,
            search_here(&request).nibble()
        );
    }
}

/// On x86-64 the example is built as a 32-bit program.
#[test]
fn the_c_example_plays_a_game() {
    let _module = Loaded::new("flags=7 tick_ms=0 seed=23");
    let example = std::env::var("KXO_C_EXAMPLE").unwrap();
    let class = std::fs::read(&example).unwrap()[libc::EI_CLASS];
    assert_eq!(class == libc::ELFCLASS32, cfg!(target_arch = "x86_64"));

    let output = Command::new(example).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let game = open().history(0, 1).unwrap()[0];
    let moves = (0..game.n_moves).map(|i| Cell::from_nibble((game.moves >> (4 * i)) as u8));
    let moves = Vec::from_iter(moves.map(|cell| cell.to_string())).join(" ");
    let result = ["O won", "X won", "drawn"][usize::from(game.result)];
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        format!("game 1, {result}: {moves}\n")
    );
    assert_eq!(game.player, [0, 0x83]);
}
