// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 7. They reach the wrapper through the driver's sysfs files. What the compiler
//! must refuse is in `bounds.md`.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

use nix::sched::{sched_setaffinity, CpuSet};
use nix::unistd::Pid;

use crate::locks::{is_in, Watch};
use crate::pace::{expect_a_step_each, expect_at_least, number_in};
use crate::perf::Point;
use crate::prelude::*;
use crate::stepper::Stepper;
use crate::trace::Trace;

pub(crate) const CHECKS: &[Check] = &[
    ("a thread starts, and plays", plays),
    ("the thread has the name that it was given", has_its_name),
    ("dropping a Thread stops it, and waits", stops),
    ("a sleep lasts, until the thread is stopped", sleeps),
    ("a sleep takes as long as it should", keeps_time),
    ("a thread that is dropped at once leaks nothing", cancels),
    ("a thread may end before it is dropped", ends_by_itself),
    ("a thread may end before spawn returns", ends_early),
    ("a thread may begin while it is being dropped", begins_late),
    ("each thread's memory and task are freed", frees_all),
    (
        "when there can be no thread, spawn fails and leaks nothing",
        fails_cleanly,
    ),
    ("rmmod ends the thread", unloads),
];

pub(crate) const PROFILE: Profile = Profile {
    busy: "tick_ms=1",
    idle: "tick_ms=60000",
    prepare: || control("start"),
    calls: &[Call::show("moves")],
};

const NAME: &str = "kxolab%d";
/// A tracepoint's filter, for the module's threads.
const OURS: &str = "comm ~ \"kxolab*\"";

fn control(command: &str) -> Outcome {
    expect(store("control", command), Ok(()), "what `spawn` returns")
}

/// A task whose name begins with `kxolab`.
#[derive(Debug, PartialEq)]
struct Task {
    id: i32,
    name: String,
    /// As `ps` shows it.
    state: char,
}

fn tasks() -> Vec<Task> {
    step("look for the thread in /proc");
    let folders = fs::read_dir("/proc").unwrap().flatten();
    let stats = folders.filter_map(|task| fs::read_to_string(task.path().join("stat")).ok());
    let parse = |stat: String| {
        let (id, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        Some(Task {
            id: id.parse().ok()?,
            name: name.starts_with("kxolab").then(|| name.to_owned())?,
            state: rest.chars().next()?,
        })
    };
    stats.filter_map(parse).collect()
}

fn allow_cpus(task: i32, cpus: &[usize]) -> Result<(), Errno> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    sched_setaffinity(Pid::from_raw(task), &set)
}

fn move_tasks_to(cpu: usize) {
    for task in tasks() {
        // It may have ended since.
        let _ = allow_cpus(task.id, &[cpu]);
    }
}

/// Keeps each new kernel thread on CPU 0 until it first runs. So it can't begin while a real-time
/// task has that CPU.
struct BornOnCpu0;

impl BornOnCpu0 {
    /// The parent of all kernel threads, who inherit its CPUs.
    const KTHREADD: i32 = 2;

    fn new() -> Self {
        allow_cpus(Self::KTHREADD, &[0]).unwrap();
        Self
    }
}

impl Drop for BornOnCpu0 {
    fn drop(&mut self) {
        allow_cpus(Self::KTHREADD, &[0, 1]).unwrap();
    }
}

fn start_and_wait_for(moves: i64, parameters: &str) -> Outcome {
    load(parameters)?;
    control("start")?;
    wait_until(
        &format!("`moves` reaches {moves}"),
        || number_in("moves") >= moves,
        "whether `spawn` starts the new thread, and what `should_stop` returns",
    )
}

fn expect_no_players(advice: &str) -> Outcome {
    let players = number_in("players");
    let advice = match players {
        ..0 => "who drops the closure, and when: it was dropped twice",
        _ => advice,
    };
    let got = format!("{players} players");
    ensure(players == 0, "0 players", got, advice)
}

fn plays() -> Outcome {
    start_and_wait_for(5, "tick_ms=1")?;
    let advice = "who owns the closure: it must live for as long as it runs";
    expect(number_in("players"), 1, advice)
}

