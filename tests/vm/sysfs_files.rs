// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Each sysfs file, with good and bad writes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use kxo_device::SYSFS;
use kxo_testing::module::Loaded;
use kxo_vm_tests::sysfs::{controls, get, number, set, try_set, READ_ONLY, WRITABLE};
use kxo_vm_tests::{wait_for_games, Errno};

#[track_caller]
fn refuses(name: &str, texts: &[&str], expected: Errno) {
    let before = controls();
    for text in texts {
        assert_eq!(try_set(name, text), Err(expected), "{text:?} into {name}");
    }
    assert_eq!(controls(), before);
}

/// Where kxo is installed, its udev rule may have changed the group, and `granted` that more.
fn modules_mode(metadata: &fs::Metadata, granted: u32) -> u32 {
    let added = if metadata.gid() == 0 { 0 } else { granted };
    metadata.mode() & 0o777 & !added
}

#[test]
fn the_files_and_their_modes_are_as_documented() {
    let _module = Loaded::new("");
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(SYSFS).unwrap().map(Result::unwrap) {
        let (name, metadata) = (entry.file_name(), entry.metadata().unwrap());
        if metadata.is_file() && name != "dev" && name != "uevent" {
            found.insert(name.into_string().unwrap(), modules_mode(&metadata, 0o020));
        }
    }
    let manual = include_str!("../../Documentation/ABI/testing/sysfs-class-kxo");
    for name in found.keys() {
        assert!(
            manual.contains(&format!("{SYSFS}/{name}\n")),
            "{name} is not documented"
        );
    }
    for (names, mode) in [(&WRITABLE[..], 0o644), (&READ_ONLY[..], 0o444)] {
        for name in names {
            assert_eq!(found.get(*name), Some(&mode), "{name}");
        }
    }
    for name in READ_ONLY {
        assert_eq!(try_set(name, "1"), Err(Errno::EACCES));
    }
    let node = fs::metadata(kxo_device::PATH).unwrap();
    assert_eq!(modules_mode(&node, 0o060), 0o600);
}

#[test]
fn defaults() {
    let _module = Loaded::new("");
    let expected = "0x3|1|1|0|1 1 0|250|3|3|mcts|negamax|100000|16|1";
    assert_eq!(controls().join("|"), expected);
    assert_eq!(get("tables"), "1");
    assert_ne!(number("seed"), 0);
}

#[test]
fn before_any_game_boards_are_empty_and_counters_zero() {
    let _module = Loaded::new("flags=7 tables=256");
    assert_eq!(get("board"), "0xaaaaaaaa");
    assert_eq!(get("boards"), ["0xaaaaaaaa"; 256].join(" "));
    assert_eq!(["games", "wins_o", "wins_x", "draws"].map(number), [0; 4]);
    assert_eq!(
        ["load_mcts", "load_negamax", "load_uct"].map(get),
        ["0.000000 0.000000 0.000000"; 3]
    );
}

#[test]
fn the_score_adds_up() {
    let _module = Loaded::new("flags=7 tick_ms=0 goal=4 seed=1");
    set("player_o", "random");
    set("player_x", "random");
    set("end", "0");
    wait_for_games(200);
    set("resume", "0");
    let score = ["wins_o", "wins_x", "draws"].map(number);
    assert!(score.iter().all(|&count| count > 0), "{score:?}");
    assert_eq!(score.iter().sum::<u64>(), number("games"));
}

#[test]
fn numbers_are_decimal_or_hex_within_their_ranges() {
    let _module = Loaded::new("flags=7");
    for (name, low, high) in [
        ("tick_ms", 0i64, 10_000),
        ("goal", 3, 4),
        ("opening", 0, 4),
        ("mcts_iterations", 1, 1_000_000),
        ("negamax_depth", 1, 16),
    ] {
        for value in [low, high] {
            for text in [
                format!("{value}"),
                format!(" \t0{value}\r\n"),
                format!("0X{value:X}\n"),
                format!("{value}\0"),
                format!("{value}\n\0"),
            ] {
                set(name, &(low + high - value).to_string());
                set(name, &text);
                assert_eq!(number(name), value as u64, "{text:?} into {name}");
            }
        }
        let [below, above, wrapped] = [low - 1, high + 1, high + (1 << 32)].map(|n| n.to_string());
        let (huge, endless) = ("9".repeat(30), "9".repeat(5000));
        refuses(
            name,
            &[&below, &above, &wrapped, "-4", &huge, &endless],
            Errno::ERANGE,
        );
        let cut_off = format!("{high}{}x", " ".repeat(5000));
        let garbage = [
            "\n", "garbage", "4x", "4 4", "4.0", "0x", "-", "4\0\0", "4\0x", "\0", "٤", &cut_off,
        ];
        refuses(name, &garbage, Errno::EINVAL);
    }
}

#[test]
fn one_flag_changes_alone() {
    let _module = Loaded::new("flags=0");
    for (name, bit) in [("display", 1), ("resume", 2), ("end", 4)] {
        for (on, off) in [
            ("1", "0"),
            ("y\n", "N\n"),
            ("YES", "no"),
            (" On ", "oFF\r\n"),
            ("true", "False"),
            ("1\0", "0\0"),
        ] {
            set("flags", "0");
            set(name, on);
            assert_eq!([get(name), get("flags")], ["1".into(), format!("{bit:#x}")]);
            set("flags", "7");
            set(name, off);
            assert_eq!(
                [get(name), get("flags")],
                ["0".into(), format!("{:#x}", 7 - bit)]
            );
        }
        refuses(name, &["nonsense", "yess", "o", "1 1", "\n"], Errno::EINVAL);
        refuses(name, &["2", "-1"], Errno::ERANGE);
    }
}

#[test]
fn flags_and_kxo_state_are_two_views_of_one_word() {
    let _module = Loaded::new("");
    for flags in 0..8 {
        let state = format!("{} {} {}", flags & 1, (flags >> 1) & 1, flags >> 2);
        set("flags", &format!("{flags:#x}\n"));
        assert_eq!(get("kxo_state"), state);
        set("flags", &(7 - flags).to_string());
        set("kxo_state", &format!("{state}\r\n"));
        assert_eq!(get("flags"), format!("{flags:#x}"));
    }
    refuses(
        "flags",
        &["8", "0x13", "0xffffffff", "on", "3,"],
        Errno::EINVAL,
    );
    refuses("flags", &["-1", "99999999999999999999"], Errno::ERANGE);
    refuses(
        "kxo_state",
        &["garbage", "1 1", "1 1 0 0", "110", "0 0 x", "\n"],
        Errno::EINVAL,
    );
    refuses("kxo_state", &["0 0 2"], Errno::ERANGE);
}

#[test]
fn players_go_by_name() {
    let _module = Loaded::new("flags=7");
    for file in ["player_o", "player_x"] {
        for (text, name) in [
            ("Random\n", "random"),
            (" MCTS\r\n", "mcts"),
            ("uct\0", "uct"),
            ("negamax", "negamax"),
        ] {
            set(file, text);
            assert_eq!(get(file), name);
        }
        refuses(file, &["0", "mct", "mctss", "other", "\n"], Errno::EINVAL);
    }
}
