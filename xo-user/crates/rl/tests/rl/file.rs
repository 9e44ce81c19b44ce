// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The weights file.

use std::path::Path;

use kxo_core::engine::rl::GAMES;
use kxo_rl::{BadFile, Learner};

use super::{patched, trained};

/// Made by `xo-user rl train --seed 1`: 20 games with goal 3, then 10 with goal 4.
const VERSION_1: &[u8] = include_bytes!("../fixtures/v1.rl");

#[test]
fn version_1_loads_and_means_what_it_meant() {
    let mut expected = trained(GAMES[0], 20, 1);
    (0..10).for_each(|_| expected.train(GAMES[1], 1));
    let loaded = Learner::from_bytes(VERSION_1).unwrap();
    assert_eq!(GAMES.map(|rules| loaded.games(rules)), [20, 10]);
    assert_eq!(loaded, expected);
    assert!(loaded.to_bytes() == VERSION_1);
}

#[test]
fn a_file_of_any_other_length_is_refused() {
    for len in (0..40).chain(VERSION_1.len() - 8..VERSION_1.len()) {
        let refusal = Learner::from_bytes(&VERSION_1[..len]);
        assert_eq!(refusal, Err(BadFile::Short(len)));
    }
    let longer = [VERSION_1, b"\n"].concat();
    assert_eq!(Learner::from_bytes(&longer), Err(BadFile::Long));
}

#[test]
fn a_flipped_bit_is_noticed_in_every_field() {
    let (len, mut file) = (VERSION_1.len(), VERSION_1.to_vec());
    for offset in (0..32).chain((32..len).step_by(997)).chain(len - 8..len) {
        file[offset] ^= 1;
        let expected = match offset {
            0..=7 => BadFile::Foreign,
            9..=11 => BadFile::Newer(1 + (1 << (8 * (offset - 8)))),
            _ => BadFile::Damaged,
        };
        assert_eq!(Learner::from_bytes(&file), Err(expected), "{offset}");
        file[offset] ^= 1;
    }
}

#[test]
fn a_newer_file_is_called_newer_whatever_its_length() {
    let newer = patched(VERSION_1.to_vec(), 8, &[2]);
    for file in [&newer[..], &newer[..12], &newer.repeat(2)] {
        assert_eq!(Learner::from_bytes(file), Err(BadFile::Newer(2)));
    }
}

#[test]
fn an_endless_file_is_refused_by_name() {
    let error = Learner::load(Path::new("/dev/zero")).unwrap_err();
    let message = "cannot load /dev/zero: it is not a file of kxo's weights";
    assert_eq!(format!("{error:#}"), message);
}
