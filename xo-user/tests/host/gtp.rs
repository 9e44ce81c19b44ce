// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user gtp`, as a controller sees it.

use crate::folder::Folder;

/// Runs lines of the form `command -> reply`, in which `|` stands for a line break.
#[track_caller]
fn converse(folder: &Folder, options: &str, dialogue: &str) {
    let pairs = dialogue
        .trim()
        .lines()
        .map(|line| line.split_once(" -> ").unwrap());
    let (commands, expected): (Vec<_>, Vec<_>) = pairs.unzip();
    let replies = folder.gtp(options, &commands.join("\n"));
    assert_eq!(replies.len(), commands.len());
    for ((command, expected), reply) in commands.iter().zip(expected).zip(replies) {
        assert_eq!(reply.replace('\n', "|"), expected, "{command}");
    }
}

#[test]
fn lines_are_read_as_the_protocol_says() {
    let script =
        "\u{feff}protocol_version\r\n\n# note\n\t3\tplay\tb\tA1\n0 pro\x01tocol_version # why\n\
                  5 foo\nNAME\n7\nprotocol_version";
    let unknown = |id| format!("?{id} unknown command");
    let expected = [
        "= 2",
        "=3",
        "=0 2",
        &unknown("5"),
        &unknown(""),
        &unknown("7"),
        "= 2",
    ];
    assert_eq!(Folder::new().gtp("", script), expected);
}

#[test]
fn mistakes_get_the_standard_errors_and_change_nothing() {
    let dialogue = "
        known_command foo -> = false
        known_command loadsgf -> = true
        komi -6.5 -> =
        komi six -> ? syntax error
        play w D4 -> =
        play b d4 -> ? illegal move
        play b E1 -> ? illegal move
        play b A0 -> ? syntax error
        play b A1x -> ? syntax error
        play b resign -> ? syntax error
        genmove -> ? syntax error
        boardsize 19 -> ? unacceptable size
        boardsize 260 -> ? unacceptable size
        kxo-goal 5 -> ? unacceptable goal
        loadsgf absent.sgf -> ? cannot load file
        loadsgf /dev/stdin -> ? cannot load file
        printsgf . -> ? cannot save file
        final_score -> ? cannot score
        printsgf -> = (;FF[4]GM[4]CA[UTF-8]SZ[4]RU[mnk k=3];W[da])
        play b PASS -> =
        undo -> =
        undo -> =
        undo -> ? cannot undo";
    converse(&Folder::new(), "", dialogue);
}

#[test]
fn a_game_ends_as_gogui_expects() {
    let dialogue = "
        play B A1 -> =
        play W C3 -> =
        play black B1 -> =
        gogui-rules_game_id -> = kxo
        gogui-rules_board_size -> = 3
        gogui-rules_side_to_move -> = white
        gogui-rules_legal_moves -> = C1 A2 B2 C2 A3 B3
        gogui-rules_board -> = . . O|. . .|X X .
        showboard -> =| 3 . . X| 2 . . .| 1 O O .|   A B C|O is black, X is white
        reg_genmove w -> = C1
        genmove b -> = C1
        genmove w -> = pass
        play b pass -> =
        play w B2 -> ? illegal move
        final_score -> = B+1
        final_status_list dead -> =
        final_status_list alive -> = A1|B1|C1|C3
        gogui-rules_legal_moves -> =
        gogui-rules_side_to_move -> = white
        gogui-rules_final_result -> = Black wins.";
    converse(&Folder::new(), "--engine negamax --size 3", dialogue);
}

#[test]
fn the_goal_follows_the_size_unless_it_was_given() {
    let folder = Folder::new();
    let rules =
        |options, script: &str| folder.gtp(options, &format!("{script}\nprintsgf")).concat();
    assert!(rules("", "boardsize 7").contains("SZ[7]RU[mnk k=5]"));
    assert!(rules("", "kxo-goal 4\nclear_board").contains("SZ[4]RU[mnk k=4]"));
    assert!(rules("--goal 4", "boardsize 8").contains("SZ[8]RU[mnk k=4]"));
    assert!(rules("--goal 4", "boardsize 3").starts_with("? unacceptable size"));
    folder
        .run(&["gtp"], "--size 9")
        .failed_with(2, "it must be 3 to 8");
    folder
        .run(&["gtp"], "--engine alpha")
        .failed_with(2, "alpha");
}

