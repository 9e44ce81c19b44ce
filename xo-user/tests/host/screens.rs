// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The keys of the full-screen commands, on the real binary with `--user`.

use std::fs;
use std::process::Command;

use kxo_core::engine::Player;
use kxo_testing::hints;
use kxo_testing::pty::*;

use crate::XO_USER;

#[test]
fn ctrl_q_prints_the_last_sixteen_games() {
    let mut pty = XO_USER.screen("--user --seed 9 --tick-ms 1");
    pty.wait_until("17 games", |pty| pty.number_after("Score · ") > Some(16));
    pty.send(CTRL_Q);
    assert!(pty.wait_exit().success() && pty.is_restored());

    let last = pty.number_after("Game ").unwrap() + 15;
    let all = XO_USER.stdout(&format!("history --user --seed 9 --games {last}"));
    let expected: Vec<_> = all.lines().skip(2 * (last as usize - 16)).collect();
    assert_eq!(
        pty.screen().contents().lines().collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn plain_letters_stand_in_for_the_ctrl_keys() {
    let mut pty = XO_USER.screen("--user --tick-ms 1");
    pty.wait_until("a game", |pty| pty.number_after("Score · ") > Some(0));
    for (key, shown) in [
        ("p", "Games go on unseen"),
        ("r", "the AIs stay in the client"),
    ] {
        pty.send(key);
        pty.wait_for(shown);
    }
    pty.send("Q");
    assert!(pty.wait_exit().success() && pty.text().contains("Moves: "));
}

#[test]
fn every_player_appears_in_every_panel() {
    for player in Player::ALL.iter().map(|player| player.name()) {
        let players = format!("--player-o {player} --player-x {player}");
        let mut pty = XO_USER.screen(&format!(
            "--user --tick-ms 1 --mcts-iterations 50 {players}"
        ));
        pty.wait_until("a score, a load and a chart", |pty| {
            let text = pty.text();
            let rows = text
                .lines()
                .filter_map(|row| row.split_once(&format!("││ {player} ")));
            let figures = rows.filter_map(|(_, row)| row.split_whitespace().next());
            let not_zero = |figure: &&str| figure.contains(|c| ('1'..='9').contains(&c));
            figures.filter(not_zero).count() == 3
        });
    }
}

#[test]
fn without_a_module_the_kernels_view_shows_the_clients_own_stages() {
    let mut pty = XO_USER.screen("--user --tick-ms 5");
    pty.send("k");
    pty.wait_for("No module: one thread");
    pty.wait_until("every stage to have a rate", |pty| {
        let text = pty.text();
        let rates = text
            .split_whitespace()
            .filter_map(|word| word.strip_suffix("/s"));
        let rates = rates.filter_map(|rate| rate.parse::<f64>().ok());
        rates.filter(|&rate| rate > 0.0).count() == 6
    });
    assert!(!pty.text().contains("╭ kfifo") && pty.text().contains("a coroutine"));
    pty.send("k");
    pty.wait_for("Table 0");
}

#[test]
fn with_a_limit_the_screen_closes_and_prints_those_games() {
    let args = "--user --seed 9 --tick-ms 0 --games 3";
    let mut pty = Pty::spawn(XO_USER.command(args), 80, 24);
    assert!(pty.wait_exit().success() && pty.is_restored());
    assert_eq!(pty.text().trim_end(), XO_USER.stdout(args).trim_end());
}

#[test]
fn with_the_display_off_games_go_on_unseen() {
    let mut pty = XO_USER.screen("--user --tick-ms 1");
    pty.send(CTRL_P);
    pty.wait_for("Games go on unseen");
    let games = pty.number_after("Score · ");
    pty.wait_until("another game", |pty| pty.number_after("Score · ") > games);
    assert!(!pty.text().contains("Table 0"));
    pty.send(CTRL_P);
    pty.wait_for("Table 0");
}

#[test]
fn while_frozen_only_the_clock_is_sent() {
    let mut pty = XO_USER.screen("--user --tick-ms 10000");
    pty.send(" ");
    pty.wait_for("frozen");
    let top_line = |pty: &Pty| pty.text().lines().next().unwrap().to_owned();
    let sent = pty.output.len();
    for _ in 0..2 {
        let before = top_line(&pty);
        pty.wait_until("the next second", |pty| top_line(pty) != before);
    }
    let now = Command::new("date").arg("+%Y-").output().unwrap().stdout;
    assert!(top_line(&pty).contains(String::from_utf8_lossy(&now).trim()));
    assert!(pty.output.len() - sent < sent / 4, "whole frames are sent");
}

#[test]
fn steps_play_the_game_one_move_at_a_time() {
    let game = XO_USER.stdout("history --user --seed 4 --games 1");
    let moves: Vec<_> = game.lines().nth(1).unwrap()["Moves: ".len()..]
        .split(" -> ")
        .collect();
    let mut pty = XO_USER.screen("--user --seed 4 --tick-ms 10000");
    for played in 1..=moves.len() {
        pty.send("s");
        pty.wait_for(&format!(" {}  ", moves[..played].join(" ")));
    }
    pty.wait_for("Score · 1 game ");
    assert!(pty.text().contains("frozen"));
}

#[test]
fn keys_change_the_settings_and_the_next_games_follow_them() {
    let mut pty = XO_USER.screen("--user");
    for (keys, shown) in [
        ("-", "tick 500 ms"),
        ("oo", "O random vs X negamax"),
        ("xx", "O random vs X uct"),
        (&"x".repeat(Player::ALL.len() - 3), "O random vs X mcts"),
        ("g", "goal 4"),
        ("e", "no new games"),
        (CTRL_R, "the AIs stay in the client"),
        ("+++++++e", "running · flat out"),
    ] {
        pty.send(keys);
        pty.wait_for(shown);
    }
    pty.wait_until("two games", |pty| pty.number_after("Score · ") > Some(4));
    pty.send(CTRL_Q);
    pty.wait_exit();
    assert!(pty.text().contains("O random vs X mcts, goal 4"));
}

#[test]
fn every_table_can_be_reached_and_zoomed_in_on() {
    let mut pty = XO_USER.screen("--user --tables 256 --tick-ms 0");
    pty.send(&format!("{PAGE_DOWN}{DOWN}{RIGHT}\r"));
    pty.wait_for("Table 36 · game");
    pty.send(&format!("\r{END}"));
    pty.wait_for("▶255");
}

#[test]
fn a_game_from_the_history_is_replayed_to_its_end() {
    let mut pty = XO_USER.screen("--user --tick-ms 5");
    pty.wait_until("a game", |pty| pty.number_after("Score · ") > Some(0));
    pty.send(&format!("h{END}\r"));
    for text in ["Game 1, table 0", "O wins in 5", "has won", "★"] {
        pty.wait_for(text);
    }
    pty.send(ESC);
    pty.wait_for("History");
}

#[test]
fn sgf_files_of_any_size_are_replayed_and_their_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("games.sgf");
    let games = "(;SZ[3]RU[mnk k=3]PB[a\x1b[2Jb];B[bb];W[bc];B[ac];W[ca];B[aa];W[ab];B[cc])\r\n\
                 (;SZ[8]RU[mnk k=5]RE[B+R];B[bd];W[aa];B[cd];W[ha];B[dd];W[ah];B[ed];W[])";
    fs::write(&file, games).unwrap();
    let mut pty = XO_USER.screen(&format!("replay {}", file.display()));
    pty.wait_for("O a [2Jb vs X");
    pty.send("\r");
    pty.wait_for("2 X B1 ★ O wins in 5");
    pty.send(&format!("\x7f{DOWN}\r{END}"));
    pty.wait_for("O won by resignation");
    pty.wait_for("▶ 8 X --   O wins in 1");
}

#[test]
fn a_person_moves_by_name_by_arrows_and_by_mouse_and_takes_it_back() {
    let mut pty = XO_USER.screen("play --user --size 8 --engine random --seed 1");
    let your_move = |pty: &mut Pty, stones: usize| {
        pty.wait_until("your move", |pty| {
            let text = pty.text();
            let board = text
                .lines()
                .filter(|line| line.starts_with(|c: char| c.is_ascii_digit()));
            let cells = board.flat_map(|row| row.split('│').skip(1).take(8));
            text.contains("Your move")
                && cells.filter(|cell| cell.contains(['O', 'X'])).count() == stones
        });
    };
    let first_row = |pty: &Pty| {
        pty.text()
            .lines()
            .position(|line| line.starts_with("1 │"))
            .unwrap()
    };

    pty.send("A1\r");
    your_move(&mut pty, 2);
    pty.send(&format!("{RIGHT}\r"));
    your_move(&mut pty, 4);
    pty.click(17, first_row(&pty));
    your_move(&mut pty, 6);
    pty.wait_for("1 │  O  │  O  │ >O< │");

    for (keys, refusal) in [("b1", "B1 is taken"), ("a9", "A9 is not on the board")] {
        pty.send(keys);
        pty.wait_for(refusal);
    }
    pty.send("uuu");
    your_move(&mut pty, 0);
    pty.send("u");
    pty.wait_for("no move to take back");
}

#[test]
fn following_the_hints_beats_negamax() {
    let mut pty = XO_USER.screen("play --user --engine negamax");
    hints::win_by_the_hints(&mut pty);
    pty.send("n");
    pty.wait_for("X played");
    pty.send("q");
    assert!(pty.wait_exit().success());
    assert_eq!(pty.text().trim(), "You won 1, drew 0 and lost 0.");
}

#[test]
fn keys_work_while_the_ai_thinks() {
    let mut pty =
        XO_USER.screen("play --user --size 8 --side x --engine negamax --think-ms 9999999");
    pty.wait_for("O to move");
    pty.send("a1");
    pty.wait_for("It is not your move");
}
