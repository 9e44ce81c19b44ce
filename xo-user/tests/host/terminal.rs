// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Every full-screen command on real terminals: whatever they send, whatever their size or kind,
//! and however the command ends.

use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::Result;
use kxo_terminal::event_loop::{self, App, Update, Wake};
use kxo_terminal::{Key, Mouse, Screen};
use kxo_testing::pty::*;
use kxo_testing::{wait_until, Program};
use nix::poll::{poll, PollFd, PollFlags};
use nix::sys::signal::{kill, Signal};
use nix::sys::termios::{tcflow, tcgetattr, FlowArg, LocalFlags};
use nix::unistd::Pid;
use ratatui::buffer::Buffer;

use crate::XO_USER;

/// The arguments of each full-screen command, as bash reads them.
const SCREENS: [&str; 4] = [
    "--user",
    "play --user",
    "replay <(echo '(;SZ[4];B[bb];W[aa])')",
    "2048 --player random",
];

/// Sent each time that a picture is started afresh: it asks for pasted text to be marked.
const FRESH_START: &str = "\x1b[?2004h";

fn spawn(options: &str, script: &str, (columns, rows): (u16, u16)) -> Pty {
    let mut command = Program("bash").command(options);
    command.arg(script).env("PATH", XO_USER.search_path());
    Pty::spawn(command, columns, rows)
}

fn shell(options: &str, script: &str) -> Pty {
    let mut pty = spawn(options, script, (80, 24));
    pty.wait_for("q quit");
    assert!(!pty.is_restored());
    pty
}

fn every_screen() -> impl Iterator<Item = Pty> {
    let start = |args| shell("-c", &format!("exec xo-user {args}"));
    SCREENS.into_iter().map(start)
}

fn count(pty: &Pty, text: &str) -> usize {
    String::from_utf8_lossy(&pty.output).matches(text).count()
}

/// Presses Ctrl-L and waits for the new picture, which shows that earlier input has been handled.
#[track_caller]
fn repaint(pty: &mut Pty) {
    let before = count(pty, FRESH_START);
    pty.send("\x0c");
    pty.wait_until("a repaint", |pty| count(pty, FRESH_START) > before);
    pty.wait_for("q quit");
}

#[track_caller]
fn quit(mut pty: Pty) {
    pty.send("q");
    assert!(pty.wait_exit().success() && pty.is_restored());
}

#[test]
fn quitting_restores_it() {
    for key in ["q", "Q", CTRL_C, CTRL_Q] {
        for mut pty in every_screen() {
            pty.send(key);
            assert_eq!(pty.wait_exit().code(), Some(0));
            assert!(pty.is_restored() && !pty.screen().bracketed_paste());
        }
    }
}

#[test]
fn a_signal_restores_it() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        for mut pty in every_screen() {
            pty.signal(signal);
            assert_eq!(pty.wait_exit().code(), Some(128 + signal as i32));
            assert!(pty.is_restored());
        }
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let mut pty = shell("-c", "trap '' HUP; exec xo-user --user");
    pty.signal(Signal::SIGHUP);
    repaint(&mut pty);
    quit(pty);
}

#[test]
fn what_is_not_a_key_does_nothing() {
    for mut pty in every_screen() {
        assert!(pty.screen().bracketed_paste());
        // A paste, an Alt key, a click in the old format, and a report. Each has a `q` in it.
        pty.send("\x1b[200~echo next; quit\r\x1b[201~\x1bq\x1b[M q!\x1b]lquake\x07");
        repaint(&mut pty);
        quit(pty);
    }
}

#[test]
fn a_click_in_the_old_format_is_a_click() {
    let mut pty = shell("-c", "exec xo-user play --user");
    let row = pty
        .text()
        .lines()
        .position(|line| line.contains("1 │"))
        .unwrap();
    let text = pty.text();
    let column = text.lines().nth(row).unwrap().find('│').unwrap() + 3;
    let [x, y] = [column, row].map(|at| char::from(33 + at as u8));
    pty.send(&format!("\x1b[M {x}{y}\x1b[M#{x}{y}"));
    pty.wait_for("X played");
    pty.send("a1");
    pty.wait_for("A1 is taken");
}

#[test]
fn an_arrow_may_arrive_in_two_parts() {
    // On a busy machine the pause can last long enough to mean Esc, so one success is enough.
    let is_an_arrow = |_| {
        let mut pty = shell("-c", "exec xo-user 2048 --player random");
        pty.send(ESC);
        thread::sleep(Duration::from_millis(10));
        pty.send("[A");
        pty.wait_until("an answer", |pty| {
            pty.text().contains("Your move") || pty.is_restored()
        });
        !pty.is_restored()
    };
    assert!((0..5).any(is_an_arrow));
}

