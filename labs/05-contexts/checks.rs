// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 5. The workqueues' tracepoints show in which context each stage runs.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::locks::{is_in, Watch, Words};
use crate::pace::{expect_a_step_each, expect_at_least, number_in};
use crate::perf::{require_watchpoints, Point, WATCHPOINTS};
use crate::prelude::*;
use crate::stall::Stall;
use crate::trace::{Line, Trace};

pub(crate) const CHECKS: &[Check] = &[
    // This comes first, since the wrong lock can make any of the others hang.
    ("the timer can't interrupt its lock's holder", locks_safely),
    ("the timer ticks 16 times, at its pace", ticks),
    ("each tick becomes a move", plays_the_game),
    ("a move passes through three contexts", uses_three_contexts),
    ("the worker sleeps before each move", thinks),
    ("a slow worker loses no move", catches_up),
    ("rmmod in mid-game stops every stage", stops_in_order),
    ("a CPU that is held up loses no move", survives_a_stall),
    ("the game can be paused, and goes on", pauses),
];

pub(crate) const PROFILE: Profile = Profile {
    busy: "tick_ms=1 think_ms=2",
    idle: "tick_ms=60000",
    prepare: || Ok(()),
    calls: &[Call::show("ticks"), Call::show("board")],
};

fn wait_for_16(file: &str, advice: &str) -> Outcome {
    eventually(|| show(file), Ok(bytes("16\n")), advice)
}

/// Finds the locks that a read of `ticks` takes, and watches who else takes them during one move.
fn locks_safely() -> Outcome {
    require_watchpoints("a lock that leaves interrupts on. Use DEBUG=1");
    let words = Words::load("tick_ms=300")?;
    let path = format!("{SYSFS}/ticks");
    step(format!("cat {path}"));
    let file = File::open(&path).map_err(|error| Failure::new(path, error, "`FILES`"))?;
    let read_ticks = || drop(file.read_at(&mut [0; 8], 0));
    let locks = words.stored_by(read_ticks);

    step("see who takes those locks, and whether interrupts are on then");
    let watch = |word| Watch::on(&Point::Store(word));
    let watches: Vec<_> = locks.into_iter().take(WATCHPOINTS).map(watch).collect();
    read_ticks();
    // A right answer passes whether or not a tick falls into this.
    thread::sleep(Duration::from_millis(350));

    for stores in watches.iter().map(Watch::samples) {
        let with_interrupts = |on| {
            stores
                .iter()
                .filter(move |it| it.interrupts_were_on == Some(on))
        };
        let mut callers = with_interrupts(false).flat_map(|store| &store.stack);
        // A mutex leaves interrupts on too. The kernel reports that one, if the timer takes it.
        let is_unsafe = with_interrupts(true).next().is_some()
            && callers.any(|&address| is_in(address, "hrtimer_interrupt"))
            && with_interrupts(true).any(|store| is_in(store.stack[0], "spin"));
        ensure(
            !is_unsafe,
            "that interrupts are off, wherever a lock is held that the timer takes",
            "a spinlock that leaves interrupts on: a tick at that moment would spin for ever",
            "the type of the plan's lock",
        )?;
    }
    Ok(())
}

fn ticks() -> Outcome {
    const TICK: Duration = Duration::from_millis(30);
    let trace = Trace::start(&[("timer/hrtimer_expire_entry", "")]);
    load("tick_ms=30")?;
    let advice = "the timer's callback: whether it counts the tick, and asks to fire again";
    wait_for_16("ticks", advice)?;

    step("list the times at which the timer fired");
    let lines = trace.lines().into_iter().filter(Line::names_the_module);
    let times: Vec<_> = lines.map(|line| line.time()).collect();
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let millis: Vec<_> = gaps.iter().map(Duration::as_millis).collect();
    let (expected, got) = ("15 gaps of about 30 ms", format!("{millis:?}"));
    // A busy machine makes a tick late, and so the gap after it short.
    let advice = "when the timer is due next: unless the callback moves that on, it is due at once";
    ensure(
        gaps.iter().sum::<Duration>() >= 12 * TICK,
        expected,
        &got,
        advice,
    )?;
    let on_time = gaps.iter().filter(|&&gap| gap < TICK * 3 / 2).count();
    ensure(
        on_time >= 3,
        expected,
        got,
        "how far the callback moves the timer on",
    )
}

fn plays_the_game() -> Outcome {
    load("tick_ms=10")?;
    let advice =
        "whether each stage queues the next, and how many moves one run of the worker plays";
    wait_for_16("moves", advice)?;
    let advice = "whether the worker plays the cells that `take` gives it";
    expect(show("board"), Ok(bytes("0x44444444\n")), advice)
}