fn has_its_name() -> Outcome {
    start_and_wait_for(1, "")?;
    let advice = "the format that `kthread_create_on_node` gets: the name must not be it";
    let names: Vec<_> = tasks().into_iter().map(|task| task.name).collect();
    expect(names, vec![NAME.to_owned()], advice)
}

fn stops() -> Outcome {
    start_and_wait_for(2, "tick_ms=1")?;
    step("let the thread run only while this process sleeps");
    move_tasks_to(0);
    pin_to(0);
    outrank_others();
    if_it_hangs("what `should_stop` returns");
    control("stop")?;
    expect_no_players("whether `drop` stops the thread, and waits for it")?;
    eventually(tasks, vec![], "whether `drop` stops the thread")
}

fn sleeps() -> Outcome {
    let timeouts = Watch::on(&Point::Tracepoint("timer/timer_start", OURS.into()));
    for tick_ms in [1 << 16, u32::MAX] {
        start_and_wait_for(1, &format!("tick_ms={tick_ms}"))?;
        // A right answer passes however long this takes. One that doesn't sleep plays on meanwhile.
        thread::sleep(Duration::from_millis(100));
        let advice = "whether `sleep` sleeps: the second move is not due for over a minute";
        expect(number_in("moves"), 1, advice)?;

        let states = || tasks().iter().map(|task| task.state).collect::<String>();
        if eventually(|| states() == "R", false, "").is_err() {
            let advice = "whether `sleep` sleeps, or spins";
            let got = "state R: it keeps a CPU busy";
            return Err(Failure::new("a thread that sleeps", got, advice));
        }
        if states() != "S" && calls_a_whole_sleep(&timeouts) {
            let got = "a sleep that is not interruptible";
            let advice = "what becomes of a stop that comes just before the sleep begins";
            return Err(Failure::new("a sleep that misses no stop", got, advice));
        }
        if_it_hangs("whether `sleep` goes back to sleep when `kthread_stop` has woken it");
        control("stop")?;
        unload()?;
    }
    Ok(())
}

/// A sleep that is not interruptible must set its state, ask `should_stop`, and only then call
/// `schedule_timeout`. These functions do the first and the last, with no room for the question.
fn calls_a_whole_sleep(timeouts: &Watch) -> bool {
    let mut calls = timeouts.samples().into_iter().flat_map(|it| it.stack);
    let names = ["uninterruptible", "killable", "idle"].map(|it| format!("schedule_timeout_{it}"));
    calls.any(|address| names.iter().any(|name| is_in(address, name)))
}

fn keeps_time() -> Outcome {
    load("tick_ms=50")?;
    let start = Instant::now();
    control("start")?;
    let advice = "the unit of the timeout that `sleep` gives the kernel";
    expect_a_step_each(50, "moves", advice)?;
    wait_until("`moves` reaches 6", || number_in("moves") >= 6, advice)?;
    // A timeout in jiffies may end up to a jiffy early.
    expect_at_least(5 * 45, start, advice)
}

fn cancels() -> Outcome {
    load("")?;
    step("let a new thread begin only when this process sleeps");
    let _born = BornOnCpu0::new();
    pin_to(0);
    outrank_others();
    control("cancel")?;
    expect_no_players("who drops the closure, if the thread is stopped before it begins")
}

fn expect_no_boxes(allocations: &Allocations, advice: &str) -> Outcome {
    step("compare each kmalloc with the kfrees");
    let sizes = || {
        allocations
            .live()
            .iter()
            .map(|it| it.size)
            .collect::<Vec<_>>()
    };
    eventually(sizes, vec![], advice).map_err(|failure| {
        let got = format!("allocations of these sizes are left: {}", failure.got);
        Failure::new("that all is freed", got, advice)
    })
}

fn fails_cleanly() -> Outcome {
    load("")?;
    let allocations = Allocations::record();
    let result = without_new_tasks(|| store("control", "start"));
    let advice = "how `spawn` tests the pointer: a failure is an `ERR_PTR`, and never null";
    expect(result, Err(Errno::EAGAIN), advice)?;
    expect_no_players("who drops the closure, if no thread was created")?;
    expect_no_boxes(&allocations, "who frees the box, if no thread was created")?;

    let file = File::create(format!("{SYSFS}/control")).unwrap();
    let cancel = || nix::unistd::write(&file, b"cancel");
    fail_each_allocation(cancel, |result| {
        let advice = "whether `spawn` passes on the error that it gets";
        let is_right = result.is_ok() || was_injected(&result);
        ensure(is_right, "Err(ENOMEM)", format!("{result:?}"), advice)?;
        expect_no_players("who drops the closure, if there is no memory")
    })?;
    expect_no_boxes(&allocations, "who frees the box, if there is no memory")
}