#[test]
fn ctrl_l_paints_over_another_programs_output() {
    for mut pty in every_screen() {
        nix::unistd::write(pty.terminal(), b"\x1b[1;30HBroadcast\x1b[5;9r\x1b[31m").unwrap();
        pty.wait_for("Broadcast");
        repaint(&mut pty);
        assert!(!pty.text().contains("Broadcast"));
    }
}

#[test]
fn a_window_of_over_65535_cells_gets_a_right_picture() {
    let mut pty = spawn("-c", "exec xo-user --user --tables 256", (509, 143));
    pty.wait_for("q quit");
    let text = pty.text();
    assert!(text.starts_with(" kxo  AIs in the client"));
    assert!(text.lines().nth(141).unwrap().starts_with("Ctrl-P display"));
}

#[test]
fn the_largest_window_gets_a_picture_in_part_of_it() {
    for args in SCREENS {
        let script = format!("stty rows 65535 cols 65535; ulimit -v 1000000; exec xo-user {args}");
        let mut pty = spawn("-c", &script, (640, 200));
        pty.wait_for("q quit");
        quit(pty);
    }
}

#[test]
fn after_sigstop_it_takes_the_terminal_again() {
    for mut pty in every_screen() {
        pty.signal(Signal::SIGSTOP);
        // This is what a shell does when it gets the terminal back.
        let mut stty = Program("stty").command("sane");
        assert!(stty.stdin(pty.terminal()).status().unwrap().success());
        let before = count(&pty, FRESH_START);
        pty.signal(Signal::SIGCONT);
        pty.wait_until("a repaint", |pty| count(pty, FRESH_START) > before);
        quit(pty);
    }
}

#[test]
fn after_a_time_in_the_background_it_is_raw_again() {
    // `wait` returns when the job, continued in the background, has stopped itself for the terminal.
    let script = "modes=$(stty -g); xo-user --user; stty $modes
                  bg; wait %1; echo back in the shell; read; fg";
    let mut pty = shell("-mc", script);
    let children = format!("/proc/{0}/task/{0}/children", pty.pid());
    let client = fs::read_to_string(children)
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    kill(Pid::from_raw(client), Signal::SIGSTOP).unwrap();
    pty.wait_for("back in the shell");
    pty.send("\n");
    pty.wait_for("q quit");
    quit(pty);
}

#[test]
fn a_stalled_terminal_holds_up_no_signal() {
    for mut pty in every_screen() {
        let terminal = pty.terminal();
        tcflow(&terminal, FlowArg::TCOOFF).unwrap();
        // A new size makes it write, and it takes that signal before this one is sent.
        pty.resize(81, 25);
        let status = format!("/proc/{}/status", pty.pid());
        wait_until(|| {
            fs::read_to_string(&status)
                .unwrap()
                .contains("ShdPnd:\t0000000000000000")
        });
        pty.signal(Signal::SIGTERM);
        assert_eq!(pty.wait_exit().code(), Some(143));
        assert!(tcgetattr(&terminal)
            .unwrap()
            .local_flags
            .contains(LocalFlags::ICANON));
    }
}

#[test]
fn a_stalled_terminal_gets_the_present_picture_when_it_recovers() {
    let mut pty = shell("-c", "exec xo-user --user --tick-ms 1");
    let terminal = pty.terminal();
    tcflow(&terminal, FlowArg::TCOOFF).unwrap();
    pty.send("\x0c ");
    let mut keys = [PollFd::new(terminal.as_fd(), PollFlags::POLLIN)];
    wait_until(|| poll(&mut keys, 0u8) == Ok(0));
    tcflow(&terminal, FlowArg::TCOON).unwrap();
    pty.wait_for("frozen");
    quit(pty);
}

#[test]
fn replay_reads_standard_input_and_takes_keys_from_the_terminal() {
    let three_in_a_row = "echo '(;SZ[4];B[aa];W[ad];B[ba];W[bd];B[ca])'";
    for (script, status) in [
        (
            format!("{three_in_a_row} | xo-user replay -"),
            "O won · O vs X · goal 3",
        ),
        (
            format!("{three_in_a_row} | xo-user replay --goal 4 -"),
            "unfinished · O vs X · goal 4",
        ),
        (
            format!("echo /dev/fd/5 | xargs xo-user replay 5< <({three_in_a_row})"),
            "O won",
        ),
    ] {
        let mut pty = shell("-c", &script);
        pty.wait_for(status);
        quit(pty);
    }
}

#[test]
fn a_dumb_terminal_gets_no_codes() {
    for args in &SCREENS[1..] {
        let mut pty = spawn("-c", &format!("TERM=dumb exec xo-user {args}"), (200, 24));
        assert_eq!(pty.wait_exit().code(), Some(1));
        assert!(pty.text().contains("TERM says") && count(&pty, ESC) == 0);
    }
    let mut pty = spawn(
        "-c",
        "TERM=dumb exec xo-user --user --tick-ms 0 --games 1",
        (80, 24),
    );
    assert!(pty.wait_exit().success());
    assert!(pty.text().contains("Moves: ") && count(&pty, ESC) == 0);
}