/// The contexts in which the trace shows `event` for a function of the module's.
fn contexts(lines: &[Line], event: &str) -> Vec<&'static str> {
    let ours = lines.iter().filter(|line| line.names_the_module());
    let hits = ours.filter(|line| line.is(event));
    let mut names: Vec<_> = hits.map(Line::context).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn uses_three_contexts() -> Outcome {
    let trace = Trace::start(&[
        ("workqueue/workqueue_queue_work", ""),
        ("workqueue/workqueue_execute_start", ""),
    ]);
    load("tick_ms=10")?;
    wait_for_16("moves", "whether each stage queues the next")?;
    let lines = trace.lines();

    step("list the contexts in which the module's work ran");
    let advice = "which queue each work item is put on";
    let ran = contexts(&lines, "workqueue_execute_start");
    expect(ran, vec!["softirq", "thread"], advice)?;
    step("list the contexts from which it was queued");
    let advice = "who queues what: the timer queues `choose`, and `choose` queues `play`";
    let queued = contexts(&lines, "workqueue_queue_work");
    expect(queued, vec!["hard interrupt", "softirq"], advice)?;

    drop(trace);
    let trace = Trace::start(&[
        ("timer/hrtimer_expire_entry", &in_the_module()),
        ("workqueue/workqueue_queue_work", &in_the_module()),
    ]);
    let is_quiet = || {
        trace.clear();
        thread::sleep(Duration::from_millis(50));
        trace.lines().is_empty()
    };
    let advice = "what the timer's callback returns after the last tick";
    step("watch the timer and the queues, now that the game is over");
    let is_over = (0..5).any(|_| is_quiet());
    ensure(is_over, "that nothing runs", "it goes on", advice)
}

/// A tracepoint's filter, for the hits whose `function` is one of the module's.
fn in_the_module() -> String {
    // A line is "NAME SIZE USERS HOLDERS STATE ADDRESS TAINTS", and the code comes first.
    let modules = fs::read_to_string("/proc/modules").unwrap();
    let line = modules.lines().find(|line| line.starts_with("kxolab"));
    let fields: Vec<_> = line.expect("the module is loaded").split(' ').collect();
    let start = u64::from_str_radix(&fields[5][2..], 16).unwrap();
    let end = start + fields[1].parse::<u64>().unwrap();
    format!("function >= {start:#x} && function < {end:#x}")
}

/// Whether a workqueue's thread sleeps in a function of the module's.
fn a_worker_sleeps() -> bool {
    let tasks = fs::read_dir("/proc").unwrap().flatten();
    tasks.into_iter().any(|task| {
        let file = |name| fs::read_to_string(task.path().join(name)).unwrap_or_default();
        let stat = file("stat");
        stat.contains("(kworker") && !stat.contains(") R ") && file("stack").contains("[kxolab")
    })
}

fn thinks() -> Outcome {
    let mut before_the_tick = Instant::now();
    load("tick_ms=200 think_ms=250")?;
    let has_moved = || {
        let now = Instant::now();
        if quietly(|| number_in("ticks")) == 0 {
            before_the_tick = now;
        }
        number_in("moves") > 0
    };
    wait_until("the first tick has become a move", has_moved, "the worker")?;
    let advice = "whether the worker sleeps for `think` first, and plays afterwards";
    expect_at_least(250, before_the_tick, advice)?;
    let advice = "how the worker passes its time: a delay that spins keeps a CPU busy";
    wait_until("the worker is asleep", a_worker_sleeps, advice)
}

fn catches_up() -> Outcome {
    let start = Instant::now();
    load("tick_ms=1 think_ms=40")?;
    let (loaded, left) = (
        Instant::now(),
        16u64.saturating_sub(number_in("moves") as u64),
    );
    expect_a_step_each(40, "moves", "how long the worker sleeps for one move")?;
    let advice =
        "how many moves one run of the worker plays: work that is queued is not queued again";
    wait_for_16("moves", advice)?;
    let advice = "whether the worker sleeps before each move";
    expect_at_least(16 * 40, start, advice)?;
    // On a busy machine, `insmod` alone can take that long.
    expect_at_least(left.saturating_sub(1) * 40, loaded, advice)
}

/// Expects the line that `drop` logs, after at most `most` ticks. Returns how many there were.
fn expect_level(log: &mut KernelLog, most: i64, advice: &str) -> Outcome<i64> {
    step("dmesg");
    let lines = log.lines();
    let is_level =
        |count: &i64| lines.contains(&format!("stopped after {count} ticks and {count} moves"));
    (1..=most).find(is_level).ok_or_else(|| {
        let line = "\"stopped after N ticks and N moves\"";
        let expected = format!("{line}, with the same N twice, from 1 to {most}");
        Failure::new(expected, format!("{lines:?}"), advice)
    })
}

