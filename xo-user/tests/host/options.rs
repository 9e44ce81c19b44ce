// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The options that commands share have one syntax and one exit status.

use crate::folder::Folder;
use crate::XO_USER;

#[test]
fn impossible_rules_are_bad_usage_in_every_command() {
    for command in ["play --user", "solve", "gtp", "match mcts mcts"] {
        for (options, cause) in [
            ("--goal 5", "on 4x4 it must be 3 to 4"),
            ("--goal 2", "it must be 3 to"),
            ("--size 9", "'9' for '--size <N>'"),
        ] {
            let run = Folder::new().run(&[], &format!("{command} {options}"));
            run.failed_with(2, cause);
        }
    }
}

#[test]
fn a_seed_is_decimal_or_hex_in_every_command() {
    for command in [
        "history --user --games 1",
        "match random random --games 2 --no-sgf --json",
        "2048 --player random",
    ] {
        // 2048 ends its report with times, which vary.
        let games = |seed| {
            let printed = XO_USER.stdout(&format!("{command} --seed {seed}"));
            printed.lines().take(3).collect::<String>()
        };
        assert_eq!(games("0x10"), games("16"), "{command}");
        assert_eq!(games("010"), games("10"), "{command}");
        assert_ne!(games("16"), games("10"), "{command}");
    }
    let moves = |seed| Folder::new().gtp(seed, &"genmove b\n".repeat(3));
    let options = ["0x10", "16"].map(|seed| format!("--engine random --size 8 --seed {seed}"));
    assert_eq!(moves(&options[0]), moves(&options[1]));
}

#[test]
fn seed_0_is_random_only_where_it_mirrors_the_module() {
    let matched = XO_USER.stdout("match random random --games 1 --no-sgf --seed 0");
    assert!(matched.contains("seed 0\n"), "{matched}");
    let played = XO_USER.stdout("2048 --player random --seed 0");
    assert!(played.contains("seed 0\n"), "{played}");
    let games = || XO_USER.stdout("history --user --games 5 --seed 0");
    assert_ne!(games(), games());
}
