// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The copies of the tables, against a referee in this process.

use kxo_core::engine::Player;
use kxo_core::referee::{Setting, ValidSettings};
use kxo_core::uapi::{DISPLAY, RESUME};

use super::*;
use crate::record::moves;
use crate::source::Local;

const TABLES: usize = 3;

fn session() -> Session {
    let mut source = Local::new(TABLES, 1, ValidSettings::default()).unwrap();
    source.change_flags(0, RESUME).unwrap();
    Session::new(Box::new(source)).unwrap()
}

/// Lets each table make one move.
fn step(session: &mut Session) {
    session.source.step().unwrap();
    while session.wake().at.is_some() {
        session.update().unwrap();
    }
}

#[track_caller]
fn assert_copies_are_right(session: &Session) {
    let shown = |state: TableState| {
        let game = (state.game.goal, Vec::from_iter(moves(&state.game)));
        (
            state.board,
            state.to_move,
            state.number,
            state.settings,
            game,
        )
    };
    for (index, table) in (0..).zip(&session.tables) {
        assert_eq!(
            shown(table.state),
            shown(session.source.table(index).unwrap())
        );
    }
}

#[test]
fn events_alone_keep_the_copies_right() {
    let mut session = session();
    session.update().unwrap();
    session.refresh(0..TABLES).unwrap();
    for steps in 0..100 {
        if steps == 50 {
            for change in [
                Setting::Goal.to(4),
                Setting::PlayerO.to(Player::Random as u32),
            ] {
                session.source.change_settings(change).unwrap();
            }
        }
        step(&mut session);
        assert_copies_are_right(&session);
    }
    assert!(session.tables.iter().all(|table| table.state.number > 5));
}

#[test]
fn a_snapshot_mends_the_copies_after_events_were_missed() {
    let mut session = session();
    // The referee plays the openings, and their events are thrown away.
    session.update().unwrap();
    for _ in 0..4 {
        session.source.step().unwrap();
        session.source.events().unwrap();
    }
    session.source.change_flags(0, DISPLAY).unwrap();
    session.source.change_flags(DISPLAY, 0).unwrap();
    session.update().unwrap();
    for (index, table) in (0..).zip(&session.tables) {
        assert_eq!(
            table.state.board,
            session.source.table(index).unwrap().board
        );
        assert_eq!(table.position().unwrap().empty_cells().len(), 13);
    }
    session.refresh(0..TABLES).unwrap();
    assert_copies_are_right(&session);
}

#[test]
fn a_reply_that_is_ahead_of_the_events_leaves_the_board_alone() {
    let mut session = session();
    step(&mut session);
    let before = session.tables[0].state.board;
    session.source.step().unwrap();
    session.source.events().unwrap();
    session.refresh(0..1).unwrap();
    assert_eq!(session.tables[0].state.board, before);
    assert!(!session.tables[0].confirmed);
}
