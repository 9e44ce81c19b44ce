// SPDX-License-Identifier: GPL-2.0 OR MIT

//! SGF as we write it, and as others do.

use kxo_core::engine::{Cell, Outcome, Position, Rng, Rules, Side};
use kxo_sgf::{go_to_sgf, parse, read_from, Dialect, Ending, Game, Info};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Users keep such files: never change this one, add another.
const STORED: &str = include_str!("fixtures/v0.1.sgf");

fn moves(game: &Game) -> String {
    let name = |cell: Option<Cell>| cell.map_or("pass".into(), |cell| cell.to_string());
    let moves = game.moves().iter();
    let moves: Vec<_> = moves
        .map(|m| format!("{}:{}", m.side, name(m.cell)))
        .collect();
    moves.join(" ")
}

#[test]
fn a_stored_file_reads_and_is_written_again_to_the_byte() {
    let games = parse(STORED.as_bytes()).unwrap();
    assert_eq!(moves(&games[0]), "O:A1 X:A4 O:B2 X:pass O:C3");
    assert_eq!(games[0].position().outcome(), Some(Outcome::Win(Side::O)));
    assert_eq!(games[0].info.players, ["mcts", r"Zoë [a\b]"]);
    assert_eq!(games[1].start().rules(), Rules::new(8, 6).unwrap());
    assert_eq!(
        games[1].start().stone_at(Cell::parse("H8").unwrap()),
        Some(Side::X)
    );
    assert_eq!(games[1].start().to_move(), Side::X);
    assert_eq!(games[1].info.ending, Some(Ending::Forfeit(Side::X)));

    let written: String = games
        .iter()
        .map(|game| game.to_sgf(Dialect::Standard))
        .collect();
    assert_eq!(written, STORED);
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let utf16 = "\u{feff}".encode_utf16().chain(STORED.encode_utf16());
    let saved: [Vec<u8>; 8] = [
        format!("\u{feff}{STORED}").into(),
        STORED.replace(';', "\r\n\r\n ;").into(),
        format!("Subject: games (two)\n\n{STORED}-- \nbye\x1a").into(),
        STORED
            .replace(";B[ad]", ";b [AD]")
            .replace("SZ", "SiZe")
            .into(),
        STORED.replace("GM[4]", "GM[1]").into(),
        STORED.replace("GM[4]", "").replace("W[]", "W[tt]").into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
        STORED.chars().map(|latin1| latin1 as u8).collect(),
    ];
    for bytes in saved {
        let text = String::from_utf8_lossy(&bytes);
        assert_eq!(
            parse(&bytes).unwrap(),
            parse(STORED.as_bytes()).unwrap(),
            "{text}"
        );
    }
}

#[test]
fn the_main_line_rectangles_and_the_default_goal_are_read() {
    let game = &parse(b"(;SZ[5]AB[aa:bb]AE[ab];W[ee](;B[cc])(;B[dd]))").unwrap()[0];
    assert_eq!(moves(game), "X:E1 O:C3");
    assert_eq!(game.start().stones(Side::O).len(), 3);
    assert_eq!(game.start().rules().goal(), 4);
}

#[test]
fn a_bad_file_gets_its_cause() {
    let endless = format!("(;SZ[4];{})", "B[]".repeat(1 << 20));
    let huge = " ".repeat((4 << 20) + 1);
    for (text, cause) in [
        ("", "no SGF game found"),
        ("(;SZ[4]\n;B[aa", "line 2: the file ends in the middle"),
        ("(;SZ[4];B;W[aa])", "unexpected ';'"),
        ("(;SZ[4];B[aa]);W[bb])", "a move stands after"),
        ("(;SZ[4](;B[aa]);W[bb])", "a move stands after"),
        ("(;SZ[4];B[aa])\n; w[bb]", "line 2: a move stands after"),
        (
            "(;SZ[4];\nC[good\n;B[aa];W[bb])",
            "line 2: C[...] has no `]` before B[aa]",
        ),
        ("(;SZ[4];\nB[aa][bb])", "line 2: B has more than one value"),
        ("(;SZ[4];[aa])", "unexpected '['"),
        ("(;SZ[4]\nPL[O])", "line 2: PL[O] is malformed"),
        ("(;SZ[4]\n;B[aa]\n", "line 2: the file ends in the middle"),
        ("(;\rSZ[4]\r\nRU[mnk k=5]\n)", "line 3: goal 5"),
        ("(;RU[mnk k=3]\nSZ[9]\n)", "line 2: size 9"),
        ("(;SZ[4]C[a\\\nb\n]\nAB[aa]\n[ee])", "line 5: [ee] is not"),
        ("(;B[aa])", "no board size"),
        ("(;SZ[19])", "size 19 is out of range"),
        ("(;SZ[4:5])", "4x5 is not square"),
        ("(;SZ[four])", "SZ[four] is malformed"),
        ("(;GM[3]SZ[8])", "GM[3] is another game"),
        ("(;SZ[5]RU[Japanese])", "RU[Japanese] is another game"),
        ("(;SZ[4]RU[mnk k=5])", "goal 5 is out of range"),
        (
            "(;SZ[4])\n(;SZ[4];B[aa];W[aa])",
            "line 2: move 2: A4 is taken",
        ),
        ("(;SZ[4];B[ae])", "move 1: [ae] is not a point of the 4x4"),
        ("(;SZ[4];B[\x1b[2J])", "move 1: [ [2J] is not"),
        ("(;SZ[4];B[aa];AW[bb])", "after the first move"),
        (&endless, "over 10000 moves"),
        (&huge, "over 4 MiB"),
    ] {
        let error = parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text:.40}: {error}");
    }
}