#[test]
fn a_terminal_gets_only_what_it_can_show() {
    // How many colours, whether anything but ASCII, and whether symbols that the PC's font lacks.
    for (variables, option, expected) in [
        ("", "", (256, true, true)),
        ("NO_COLOR=1", "", (0, true, true)),
        ("LC_ALL=C", "", (256, false, false)),
        ("", "--ascii", (256, false, false)),
        ("TERM=linux", "", (8, true, false)),
        ("TERM=vt100", "", (0, false, false)),
    ] {
        for args in SCREENS {
            let script = format!("{variables} exec xo-user {args} {option}");
            let mut pty = shell("-c", &script);
            if !args.starts_with("2048") {
                pty.send("?");
                pty.wait_for("Esc closes");
            }
            let basic = (30..38).any(|code| count(&pty, &format!("\x1b[{code}m")) > 0);
            let colors = if count(&pty, "8;5;") > 0 {
                256
            } else {
                8 * u32::from(basic)
            };
            let shown = (colors, !pty.output.is_ascii(), count(&pty, "╭") > 0);
            assert_eq!(shown, expected, "{script}");
        }
    }
}

/// The test runs itself on a pty, as the program that panics.
#[test]
fn a_panic_restores_it_and_can_be_read() {
    if env::var_os("KXO_TEST_PANIC").is_some() {
        let _screen = Screen::enter(Mouse::On).unwrap();
        panic!("on purpose");
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_restores_it"]);
    command
        .env("KXO_TEST_PANIC", "1")
        .env("RUST_BACKTRACE", "0");
    let mut pty = Pty::spawn(command, 80, 50);
    assert!(!pty.wait_exit().success());
    assert!(pty.is_restored() && pty.text().contains("on purpose"));
}

/// The test runs itself on a pty, as an app that has changed each time that it is asked.
#[test]
fn constant_change_gets_at_most_thirty_frames_a_second() {
    #[derive(Default)]
    struct Restless {
        updates: u32,
        frames: u32,
    }
    impl App for Restless {
        fn key(&mut self, _: Key) -> Result<ControlFlow<()>> {
            Ok(ControlFlow::Continue(()))
        }
        fn update(&mut self) -> Result<Update> {
            self.updates += 1;
            Ok(if self.updates > 5000 {
                Update::Finished
            } else {
                Update::Changed
            })
        }
        fn draw(&mut self, _: &mut Buffer) -> Result<()> {
            self.frames += 1;
            Ok(())
        }
        fn wake(&self) -> Wake<'_> {
            Wake::default().or_at(Some(Instant::now()))
        }
    }

    if env::var_os("KXO_TEST_FRAMES").is_some() {
        let (mut app, started) = (Restless::default(), Instant::now());
        event_loop::run(&mut app, Screen::enter(Mouse::Off).unwrap()).unwrap();
        let most = 1 + (30.0 * started.elapsed().as_secs_f64()) as u32;
        // Without the cap each update gets a frame, however slow the machine.
        return assert!((1..=most.min(4999)).contains(&app.frames), "{}", app.frames);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .arg("at_most_thirty_frames")
        .env("KXO_TEST_FRAMES", "1");
    let mut pty = Pty::spawn(command, 80, 24);
    assert!(
        pty.wait_exit().success() && pty.text().contains("1 passed"),
        "{}",
        pty.text()
    );
}

#[test]
fn ctrl_z_gives_it_to_the_shell_until_fg() {
    let mut pty = shell("-mc", "xo-user --user; echo back in the shell; read; fg");
    pty.send(CTRL_Z);
    pty.wait_for("back in the shell");
    assert!(pty.is_restored());
    pty.send("\n");
    pty.wait_for("q quit");
    pty.send("q");
    assert!(pty.wait_exit().success() && pty.is_restored());
}

#[test]
fn ctrl_z_without_a_shell_to_return_to_goes_on() {
    let mut pty = shell("-c", "exec xo-user --user");
    pty.send(&format!("{CTRL_Z} "));
    pty.wait_for("frozen");
}

#[test]
fn it_ends_when_the_terminal_goes_away_without_a_signal() {
    let folder = tempfile::tempdir().unwrap();
    let status = folder.path().join("status");
    // Only the session's leader gets SIGHUP, and it outlives the client.
    let script = format!(
        "trap '' HUP; xo-user --user; echo $? > '{}'",
        status.display()
    );
    let mut pty = shell("-c", &script);
    pty.hang_up();
    pty.wait_exit();
    assert_eq!(fs::read_to_string(status).unwrap(), "129\n");
}

#[test]
fn it_follows_the_size_of_the_window() {
    let mut pty = shell("-c", "exec xo-user --user --tables 256");
    pty.wait_for("page 1 of 18");
    pty.resize(39, 12);
    pty.wait_for("Too small: 39x12");
    pty.resize(200, 60);
    pty.wait_for("page 1 of 3");
}
