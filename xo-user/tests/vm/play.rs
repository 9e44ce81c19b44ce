// SPDX-License-Identifier: GPL-2.0 OR MIT

//! People in seats.

use kxo_core::engine::{Cell, MoveList, Player};
use kxo_core::uapi::FIFO_EVENTS;
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_testing::pty::*;
use kxo_testing::wait_until;
use nix::sys::signal::Signal;

use crate::{read, table, wait_for_games, write, XO_USER};

#[test]
fn a_person_beats_the_kernels_ai_by_the_hints() {
    let _module = Loaded::new("flags=7 opening=0 tick_ms=0");
    write("player_x", "mcts");
    let mut pty = XO_USER.screen("play --engine negamax");
    kxo_testing::hints::win_by_the_hints(&mut pty);
    // The result stays, though the module is already in the next game.
    pty.wait_until("the next game", |_| table(0).number == 2);
    pty.wait_for("n: next game");
    pty.wait_for("won   1");
    assert!(XO_USER
        .stdout("history")
        .contains("O other vs X negamax, goal 3, O started, O won"));
    pty.send("n");
    pty.wait_for("Your move");
    assert!(!pty.text().contains("undo"));
    pty.send("uq");
    assert!(pty.wait_exit().success() && pty.is_restored());
    assert_eq!(pty.text().trim(), "You won 1, drew 0 and lost 0.");
    assert_eq!(read("player_x"), "mcts");
}

#[test]
fn an_engine_is_chosen_for_one_table_and_only_while_the_command_runs() {
    let _module = Loaded::new("flags=5 tables=3 opening=0 tick_ms=0 mcts_iterations=100");
    let player_x = |index| Player::from_number(table(index).settings.player[1]).unwrap();
    let mut first = XO_USER.screen("play --engine random --table 0");
    first.wait_for("O you vs X random");
    let mut second = XO_USER.screen("play --engine uct --table 1");
    // That table may be in a game with the module's player, which goes on until it ends.
    second.wait_for("uct");
    assert_eq!([0, 2].map(player_x), [Player::Random, Player::Negamax]);
    assert_eq!(read("player_x"), "negamax");

    first.send("q");
    assert!(first.wait_exit().success());
    second.signal(Signal::SIGKILL);
    second.wait_exit();
    let numbers = [0, 1].map(|index| table(index).number);
    wait_until(|| table(0).number > numbers[0] && table(1).number > numbers[1]);
    assert_eq!([0, 1, 2].map(player_x), [Player::Negamax; 3]);
    assert_eq!(read("player_x"), "negamax");
}

#[test]
fn two_people_play_from_two_terminals_and_a_third_is_turned_away() {
    let _module = Loaded::new("flags=7 opening=0 tick_ms=100");
    let mut players = [XO_USER.screen("play"), XO_USER.screen("play")];
    players[1].wait_for("O another player vs X you");

    let mut third = Pty::spawn(XO_USER.command("play --side x"), 100, 24);
    assert_eq!(third.wait_exit().code(), Some(1));
    assert!(third.is_restored() && third.text().contains("another program plays X at table 0"));

    for (number, name) in ["b2", "a1", "c2", "a2", "d2"].into_iter().enumerate() {
        let player = &mut players[number % 2];
        player.wait_for("Your move");
        player.send(name);
        player.wait_for(&format!("played {}", name.to_uppercase()));
    }
    players[0].wait_for("You won!");
    players[1].wait_for("You lost.");
    assert!(XO_USER.stdout("history").ends_with(
        "O other vs X other, goal 3, O started, O won\nMoves: B2 -> A1 -> C2 -> A2 -> D2\n"
    ));
}

#[test]
fn a_freeze_is_explained_and_loses_no_move() {
    let _module = Loaded::new("flags=7 opening=0 tick_ms=10000 tables=2");
    let mut pty = XO_USER.screen("play --table 1");
    pty.wait_for("Your move");
    pty.send("c3");
    pty.wait_for("O played C3");
    write("resume", "0");
    write("tick_ms", "0");
    pty.wait_for("Frozen: n resumes");
    pty.send("n");
    pty.wait_for("X played");
    assert_eq!(table(1).game.moves & 0xf, 10);

    let mut nowhere = Pty::spawn(XO_USER.command("play --table 2"), 80, 24);
    assert_eq!(nowhere.wait_exit().code(), Some(1));
    assert!(nowhere.text().contains("there is no table 2"));
}

/// Plays the first free cell.
fn move_at_table_0(pty: &mut Pty) {
    let board = table(0).board;
    let free = (0..16).find(|cell| (board >> (2 * cell)) & 3 == 2).unwrap();
    pty.send(&Cell::from_nibble(free).to_string());
    pty.wait_until("the move", |_| table(0).board != board);
}

#[test]
fn the_score_has_every_game_that_you_moved_in_and_no_other() {
    // With four random moves, the AI wins some games before the person can move.
    let _module = Loaded::new("flags=7 seed=1 tables=256 tick_ms=0 opening=4 player_x=random");
    let mut pty = XO_USER.screen("play --engine negamax");
    let (mut played, mut number) = (0, 0);
    while played < 4 || number == played {
        pty.wait_for("Your move");
        number = table(0).number;
        move_at_table_0(&mut pty);
        // The other tables fill the client's fifo while the AI replies.
        pty.signal(Signal::SIGSTOP);
        wait_for_games(&mut pty, FIFO_EVENTS as u64 / 4);
        pty.wait_until("the next TURN", |_| {
            Device::open_read_only().unwrap().waiting(0).unwrap().side == 0
        });
        pty.signal(Signal::SIGCONT);
        if table(0).number > number {
            played += 1;
            pty.wait_for("n: next game");
            pty.send("n");
            pty.wait_for(&format!("game {} ", table(0).number));
        } else {
            let reply = MoveList::from_bits(table(0).game.moves, table(0).game.n_moves)
                .iter()
                .last();
            pty.wait_for(&format!("X played {}", reply.unwrap()));
        }
    }
    let score = ["won   ", "drawn ", "lost  "].map(|label| pty.number_after(label).unwrap());
    assert_eq!(score.iter().sum::<u64>(), played);
}

/// The `console` blocks have a test of their own; these commands need a terminal.
#[test]
fn the_manuals_commands_each_start_a_game() {
    let page = include_str!("../../../Documentation/usage.md");
    let blocks = page.split("```sh\n").skip(1);
    let lines = blocks.flat_map(|rest| rest.lines().take_while(|&line| line != "```"));
    let commands = Vec::from_iter(lines.filter_map(|line| line.split('#').next()));
    assert!(!commands.is_empty(), "the manual has lost its examples");
    for command in commands {
        let _module = Loaded::new("flags=7 opening=0 tick_ms=0");
        let mut pty = XO_USER.screen(command.strip_prefix("xo-user").unwrap());
        pty.wait_for("Your move");
        pty.send("q");
        assert!(pty.wait_exit().success(), "{command}");
    }
}