#[test]
fn the_longest_game_is_read_however_deep_its_variations() {
    let passes = format!("(;SZ[4]{}{}", "(;B[]".repeat(10_000), ")".repeat(10_001));
    assert_eq!(parse(passes.as_bytes()).unwrap()[0].moves().len(), 10_000);
}

#[test]
fn the_habits_of_other_programs_give_the_clean_game() {
    let clean = parse(b"(;SZ[8]PB[Ann Lee]AB[aa][ab];W[cc])").unwrap();
    for text in [
        "(\r\nSZ[8]PB[Ann Lee]AB[aa][ab];W[cc])",
        "(;SZ[8]RU[0]PB[Ann Lee]AB[aa][ab]AW[];W[cc]AE[])",
        "(;Ab[ab:aa]Sz[ 8 ]Pb[Ann\r\nLee];White[cc])",
        "(;SZ[8]PB[A\\\nn\\\r\nn\\\r L\\\n\ree]AB[aa][ab];W[cc])",
        "(;SZ[8]PB[Ann Lee]AB[aa][ab]C[not ;W[dd\\]];W[cc])",
    ] {
        assert_eq!(parse(text.as_bytes()).unwrap(), clean, "{text}");
    }
}

#[test]
fn a_given_goal_outranks_the_default_but_not_the_file() {
    let text = "(;SZ[4]\n;B[aa];W[ab];B[ba]\n;W[bb];B[ca]\n;W[da])";
    let error = parse(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(
        error,
        "line 4: move 6: the game is over before D4, if the goal is 3"
    );
    let both = format!("{text}(;SZ[4]RU[mnk k=3])");
    let games = read_from(both.as_bytes(), |_| 4).unwrap();
    let goals: Vec<_> = games
        .iter()
        .map(|game| game.start().rules().goal())
        .collect();
    assert_eq!(goals, [4, 3]);
}

#[test]
fn a_character_that_holds_a_backslash_or_a_bracket_drops_no_move() {
    for (label, name) in [
        ("Big5", "成功"),
        ("Shift_JIS", "発表"),
        ("Shift_JIS", "余裕の江"),
        ("GBK", "乗"),
        ("ISO-2022-JP", "ポ"),
    ] {
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap();
        let read = |ca: &str| {
            parse(
                &encoding
                    .encode(&format!("(;{ca}SZ[4]PB[{name}];B[aa];W[bb])"))
                    .0,
            )
        };
        let game = &read(&format!("ca [{label}]")).unwrap()[0];
        assert_eq!((&*game.info.players[0], game.moves().len()), (name, 2));
        if encoding.is_ascii_compatible() {
            let error = read("").unwrap_err().to_string();
            assert!(error.contains("such as CA[Big5]"), "{label}: {error}");
        }
    }
}

#[test]
fn a_name_that_looks_like_a_move_is_written_so_that_it_reads() {
    let mut game = Game::new(Position::new(Rules::FOUR_BY_THREE, Side::O));
    game.info.players = ["a];B[aa".into(), ";W[".into()];
    assert_eq!(
        parse(game.to_sgf(Dialect::Standard).as_bytes()).unwrap(),
        [game]
    );
}

#[test]
fn go_is_written_with_its_komi_and_score() {
    let info = Info {
        ending: Some(Ending::Points(Side::X, 2.5)),
        ..Info::default()
    };
    assert_eq!(
        go_to_sgf(&info, 19, 6.5, [(Side::O, Some((18, 0))), (Side::X, None)]),
        "(;FF[4]GM[1]CA[UTF-8]SZ[19]RU[Japanese]KM[6.5]RE[W+2.5];B[ss];W[])\n"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_game_survives_the_round_trip(size in 3..=8u8, seed: u64, name in r"[\]\[\\();:é a-z]*") {
        let mut rng = Rng::new(seed);
        let rules = Rules::new(size, 3 + rng.below(u32::from(size) - 2) as u8).unwrap();
        let mut game = Game::new(Position::new(rules, Side::BOTH[rng.below(2) as usize]));
        while let Some(cell) = rng.pick(game.position().legal_moves()) {
            game.play(game.position().to_move(), Some(cell)).unwrap();
        }
        game.info.players[1] = name;
        let text = game.to_sgf(Dialect::GoGui);
        prop_assert!(!text.contains("GM["));
        game.info.ending = game.position().outcome().map(Ending::from);
        prop_assert_eq!(parse(text.as_bytes()).unwrap(), [game]);
    }

    #[test]
    fn noise_is_read_or_refused_in_printable_words(
        noise in r"([();\[\]\\\x1b]|(A?[BW]|GM|RU|PL)\[[a-e1:\x1b]{0,3}\]){0,12}",
    ) {
        if let Err(error) = parse(format!("(;SZ[4]{noise})").as_bytes()) {
            prop_assert!(!error.to_string().contains(char::is_control));
        }
    }
}
