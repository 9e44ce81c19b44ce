// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `lab-checks NUMBER MODULE.ko [CHECK]` runs one lab's checks, as root in the VM, up to the first
//! failure. Given the sentence of a check, it begins with that one.
//!
//! The exit status is 0 if all passed, and 1 if one failed. It is 2 if the module also can't be
//! unloaded. `scripts/kxo/labs/checker.py` runs it, and answers its questions.

mod allocations;
mod background;
mod check;
mod device;
mod edu;
mod faults;
mod gaps;
mod host;
mod kernel;
mod locks;
mod module;
mod pace;
mod perf;
mod profile;
mod scheduling;
mod soil;
mod stall;
mod stepper;
mod trace;
mod treatment;
mod usage;
mod user_memory;
mod watchdog;

#[path = "../01-module/checks.rs"]
mod lab1;
#[path = "../10-pci/checks.rs"]
mod lab10;
#[path = "../11-interrupts/checks.rs"]
mod lab11;
#[path = "../12-dma/checks.rs"]
mod lab12;
#[path = "../13-driver/checks.rs"]
mod lab13;
#[path = "../02-buffer/checks.rs"]
mod lab2;
#[path = "../03-ioctl/checks.rs"]
mod lab3;
#[path = "../04-sysfs/checks.rs"]
mod lab4;
#[path = "../05-contexts/checks.rs"]
mod lab5;
#[path = "../06-kfifo/checks.rs"]
mod lab6;
#[path = "../07-kthread/checks.rs"]
mod lab7;
#[path = "../08-mmap/checks.rs"]
mod lab8;
#[path = "../09-bugs/checks.rs"]
mod lab9;

/// What a `checks.rs` imports.
mod prelude {
    pub(crate) use crate::allocations::*;
    pub(crate) use crate::background::*;
    pub(crate) use crate::check::*;
    pub(crate) use crate::device::*;
    pub(crate) use crate::faults::*;
    pub(crate) use crate::gaps::*;
    pub(crate) use crate::kernel::*;
    pub(crate) use crate::module::*;
    pub(crate) use crate::profile::{Call, Profile};
    pub(crate) use crate::scheduling::*;
    pub(crate) use crate::soil::*;
    pub(crate) use crate::usage::*;
    pub(crate) use crate::user_memory::*;
    pub(crate) use nix::errno::Errno;
}

use std::process::ExitCode;
use std::time::Duration;

use nix::sys::mman::{mlockall, MlockAllFlags};

use check::{Check, Outcome};
use profile::Profile;
use watchdog::{Ending, Verdict};

/// Each lab's number, its own checks, and the profiles from which `treatment/` makes further ones.
const LABS: &[(&str, &[Check], &[Profile])] = &[
    ("1", lab1::CHECKS, &[]),
    ("2", lab2::CHECKS, &[lab2::PROFILE]),
    ("3", lab3::CHECKS, &[lab3::PROFILE]),
    ("4", lab4::CHECKS, &[lab4::PROFILE]),
    ("5", lab5::CHECKS, &[lab5::PROFILE]),
    ("6", lab6::CHECKS, &[lab6::PROFILE]),
    ("7", lab7::CHECKS, &[lab7::PROFILE]),
    ("8", lab8::CHECKS, &[lab8::PROFILE]),
    ("9", lab9::CHECKS, &[]),
    ("10", lab10::CHECKS, &[]),
    ("11", lab11::CHECKS, &[]),
    ("12", lab12::CHECKS, &[]),
    ("13", lab13::CHECKS, &[]),
];

/// Every lab ends with this. A timer or work that outlives its module runs code that is freed.
const LAST_CHECK: Check = ("the kernel stays quiet after rmmod", || {
    check::step("wait for a moment");
    std::thread::sleep(Duration::from_millis(200));
    Ok(())
});

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (number, path, first) = match &arguments[..] {
        [number, path] => (number, path, ""),
        [number, path, first] => (number, path, first.as_str()),
        _ => return refuse("usage: lab-checks NUMBER MODULE.ko [CHECK]"),
    };
    let Some((_, own, profiles)) = LABS.iter().find(|(lab, ..)| lab == number) else {
        return refuse(&format!("there is no lab {number}"));
    };
    if !kernel::is_the_vm() {
        return refuse("this loads a module, so it runs only in the VM: use make lab");
    }
    if let Err(error) = module::choose(path.as_ref()) {
        return refuse(&format!("can't read {path}: {error}"));
    }

    // A thread that holds a race open must not sleep for a page of this program, which is on the host.
    mlockall(MlockAllFlags::MCL_CURRENT).expect("root may lock memory");

    let checks = all_checks(own, profiles);
    let Some(first) = checks.iter().position(|(name, _)| name.starts_with(first)) else {
        return refuse(&format!("lab {number} has no check \"{first}\""));
    };
    let checks = &checks[first..];
    for (done, (name, check)) in checks.iter().enumerate() {
        // If the kernel panics, this line tells the host where.
        println!("running {name}");
        match run(check) {
            Ok(Ending::Passed) => println!("ok      {name}"),
            Ok(Ending::LeftOut) => println!("not run {name}"),
            Err(failure) => {
                print!("FAILED  {name}\n{failure}");
                for (name, _) in &checks[done + 1..] {
                    println!("not run {name}");
                }
                return ExitCode::from(if module::is_loaded() { 2 } else { 1 });
            }
        }
    }
    ExitCode::SUCCESS
}

type Trial = Box<dyn Fn() -> Outcome>;

fn all_checks(own: &[Check], profiles: &'static [Profile]) -> Vec<(&'static str, Trial)> {
    let boxed = |&(name, check): &Check| (name, Box::new(check) as Trial);
    let mut checks: Vec<_> = own.iter().map(boxed).collect();
    for profile in profiles {
        for (name, check) in treatment::checks(profile) {
            checks.push((name, Box::new(move || check(profile))));
        }
    }
    checks.push(boxed(&LAST_CHECK));
    checks
}

/// Runs a check, and then unloads the module. The check's process has ended by then, so its files
/// are closed.
fn run(check: impl Fn() -> Outcome) -> Verdict {
    let verdict = watchdog::watch(check);
    scheduling::release_workers();
    edu::disconnect_interrupts();
    if verdict.as_ref().is_err_and(|report| report.is_stuck) {
        return verdict;
    }
    let unloaded = watchdog::watch(module::unload_if_loaded);
    verdict.and_then(|ending| unloaded.map(|_| ending))
}

fn refuse(message: &str) -> ExitCode {
    eprintln!("lab-checks: {message}");
    ExitCode::from(64)
}
