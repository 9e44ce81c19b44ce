// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The server's framing, on the example's engine.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[allow(dead_code)]
#[path = "../examples/tic_tac_toe.rs"]
mod example;

fn replies(input: &[u8]) -> Vec<String> {
    let mut output = Vec::new();
    kxo_gtp::serve(example::Centrist(vec![]), input, &mut output).unwrap();
    let output = String::from_utf8(output).unwrap();
    assert!(output.is_empty() || output.ends_with("\n\n"));
    output.split_terminator("\n\n").map(String::from).collect()
}

#[test]
fn the_example_is_short_and_plays_a_whole_game() {
    assert!(include_str!("../examples/tic_tac_toe.rs").lines().count() < 60);
    let script = "genmove b\nplay w A1\ngenmove b\nplay w b2\nfinal_score\nplay b B3\n\
                  genmove w\nfinal_score\nundo\nundo\ngogui-rules_legal_moves\nquit\nname\n";
    let expected =
        "= B2|=|= B1|? illegal move|? cannot score|=|= pass|= B+1|=|=|= C1 A2 C2 A3 B3 C3|=";
    assert_eq!(replies(script.as_bytes()).join("|"), expected);
}

#[test]
fn a_line_of_any_length_gets_one_reply_or_none() {
    let [letters, spaces] = ["x", " "].map(|text| text.repeat(100_000));
    let script = format!("7 name {letters}\n#{letters}\n{spaces}\n{spaces}name{spaces}#{letters}");
    assert_eq!(
        replies(script.as_bytes()),
        ["?7 line too long", "= Centrist"]
    );
}

#[test]
fn every_listed_command_is_known_and_answered() {
    let list = replies(b"list_commands").remove(0);
    for name in list[2..].lines() {
        let replies = replies(format!("known_command {name}\n{name}").as_bytes());
        assert_eq!(replies[0], "= true");
        assert_ne!(replies[1], "? unknown command", "{name}");
    }
}

fn line() -> impl Strategy<Value = Vec<u8>> {
    let name = "(play|genmove|reg_genmove|boardsize|komi|time_left|time_settings|undo|showboard)";
    let argument = "(b|W|[a-dIZé][0-4]|pass|resign|-?[0-9]{1,2}|9{40}|1e308|nan|#|\r|\x1b)";
    let command = format!("([0-9]{{1,30}} )?{name}([ \t]{argument}){{0,3}}");
    let noise = any::<u8>().prop_filter("one line", |&byte| byte != b'\n');
    prop_oneof![
        3 => prop::string::string_regex(&command).unwrap().prop_map(String::into_bytes),
        1 => prop::collection::vec(noise, 0..12),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_line_gets_exactly_one_reply_unless_it_is_empty(
        lines in prop::collection::vec(line(), 0..40),
    ) {
        let has_text = |line: &&Vec<u8>| {
            let mut before_comment = line.iter().take_while(|&&byte| byte != b'#');
            before_comment.any(|&byte| byte > b' ' && byte != 0x7f)
        };
        let replies = replies(&[lines.join(&b'\n'), b"\n99 name".into()].concat());
        prop_assert_eq!(replies.len(), lines.iter().filter(has_text).count() + 1);
        prop_assert!(replies.iter().all(|reply| reply.starts_with(['=', '?'])));
        prop_assert_eq!(replies.last().unwrap(), "=99 Centrist");
    }
}