fn stops_in_order() -> Outcome {
    // The worker is slower than the timer, so it always has moves left to play.
    load("tick_ms=150 think_ms=175")?;
    wait_until("a move is played", || number_in("moves") > 0, "the worker")?;
    let mut log = KernelLog::from_now();
    unload()?;
    let advice = "whether `drop` stops the timer, and waits for the work, and in which order";
    expect_level(&mut log, 15, advice).map(drop)
}

/// The stages follow each other within microseconds, which hides a wrong order. So the timer's CPU
/// is held up each time that a stage has queued the next, while the other CPU runs on.
fn survives_a_stall() -> Outcome {
    confine_workers(1);
    let stall = Stall::prepare(0);
    let causes = [
        "the order in `drop`: each stage must have stopped before the one that it feeds is drained",
        "the order in `choose`: the worker can run as soon as it is queued",
    ];
    for (stalls, advice) in (1..).zip(causes) {
        for _ in 0..4 {
            if unload_during(&stall, stalls, advice)? {
                break;
            }
        }
    }
    Ok(())
}

/// Returns whether `rmmod` came in time. On a busy machine, the stall can be over before that.
fn unload_during(stall: &Stall, stalls: i32, advice: &str) -> Outcome<bool> {
    let mut log = KernelLog::from_now();
    // A timer fires on the CPU that started it.
    pin_to(0);
    load("tick_ms=20 think_ms=10")?;
    pin_to(1);
    step(match stalls {
        1 => "hold up the timer's CPU once `choose` is queued, before that has run",
        _ => "hold up the timer's CPU once `choose` is queued, and again once `play` is",
    });
    let queueing = Point::Tracepoint("workqueue/workqueue_queue_work", in_the_module());
    let (earlier_stalls, mut ticks_before) = (stall.count(), number_in("ticks"));
    let _event = stall.after(&queueing, stalls);
    while ticks_before < 16 {
        let ticks = quietly(|| number_in("ticks"));
        if stall.count() > earlier_stalls {
            break;
        }
        ticks_before = ticks;
        thread::sleep(Duration::from_millis(1));
    }
    unload()?;
    // A stall outlasts a tick, so the timer fires as soon as it is over, unless it has been stopped.
    Ok(expect_level(&mut log, 16, advice)? == ticks_before + 1)
}

fn pauses() -> Outcome {
    load("tick_ms=40")?;
    if !Path::new(SYSFS).join("paused").exists() {
        leave_out("this answer began from a skeleton without `paused`, so it has no task 6");
    }
    let set_paused = |value| expect(store("paused", value), Ok(()), "the file `paused`");
    let goes_on = |advice| {
        let next = 16.min(number_in("ticks") + 1);
        wait_until("the timer ticks", || number_in("ticks") >= next, advice)
    };

    set_paused("0")?;
    goes_on("what becomes of the old handle, if a timer that is running is started again")?;
    for _ in 0..2 {
        set_paused("1")?;
        let ticks = number_in("ticks");
        // A right answer passes however long this takes.
        thread::sleep(Duration::from_millis(100));
        expect(number_in("ticks"), ticks, "whether a pause stops the timer")?;
        expect(show("paused"), Ok(bytes("1\n")), "the state in a pause")?;
    }
    set_paused("0")?;
    for _ in 0..2 {
        goes_on("whether the timer is started again, and its handle is kept")?;
    }

    unload()?;

    load("tick_ms=100 think_ms=250")?;
    wait_until(
        "the worker is behind",
        || number_in("ticks") >= 2,
        "the timer",
    )?;
    let rmmod = Background::start(try_unload);
    rmmod.wait_until_asleep()?;
    // Each of these may fail, if the files have gone already.
    let ticks = show("ticks");
    let _ = store("paused", "1").and(store("paused", "0"));
    let has_ticked =
        || show("ticks").is_ok_and(|now| ticks.as_ref().is_ok_and(|then| now != *then));
    let advice = "whether the timer can be started again while `drop` waits for the worker";
    wait_until(
        "rmmod returns",
        || rmmod.has_returned() || has_ticked(),
        advice,
    )?;
    if has_ticked() {
        let _ = store("paused", "1");
        return Err(Failure::new("no more ticks", "the game goes on", advice));
    }
    expect(rmmod.finish(), Ok(()), "what still holds the module")
}