/// Records the end of each of the module's tasks. That comes an RCU grace period after its exit,
/// and the task is then freed unless someone holds a reference.
fn trace_ends() -> Trace {
    Trace::start(&[("sched/sched_process_free", OURS)])
}

fn ends_by_itself() -> Outcome {
    load("tick_ms=1")?;
    let ends = trace_ends();
    control("game")?;
    let advice = "whether the thread ends when its closure returns";
    eventually(|| number_in("moves"), 16, advice)?;
    wait_until("the thread has ended", || !ends.lines().is_empty(), advice)?;
    if_it_hangs("whether the `Thread` holds a reference to its task");
    control("stop")?;
    expect_no_players("who drops the closure, if it returns by itself")
}

fn ends_early() -> Outcome {
    load("tick_ms=1")?;
    let ends = trace_ends();
    let waking = Point::Tracepoint("sched/sched_waking", OURS.into());
    let spawn = Stepper::start(&[waking], || store("control", "game"));
    if spawn.advance() {
        step("hold `spawn` just after it has woken the thread, until that has ended");
        move_tasks_to(1);
        // It is no fault if the thread waits for `spawn`, and so can't end yet.
        let _ = eventually(|| ends.lines().is_empty(), false, "");
    }
    if_it_hangs("when `spawn` takes its reference to the task");
    expect(spawn.finish(), Ok(()), "what `spawn` returns")?;
    control("stop")?;
    expect_no_players("who drops the closure, if it returns by itself")
}

fn begins_late() -> Outcome {
    load("tick_ms=60000")?;
    let _born = BornOnCpu0::new();
    let stopping = Point::Tracepoint("sched/sched_kthread_stop", OURS.into());
    let cancel = Stepper::start(&[stopping], || store("control", "cancel"));
    if cancel.advance() {
        step("hold `drop` as it enters `kthread_stop`, and only now let the thread begin");
        move_tasks_to(1);
        let has_begun = || tasks().iter().all(|task| task.state != 'R');
        wait_until("the thread sleeps", has_begun, "whether the thread spins")?;
    }
    expect(cancel.finish(), Ok(()), "what `spawn` returns")?;
    step("count the closures: until it is stopped, the thread may use all that it was given");
    expect_no_players("who drops the closure")
}

fn frees_all() -> Outcome {
    const THREADS: usize = 4;
    load("tick_ms=1")?;
    // A thread can be dropped before it begins, while it runs, or after its end.
    let run_thread = |command| {
        let moves = number_in("moves");
        control(command)?;
        let has_got_there = || match command {
            "start" => number_in("moves") > moves,
            _ => number_in("players") == 0,
        };
        wait_until("it has got that far", has_got_there, "the thread")?;
        control("stop")
    };
    let commands = ["cancel", "start", "game"];
    let _born = BornOnCpu0::new();
    pin_to(0);
    outrank_others();

    let allocations = Allocations::record();
    commands.into_iter().try_for_each(run_thread)?;
    expect_no_boxes(&allocations, "who frees the box that held the closure")?;
    drop(allocations);

    // Other tasks come and go too, so one thread of each kind is not enough.
    let before = slab_objects("task_struct");
    let commands = commands.repeat(THREADS);
    commands.iter().copied().try_for_each(run_thread)?;
    step("count the tasks in /proc/slabinfo");
    let more = || slab_objects("task_struct") - before;
    let advice = "whether each reference to the task is given back";
    eventually(|| more() < THREADS as i64, true, advice).map_err(|_| {
        let got = format!("{} more tasks, after {} threads", more(), commands.len());
        Failure::new("that each thread's task is freed", got, advice)
    })
}

fn unloads() -> Outcome {
    start_and_wait_for(2, "tick_ms=1")?;
    unload()?;
    eventually(tasks, vec![], "whether `drop` stops the thread")
}
