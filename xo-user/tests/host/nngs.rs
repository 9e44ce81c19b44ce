// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user nngs` against scripted servers.

use crate::folder::{finish, press_ctrl_c, Folder, Run};
use crate::nngs_server::{relay, Peer};
use crate::XO_USER;

const GUEST: &str = "Login: $\n> alice\n#> $\n> set client true\n1 5";

/// Alice challenges Bob on 4x4, and has played her first move.
const OPENED: &str = "
    > tell bob kxo size 4 goal 3
    24 *bob*: kxo size 4 goal 3
    > match bob B 7 10 0
    15 Game 1 I: bob (0 600 -1) vs alice (0 600 -1)
    15 Game 1 I: bob (0 600 -1) vs alice (0 600 -1)
    > C3
    15   0(B): C3";

/// Runs Alice's bridge, whose engine plays `moves`, until the script ends and the server hangs up.
#[track_caller]
fn bridge(folder: &Folder, moves: &str, settings: &str, script: &[&str]) -> Run {
    let (mut peer, child) = Peer::start(folder, "alice", &folder.engine_playing(moves), settings);
    peer.follow(&script.join("\n"));
    drop(peer);
    finish(child)
}

#[test]
fn a_registered_player_challenges_wins_and_logs_out() {
    let folder = Folder::new();
    let login = "Login: $\n> alice\nPassword: $\n> s3cret\n#> $\n> set client true\n\
                 9 File\n5 games were played today\n9 File\n5 *** You have no password.";
    let rest = "
        21 {eve has connected.}
        24 *eve*: 15   1(W): G7
        15 Game 1 I: bob (0 590 -1) vs alice (0 598 -1)
        15   1(W): A1
        1 6
        1 6
        > E3
        15   2(B): E3
        9 {Game 2: eve vs dan : Black resigns.}
        15   3(W): A3
        > G3
        15   4(B): G3
        9 {Game 1: bob vs alice : White resigns.}
        > quit";
    let settings = "password = 's3cret'\nopponent = 'bob'\nsgf = 'games'";
    let run = bridge(&folder, "B2 C2 D2", settings, &[login, OPENED, rest]);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_eq!(
        run.stdout,
        "alice (black) vs bob (white): B+, saved in games/alice-vs-bob.sgf\n"
    );
    assert_eq!(
        folder.read("games/alice-vs-bob.sgf"),
        "(;FF[4]GM[4]CA[UTF-8]SZ[4]RU[mnk k=3]PB[alice]PW[bob]RE[B+];B[bc];W[ad];B[cc];W[ac];B[dc])\n"
    );
    let told = "time_settings 600 0 0\ntime_left black 600 0\ngenmove black\nplay white A1\ntime_left black 598 0\n";
    assert!(
        folder.read("engine.log").contains(told),
        "{}",
        folder.read("engine.log")
    );
}

#[test]
fn a_waiting_bridge_takes_only_its_own_terms_and_resigns_when_beaten() {
    let folder = Folder::new();
    let wish = "I accept size 7 and 10 minutes, after a tell of: kxo size 4 goal 3";
    let script = format!(
        "9 Use <match eve W 7 10 0> or <decline eve> to respond.
         > tell eve {wish}
         > decline eve
         24 *bob*: KXO size 4 goal 3
         > tell bob kxo size 4 goal 3
         9 Use <match bob W 7 1 0> or <decline bob> to respond.
         > tell bob {wish}
         > decline bob
         9 Use <match bob W 7 10 5> or <decline bob> to respond.
         > match bob W 7 10 5
         15 Game 4 I: Alice (0 600 -1) vs bob (0 600 -1)
         15   0(B): A1
         > G7
         15   1(W): G7
         15   2(B): A3
         > G5
         15   3(W): G5
         15   4(B): A5
         > resign
         9 {{Game 4: Alice vs bob : White resigns.}}
         > quit"
    );
    bridge(&folder, "D4 D3", "", &[GUEST, &script]).failed_with(0, "Declined eve");
    assert!(folder.read("bob-vs-Alice.sgf").contains("RE[B+]"));
    assert!(folder
        .read("engine.log")
        .contains("time_settings 600 300 25"));
}