#[test]
fn a_saved_game_loads_whole_or_up_to_a_move() {
    let folder = Folder::new();
    folder.gtp(
        "--size 5 --goal 3",
        "play b A1\nplay w B2\nplay b E5\nprintsgf game.sgf",
    );
    let dialogue = "
        loadsgf game.sgf -> =
        final_status_list alive -> = A1|B2|E5
        loadsgf game.sgf 3 -> =
        printsgf -> = (;FF[4]GM[4]CA[UTF-8]SZ[5]RU[mnk k=3];B[ae];W[bd])";
    converse(&folder, "", dialogue);
}

#[test]
fn every_engine_finishes_its_games_and_repeats_them_by_seed() {
    let folder = Folder::new();
    let game = "genmove b\ngenmove w\n".repeat(13) + "final_score\nclear_board\n";
    for engine in ["mcts", "uct", "negamax", "random"] {
        let play = |seed| {
            let options =
                format!("--engine {engine} --size 5 --iterations 200 --depth 2 --seed {seed}");
            folder.gtp(&options, &game.repeat(2))
        };
        let replies = play(1);
        assert!(
            replies.iter().all(|reply| reply.starts_with('=')),
            "{replies:?}"
        );
        assert_ne!(
            replies[..28],
            replies[28..],
            "{engine} plays one game twice"
        );
        assert_eq!(replies, play(1));
        assert_ne!(replies, play(2));
    }
}

#[test]
fn each_kind_of_clock_ends_a_search_that_would_take_hours() {
    let options = "--engine uct --size 8 --iterations 4000000000";
    for (limit, clock) in [
        ("--time-ms 10", "komi 0"),
        ("", "time_settings 1 0 0"),
        ("", "time_settings 0 1 25"),
        ("", "time_left b 0 0"),
    ] {
        let replies = Folder::new().gtp(
            &format!("{options} {limit}"),
            &format!("{clock}\ngenmove b"),
        );
        assert_eq!((&*replies[0], replies[1].len()), ("=", "= A1".len()));
    }
}

#[test]
fn a_file_that_names_no_goal_gets_the_one_that_was_given() {
    let folder = Folder::new();
    folder.write("three.sgf", "(;SZ[4];B[aa];W[ab];B[ba];W[bb];B[ca])");
    for (options, command, score) in [
        ("", "komi 0", "= B+1"),
        ("--goal 4", "komi 0", "? cannot score"),
        ("", "kxo-goal 4", "? cannot score"),
        ("--size 5", "kxo-goal 5", "= B+1"),
    ] {
        let dialogue = format!("{command} -> =\nloadsgf three.sgf -> =\nfinal_score -> {score}");
        converse(&folder, options, &dialogue);
    }
}

#[test]
fn the_name_of_a_file_may_have_spaces() {
    let dialogue = "
        play b A1 -> =
        printsgf my game.sgf -> =
        play w B1 -> =
        printsgf round 2 -> =
        loadsgf my game.sgf -> =
        final_status_list alive -> = A1
        loadsgf round 2 -> =
        final_status_list alive -> = A1|B1
        loadsgf round 2 2 -> =
        final_status_list alive -> = A1";
    converse(&Folder::new(), "", dialogue);
}

#[test]
fn printsgf_writes_only_what_loadsgf_reads() {
    let folder = Folder::new();
    for (passes, reply) in [(3000, "="), (10_001, "? cannot save file")] {
        let script = "play b pass\n".repeat(passes) + "printsgf long.sgf\nloadsgf long.sgf";
        assert_eq!(folder.gtp("", &script)[passes..], [reply, "="]);
        assert_eq!(folder.read("long.sgf").matches("B[]").count(), 3000);
    }
}
