// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The kernel's view: each thing that holds moves up shows at its own stage.

use std::fs;
use std::mem::size_of;
use std::process::{Child, Command};

use kxo_core::uapi::{Pipeline, Stats, Traffic, FIFO_EVENTS};
use kxo_device::Device;
use kxo_testing::module::Loaded;
use kxo_testing::pty::{Pty, CTRL_R};
use nix::sys::signal::Signal;

use crate::{wait_for_games, XO_USER};

/// A busy loop on one CPU, until this is dropped.
struct Hog(Child);

impl Hog {
    fn on(cpu: &str) -> Self {
        let arguments = ["-c", cpu, "sh", "-c", "while :; do :; done"];
        Self(Command::new("taskset").args(arguments).spawn().unwrap())
    }
}

impl Drop for Hog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn kernels_view() -> Pty {
    let mut pty = XO_USER.screen("");
    pty.send("k");
    pty.wait_for("hrtimer");
    pty
}

#[test]
fn pinning_a_hog_and_ctrl_r_show_at_the_workers() {
    let _module = Loaded::new("tick_ms=1 player_o=uct mcts_iterations=20000");
    let mut pty = kernels_view();
    assert!(!pty.text().contains("pinned"));
    for (file, value) in [("cpumask", "2"), ("nice", "5")] {
        fs::write(format!("/sys/bus/workqueue/devices/kxo_o/{file}"), value).unwrap();
    }
    pty.wait_for("pinned to CPU 1");
    pty.wait_for("nice 5");

    let hog = Hog::on("1");
    pty.wait_for("O's searches are preempted for");
    drop(hog);

    pty.send(CTRL_R);
    pty.wait_for("The workers are bypassed");
    pty.wait_until("the searches to move", |pty| {
        let text = pty.text();
        text.matches("searches 0.0/s").count() == 2 && !text.contains("searches here 0.0/s")
    });
    assert!(pty.text().contains("searches here "));
}

#[test]
fn a_stalled_reader_shows_at_its_kfifo() {
    let _module = Loaded::new("tick_ms=0 player_o=random player_x=random");
    let mut pty = kernels_view();
    let other = Device::open_read_only().unwrap();
    pty.wait_for("Another file is unread for");
    drop(other);

    // The view has to be stopped past its next reading, which is a second away at most.
    pty.signal(Signal::SIGSTOP);
    let device = Device::open_read_only().unwrap();
    wait_for_games(&mut pty, FIFO_EVENTS as u64 / 4);
    pty.wait_until("a long stall", |_| {
        device.events().unwrap();
        device.pipeline().unwrap().slowest_other.unread_ns > 1_000_000_000
    });
    pty.signal(Signal::SIGCONT);
    pty.wait_for("its kfifo filled");
    pty.wait_for("4096/4096 events");
}

#[test]
fn the_figures_are_fetched_only_while_the_view_is_open() {
    let _module = Loaded::new("");
    let mut pty = XO_USER.screen("");
    pty.send(" ");
    pty.wait_for("frozen");
    // With nothing played, the screen needs only the counters. The rest is this test's own call.
    let closed = (size_of::<Stats>() + size_of::<Traffic>()) as u64;
    let open = closed + size_of::<Pipeline>() as u64;
    for (key, expected) in [("", closed), ("k", open), ("k", closed)] {
        pty.send(key);
        // Tables' seats are asked for too if the screen catches this test with the device open.
        pty.wait_until(&format!("a second of {expected} bytes"), |pty| {
            bytes_in_a_second(pty) == expected
        });
    }
}

/// What crosses the device between two changes of the screen's clock.
fn bytes_in_a_second(pty: &mut Pty) -> u64 {
    let clock = |pty: &Pty| pty.text().lines().next().unwrap().to_owned();
    let [before, after] = [(); 2].map(|()| {
        let shown = clock(pty);
        pty.wait_until("the next second", |pty| clock(pty) != shown);
        Device::open_read_only().unwrap().traffic().unwrap().bytes
    });
    after - before
}
