// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Properties of the history ring and of the sysfs parsers.

use std::collections::VecDeque;

use kxo_core::referee::History;
use kxo_core::uapi::text::{number, state, switch, BadText};
use kxo_core::uapi::{Event, Game};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SPACE: &str = "[ \t\r\n]{0,3}";

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_ring_keeps_the_last_games_in_order(
        slots in 0..9usize,
        pushes in 0..40u64,
        after in prop_oneof![0..45u64, Just(u64::MAX)],
    ) {
        let mut history = History::new(vec![Game::default(); slots]);
        let mut model = VecDeque::new();
        for id in 1..=pushes {
            let game = Game { moves: id * 7, ..Game::default() };
            prop_assert_eq!(history.push(game), id);
            model.push_back(Game { id, ..game });
            model.drain(..model.len().saturating_sub(slots));
        }
        model.retain(|game| game.id > after);
        prop_assert_eq!(history.after(after).collect::<VecDeque<_>>(), model);
    }

    #[test]
    fn a_number_reads_the_same_however_it_is_written(
        value in prop_oneof![-20..20i128, any::<i128>(), any::<u64>().prop_map(i128::from)],
        top in prop_oneof![Just(10), Just(u64::MAX)],
        (before, after, zeros) in (SPACE, SPACE, "0{0,25}"),
    ) {
        let (sign, size) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        let expected = u64::try_from(value).ok().filter(|v| (3..=top).contains(v));
        for digits in [format!("{zeros}{size}"), format!("0x{zeros}{size:x}"), format!("0X{size:X}")] {
            let text = format!("{before}{sign}{digits}{after}");
            prop_assert_eq!(number(text.as_bytes(), 3..=top), expected.ok_or(BadText::OutOfRange));
        }
    }

    #[test]
    fn a_stray_byte_makes_any_number_malformed(
        (head, tail) in ("[1-9][0-9]{0,25}", "[0-9]{1,3}"),
        stray in any::<u8>().prop_filter("a digit", |byte| !byte.is_ascii_digit()),
    ) {
        let text = [head.as_bytes(), &[stray], tail.as_bytes()].concat();
        prop_assert_eq!(number(&text, 0..=u64::MAX), Err(BadText::Malformed));
    }

    #[test]
    fn three_switches_make_a_state(
        words in proptest::collection::vec("(?i-u)0|1|y|n|yes|no|on|off|true|false", 0..5),
        (gap, end) in ("[ \t]{1,3}", SPACE),
    ) {
        let on = |word: &String| ["1", "y", "yes", "on", "true"].contains(&&*word.to_lowercase());
        let flags = words.iter().rev().fold(0, |flags, word| (flags << 1) | u32::from(on(word)));
        let expected = if words.len() == 3 { Ok(flags) } else { Err(BadText::Malformed) };
        prop_assert_eq!(state((words.join(&gap) + &end).as_bytes()), expected);
        for word in &words {
            prop_assert_eq!(switch(format!("\u{feff}{word}{end}").as_bytes()), Ok(on(word)));
            prop_assert_eq!(switch(format!("{word}z").as_bytes()), Err(BadText::Malformed));
        }
    }

    #[test]
    fn an_event_survives_its_bytes(bytes in any::<[u8; 8]>()) {
        prop_assert_eq!(Event::from_bytes(bytes).to_bytes(), bytes);
    }
}
