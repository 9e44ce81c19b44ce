// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A temporary folder in which to run `gtp`, `match` and `nngs`, and engines for them to talk to.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Output, Stdio};

use kxo_testing::Program;
use nix::sys::signal::{kill, Signal};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::XO_USER;

/// Debian keeps GNU Go off the usual `PATH`.
pub const GNU_GO: &str =
    "env PATH=/usr/games:/usr/bin:/usr/local/bin gnugo --mode gtp --level 1 --seed 1 --never-resign";

/// An empty folder to run in.
pub struct Folder(TempDir);

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Starts `xo-user` with `first` as they are, then `rest` split at spaces.
    pub fn start(&self, first: &[&str], rest: &str) -> Child {
        let mut command = XO_USER.command("");
        command
            .args(first)
            .args(rest.split_whitespace())
            .current_dir(self.path());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Runs shell code, which finds `xo-user` on its path.
    pub fn shell(&self, script: &str) -> Run {
        let mut command = Program("sh").command("-c");
        command
            .arg(script)
            .env("PATH", XO_USER.search_path())
            .current_dir(self.path());
        finish(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    /// The names of the files in a folder of this one, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path().join(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn run(&self, first: &[&str], rest: &str) -> Run {
        finish(self.start(first, rest))
    }

    /// The replies of `xo-user gtp` to a script.
    pub fn gtp(&self, options: &str, script: &str) -> Vec<String> {
        let mut child = self.start(&["gtp"], options);
        child
            .stdin
            .take()
            .unwrap()
            .write_all(script.as_bytes())
            .unwrap();
        let run = finish(child);
        assert_eq!(run.status, Some(0), "{}", run.stderr);
        assert!(run.stdout.is_empty() || run.stdout.ends_with("\n\n"));
        run.stdout
            .split_terminator("\n\n")
            .map(String::from)
            .collect()
    }

    /// The command line of an engine that runs `on_genmove` as shell code, agrees to everything
    /// else, and keeps what it is told in `engine.log`.
    pub fn engine(&self, on_genmove: &str) -> &'static str {
        let script = format!(
            "say() {{ printf '= %s\\n\\n' \"$*\"; }}
             while read -r line; do
                 echo \"$line\" >>engine.log
                 case $line in
                 genmove*) {on_genmove} ;;
                 final_status_list*) say $(cat dead 2>/dev/null) ;;
                 *) say ;;
                 esac
             done"
        );
        self.write("engine.sh", &script);
        "sh engine.sh"
    }

    /// The same, for an engine that plays these moves.
    pub fn engine_playing(&self, moves: &str) -> String {
        format!("{} {moves}", self.engine("say $1; shift"))
    }
}

pub fn finish(child: Child) -> Run {
    let Output {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        !format!("{stdout}{stderr}").contains(['\x1b', '\r']),
        "{stdout:?} {stderr:?}"
    );
    Run {
        status: status.code(),
        stdout,
        stderr,
    }
}

impl Run {
    #[track_caller]
    pub fn failed_with(&self, status: i32, cause: &str) {
        assert!(
            self.stderr.contains(cause),
            "no {cause:?} in {:?}",
            self.stderr
        );
        assert_eq!(self.status, Some(status), "{}", self.stderr);
    }
}

pub fn press_ctrl_c(child: &Child) {
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
}
