// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The interrupt line that the two devices share: counts it, holds it back, and ends a storm on it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use super::{command, reg, Edu, FACTORIAL_DONE};
use crate::prelude::*;

/// Where [`Edu::route_interrupts`] sends them, and the VM's other CPU.
pub(crate) const IRQ_CPU: usize = 0;
pub(crate) const OTHER_CPU: usize = 1;

/// A number whose factorial takes the device about a millisecond.
pub(crate) const SHORT_JOB: u32 = 1 << 20;

impl Edu {
    /// A file about the device's line. The line has its number only once the device is enabled.
    fn line_file(self, folder: &str, file: &str) -> String {
        let path = format!("{folder}/{}/{file}", self.pci.get("irq"));
        let text = fs::read_to_string(path).unwrap_or_default();
        text.trim().to_owned()
    }

    /// How many interrupts the line has had, from any device on it.
    pub(crate) fn interrupts(self) -> u64 {
        let counts = self.line_file("/sys/kernel/irq", "per_cpu_count");
        counts.split(',').flat_map(str::parse::<u64>).sum()
    }

    /// How many of the line's handlers are the module's.
    pub(crate) fn handlers(self) -> usize {
        let names = self.line_file("/sys/kernel/irq", "actions");
        names.matches("kxolab").count()
    }

    /// A text that changes whenever every handler on the line has said "not mine".
    pub(crate) fn unclaimed(self) -> String {
        let text = self.line_file("/proc/irq", "spurious");
        text.lines().skip(1).collect()
    }

    pub(crate) fn pending(self) -> u32 {
        self.read(reg::IRQ_STATUS)
    }

    /// Has the device interrupt for no reason, and waits until the handler has acknowledged that.
    pub(crate) fn interrupt(self, causes: u32) -> Outcome {
        step(format!("have {} raise {causes:#x}, unasked", self.pci.0));
        self.write(reg::IRQ_RAISE, causes);
        if (0..1000).any(|_| self.pending() == 0) {
            return Ok(());
        }
        let what = "the interrupt is acknowledged";
        wait_until(what, || self.pending() == 0, ACKNOWLEDGING)
    }

    /// Has the handlers run on [`IRQ_CPU`].
    pub(crate) fn route_interrupts(self) -> Outcome {
        let path = format!("/proc/irq/{}/smp_affinity_list", self.pci.get("irq"));
        fs::write(path, IRQ_CPU.to_string()).unwrap();
        // x86 moves a line only at its next interrupt.
        self.interrupt(FACTORIAL_DONE)
    }

    /// Keeps the device's interrupt from the CPU, until the result is dropped.
    pub(crate) fn hold_interrupt(self) -> Held {
        step(format!("hold back the interrupt of {}", self.pci.0));
        self.pci.set_command(command::INTX_DISABLE, true);
        let interrupts = self.interrupts();
        Held {
            edu: self,
            interrupts,
        }
    }

    /// Raises one needless interrupt after another, until the result is dropped.
    pub(crate) fn pester(self, pause: Duration) -> Pest {
        step(format!("have {} interrupt again and again", self.pci.0));
        Pest::start(move || {
            self.write(reg::IRQ_RAISE, FACTORIAL_DONE);
            thread::sleep(pause);
        })
    }

    /// The same, but only while a job runs, and without a pause. So a job is likely to end in the
    /// middle of the handler, and if its interrupt is lost there, no later one makes up for it.
    pub(crate) fn pester_while_busy(self) -> Pest {
        step(format!("have {} interrupt while it is busy", self.pci.0));
        Pest::start(move || {
            if self.pending() == 0 && self.is_computing() {
                self.write(reg::IRQ_RAISE, FACTORIAL_DONE);
            }
        })
    }
}

pub(crate) struct Held {
    edu: Edu,
    interrupts: u64,
}

impl Held {
    /// Lets the device finish, and expects that `call` sleeps on.
    pub(crate) fn expect_asleep<T: Send + 'static>(&self, call: &Background<T>) -> Outcome {
        step("wait until the device has finished, and for a while longer");
        self.edu.wait_until_idle();
        thread::sleep(Duration::from_millis(200));
        // Without MSI the VM's own devices may be on the line too, and may have run the handler.
        let handler_has_run = self.edu.interrupts() != self.interrupts;
        ensure(
            handler_has_run || !call.has_returned(),
            "that the call sleeps until the interrupt",
            "it has returned",
            "whether it waits to be woken by the handler, or asks the device again and again",
        )
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // With no handler for it, a pending interrupt would be a storm.
        if !self.edu.pci.is_bound() {
            self.edu.write(reg::IRQ_ACK, u32::MAX);
        }
        self.edu.pci.set_command(command::INTX_DISABLE, false);
    }
}

/// A thread on [`OTHER_CPU`] that repeats an action, until this is dropped.
pub(crate) struct Pest(Arc<AtomicBool>);

impl Pest {
    fn start(action: impl Fn() + Send + 'static) -> Self {
        let is_over = Arc::new(AtomicBool::new(false));
        let pest = Self(is_over.clone());
        thread::spawn(move || {
            pin_to(OTHER_CPU);
            while !is_over.load(Ordering::Relaxed) {
                action();
            }
        });
        pest
    }
}

impl Drop for Pest {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

const ACKNOWLEDGING: &str =
    "whether the handler writes every cause to IRQ_ACK, and whether it is still registered";

/// An interrupt that nobody acknowledges comes again at once, and its CPU does nothing else. So a
/// thread on each CPU looks out for that. It silences the device, and ends the check.
pub(super) fn watch_for_storms(devices: [Edu; 2]) {
    for cpu in [IRQ_CPU, OTHER_CPU] {
        thread::spawn(move || {
            pin_to(cpu);
            loop {
                thread::sleep(Duration::from_millis(100));
                if let Some(edu) = devices.into_iter().find(|edu| is_storming(*edu)) {
                    report_storm(edu);
                }
            }
        });
    }
}

/// Whether the interrupt stays pending for 0.2 s, while the line has one after another. A device with much
/// to do is seldom without one either. So this looks without a pause.
fn is_storming(edu: Edu) -> bool {
    let is_on_the_line =
        || edu.pci.command() & (command::MEMORY | command::INTX_DISABLE) == command::MEMORY;
    let storms_for_a_moment = || {
        let (before, began) = (edu.interrupts(), Instant::now());
        while began.elapsed() < Duration::from_millis(20) {
            if edu.pending() == 0 {
                return false;
            }
        }
        edu.interrupts() > before + 10
    };
    (0..10).all(|_| edu.pending() != 0 && is_on_the_line() && storms_for_a_moment())
}

fn report_storm(edu: Edu) -> ! {
    let (address, causes) = (edu.pci.0, edu.pending());
    edu.pci.set_command(command::INTX_DISABLE, true);
    tell("expected", "that every interrupt is acknowledged");
    let got = format!("an interrupt storm: {address} keeps the line raised, for {causes:#x}");
    tell("got", got);
    tell("advice", ACKNOWLEDGING);
    process::exit(1);
}