#[test]
fn go_is_scored_after_the_dead_stones_are_removed() {
    let folder = Folder::new();
    folder.write("dead", "A1 A2 E5");
    let script = "
        > tell bob
        9 Setting your . to Bob
        > match bob B 5 10 0
        15 Game 1 I: bob (0 600 -1) vs alice (0 600 -1)
        > status
        > A1
        22 bob  NR  0 600 -1 T 0.5 0
        22 bobby  NR  0 600 -1 T 9.5 0
        15   0(B): A1
        15   1(W): E5
        > A2
        15   2(B): A2
        15   3(W): Pass
        > pass
        1 7
        > A2
        > done
        9 Removing @ E5
        1 7
        > done
        20 bob (W:O): 2.5 to alice (B:#): 1.0
        > quit";
    let run = bridge(
        &folder,
        "A1 A2 pass",
        "game = 'go'\nsize = 5\nopponent = 'bob'",
        &[GUEST, script],
    );
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_eq!(
        folder.read("alice-vs-bob.sgf"),
        "(;FF[4]GM[1]CA[UTF-8]SZ[5]RU[Japanese]KM[0.5]PB[alice]PW[bob]RE[W+1.5];B[ae];W[ea];B[ad];W[];B[])\n"
    );
    let told = folder.read("engine.log");
    assert!(told.contains("komi 0.5") && !told.contains("komi 9.5"));
}

#[test]
fn a_player_whose_name_only_starts_like_the_opponents_is_not_challenged() {
    for (game, tell) in [
        ("go", "> tell bob"),
        ("mnk", "> tell bob kxo size 4 goal 3"),
    ] {
        let script = [GUEST, tell, "9 Setting your . to bobby\n> quit"];
        let settings = format!("game = '{game}'\nopponent = 'bob'");
        bridge(&Folder::new(), "", &settings, &script).failed_with(1, "bob is not there");
    }
}

#[test]
fn two_bridges_draw_whatever_the_server_scores() {
    let folders = [Folder::new(), Folder::new()];
    let engine = format!("'{XO_USER}' gtp --engine negamax");
    let (mut black, alice) =
        Peer::start(&folders[0], "alice", &engine, "size = 3\nopponent = 'bob'");
    let (mut white, bob) = Peer::start(&folders[1], "bob", &engine, "size = 3");
    black.welcome("alice");
    white.welcome("bob");
    black.follow("> tell bob kxo size 3 goal 3\n24 *bob*: kxo size 3 goal 3");
    white.follow("24 *alice*: kxo size 3 goal 3\n> tell alice kxo size 3 goal 3");
    relay([black, white], 5);
    assert_eq!([alice, bob].map(|child| finish(child).status), [Some(0); 2]);
    let [ours, theirs] = folders.map(|folder| folder.read("alice-vs-bob.sgf"));
    assert!(ours == theirs && ours.contains("RE[0]"), "{ours}{theirs}");
}

#[test]
fn a_refused_login_is_explained_without_the_password_or_escape_codes() {
    let asked = "Login: $\n> alice\nPassword: $";
    for (password, script, cause) in [
        (
            "s3cret",
            "> s3cret\n\x1b[2Js3cret is wrong!\nLogin: $\n> (closed)",
            r#"refused the login of alice: "\u{1b}[2J*** is wrong!""#,
        ),
        (
            "s3cret",
            "> s3cret\n1 1\n> (closed)",
            "asks for the password again",
        ),
        (
            "s3cret",
            "> s3cret\nYou are banned.",
            "refused the login of alice: \"You are banned.\"",
        ),
        ("", "> (closed)", "alice is a registered name"),
    ] {
        let run = bridge(
            &Folder::new(),
            "",
            &format!("password = '{password}'"),
            &[asked, script],
        );
        run.failed_with(1, cause);
        assert!(!run.stderr.contains("s3cret"));
    }
    // For a guest the password would be a command, which others might see.
    bridge(&Folder::new(), "", "password = 's3cret'", &[GUEST])
        .failed_with(1, "the password was not sent");
}

#[test]
fn a_match_that_does_not_come_about_is_an_error() {
    let agreed = "24 *bob*: kxo size 4 goal 3\n> match bob B 7 10 0";
    for (script, cause) in [
        ("5 No user named \"bob\" is logged in.", "cannot reach bob"),
        (
            "24 *bob*: kxo size 4 goal 4",
            "it plays \"kxo size 4 goal 4\"",
        ),
        (
            &format!("{agreed}\n9 bob declines your request for a match."),
            "bob declined the match",
        ),
        (
            &format!("{agreed}\n15 Game 1 I: bobby (0 600 -1) vs alice (0 600 -1)"),
            "bob is not there",
        ),
        (
            &format!("{agreed}\n5 Player \"bob\" is involved in another game."),
            "refused the match",
        ),
    ] {
        let script = [GUEST, "> tell bob kxo size 4 goal 3", script, "> quit"];
        bridge(&Folder::new(), "", "opponent = 'bob'", &script).failed_with(1, cause);
    }
}

#[test]
fn a_game_that_breaks_off_is_saved_as_far_as_it_went() {
    for (moves, script, cause) in [
        ("B2", "", "the server closed the connection"),
        (
            "B2",
            "9 {Game 1: bob vs alice : has adjourned.}\n> quit",
            "adjourned",
        ),
        (
            "B2",
            "15   1(W): B2\n> quit",
            "white played B2, which is between the cells",
        ),
        (
            "B2",
            "15   1(W): Pass\n> quit",
            "white made an illegal move: it passed",
        ),
        ("B2", "15   5(W): A1\n> quit", "does not fit the game"),
        (
            "B2",
            "28 bob undid the last move (C3).\n> quit",
            "took back a move",
        ),
        (
            "B2 B2",
            "15   1(W): A1\n> resign\n> quit",
            "the engine made an illegal move: B2 is taken",
        ),
        (
            "B2 what",
            "15   1(W): A1\n> resign\n> quit",
            "the engine broke the protocol",
        ),
        (
            "B2 C2",
            "15   1(W): A1\n> E3\n5 Illegal move.\n> resign\n> quit",
            "refused the engine's C2",
        ),
    ] {
        let folder = Folder::new();
        let run = bridge(&folder, moves, "opponent = 'bob'", &[GUEST, OPENED, script]);
        run.failed_with(1, cause);
        run.failed_with(1, "the game so far is in alice-vs-bob.sgf");
        let saved = kxo_sgf::parse(folder.read("alice-vs-bob.sgf").as_bytes())
            .unwrap()
            .remove(0);
        assert_eq!(
            saved.moves().len(),
            1 + script.matches("(W): A1\n> resign").count() + script.matches("> E3").count()
        );
        assert!(saved.info.comment.contains(cause));
    }
}

#[test]
fn a_silent_server_is_asked_once_and_then_given_up() {
    let settings = "timeout = 2";
    let folders = [Folder::new(), Folder::new()];
    let [(_mute, before_login), (mut peer, after_login)] = folders
        .each_ref()
        .map(|folder| Peer::start(folder, "alice", folder.engine("say"), settings));
    peer.follow(&[GUEST, "> ayt\n9 yes\n> ayt\n> quit"].join("\n"));
    drop(peer);
    finish(before_login).failed_with(1, "the server did not log us in within 2s");
    finish(after_login).failed_with(1, "the server has been silent for 4s");
}

#[test]
fn ctrl_c_saves_the_game_and_logs_out() {
    let folder = Folder::new();
    let (mut peer, child) = Peer::start(
        &folder,
        "alice",
        &folder.engine_playing("B2 C2"),
        "opponent = 'bob'",
    );
    peer.follow(&[GUEST, OPENED, "15   1(W): A1\n> E3"].join("\n"));
    press_ctrl_c(&child);
    peer.follow("> quit");
    finish(child).failed_with(130, "interrupted");
    assert!(folder.read("alice-vs-bob.sgf").ends_with(";B[bc];W[ad])\n"));
}

#[test]
fn a_bad_file_or_engine_is_refused_before_connecting() {
    let folder = Folder::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    for (rest, cause) in [
        (
            "engine = 'true'\nsize = 9",
            "bridge.toml: line 5: `size`: must be a whole number from 3 to 8",
        ),
        ("engine = 'absent'", "cannot start \"absent\""),
        ("engine = 'false'", "the engine exited with status 1"),
        (&"#".repeat(70_000), "over 64 KiB"),
    ] {
        folder.write(
            "bridge.toml",
            &format!("server = '127.0.0.1'\nport = {port}\nuser = 'alice'\n{rest}"),
        );
        folder
            .run(&["nngs", "bridge.toml"], "")
            .failed_with(1, cause);
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}
