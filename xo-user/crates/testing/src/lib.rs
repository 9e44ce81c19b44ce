// SPDX-License-Identifier: GPL-2.0 OR MIT

//! How the tests load the module, and start xo-user: in a pipe, on a terminal, or from the manual.

pub mod console;
pub mod hints;
pub mod module;
pub mod pty;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use pty::Pty;

/// The longest wait for anything. It is enough for an emulated KASAN kernel on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The path of the program under test, or its name on the `PATH`.
#[derive(Clone, Copy)]
pub struct Program(pub &'static str);

impl Program {
    /// The program with these arguments, which are split at spaces.
    pub fn command(self, args: &str) -> Command {
        let mut command = Command::new(self.0);
        command.args(args.split_whitespace());
        // The program leaves ignored signals alone, and a shell's `&` or `nohup` ignores some.
        let heed_signals = || {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                // SAFETY: This installs no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
        unsafe { command.pre_exec(heed_signals) };
        command
    }

    /// What it prints. It must succeed.
    #[track_caller]
    pub fn stdout(self, args: &str) -> String {
        stdout(&mut self.command(args))
    }

    /// The program on a terminal, once it has drawn its first frame.
    #[track_caller]
    pub fn screen(self, args: &str) -> Pty {
        screen(self.command(args))
    }

    /// A `PATH` on which a script finds the program by name, even if its folder's name has spaces.
    pub fn search_path(self) -> String {
        let folder = Path::new(self.0).parent().unwrap().display();
        format!("{folder}:{}", env::var("PATH").unwrap())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// What `command` prints. It must succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `command` on a terminal of 80x40, once it has drawn its first frame.
#[track_caller]
pub fn screen(command: Command) -> Pty {
    let mut pty = Pty::spawn(command, 80, 40);
    pty.wait_for("q quit");
    pty
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}
