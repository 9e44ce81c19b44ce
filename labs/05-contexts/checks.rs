// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The checks of lab 5. The workqueues' tracepoints show in which context each stage runs.

use std::fs;
use std::time::{Duration, Instant};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    ("the timer ticks 16 times, at its pace", ticks),
    ("each tick becomes a move", plays_the_game),
    ("a move passes through three contexts", uses_three_contexts),
    ("a slow worker loses no move", catches_up),
    ("rmmod in mid-game stops every stage", stops_in_order),
];

const TRACING: &str = "/sys/kernel/tracing";

fn wait_for_16(file: &str, advice: &str) -> Outcome {
    eventually(|| show(file), Ok(bytes("16\n")), advice)
}

/// Fails if less than `least_ms` has passed. No machine is too slow for that.
fn expect_at_least(least_ms: u64, start: Instant, advice: &str) -> Outcome {
    let took = start.elapsed();
    ensure(
        took >= Duration::from_millis(least_ms),
        format!("that this takes at least {least_ms} ms"),
        format!("{} ms", took.as_millis()),
        advice,
    )
}

fn ticks() -> Outcome {
    let start = Instant::now();
    load("tick_ms=20")?;
    let advice = "the timer's callback: it calls `tick`, and returns `Restart` until the last one";
    wait_for_16("ticks", advice)?;
    let advice = "`forward_now`: without it, the timer is due again at once";
    expect_at_least(16 * 20, start, advice)
}

fn plays_the_game() -> Outcome {
    load("tick_ms=10")?;
    let advice =
        "whether each stage queues the next, and how many moves one run of the worker plays";
    wait_for_16("moves", advice)?;
    let advice = "whether the worker plays the cells that `take` gives it";
    expect(show("board"), Ok(bytes("0x44444444\n")), advice)
}

/// The contexts in which the trace shows `event` for work of the module's.
fn contexts(trace: &str, event: &str) -> Vec<&'static str> {
    let lines = trace.lines();
    let ours = lines.filter(|line| line.contains(event) && line.contains("[kxolab"));
    // A line starts like "<idle>-0 [001] d.h1.", and the third flag is the context.
    let flags = ours.filter_map(|line| line.split_once("] ")?.1.chars().nth(2));
    let mut names: Vec<_> = flags
        .map(|flag| match flag {
            'h' | 'H' => "hard interrupt",
            's' => "softirq",
            _ => "thread",
        })
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn uses_three_contexts() -> Outcome {
    let set = |file: &str, value: &str| fs::write(format!("{TRACING}/{file}"), value).unwrap();
    set("buffer_size_kb", "256");
    // Recording task names would patch the running scheduler, which QEMU before 8.1 may not survive.
    set("options/record-cmd", "0");
    set("events/workqueue/workqueue_queue_work/enable", "1");
    set("events/workqueue/workqueue_execute_start/enable", "1");
    set("trace", "");
    set("tracing_on", "1");
    load("tick_ms=10")?;
    wait_for_16("moves", "whether each stage queues the next")?;
    set("tracing_on", "0");
    let trace = fs::read_to_string(format!("{TRACING}/trace")).unwrap();

    step("list the contexts in which the module's work ran");
    let advice = "which queue each work item is put on";
    let ran = contexts(&trace, "workqueue_execute_start");
    expect(ran, vec!["softirq", "thread"], advice)?;
    step("list the contexts from which it was queued");
    let advice = "who queues what: the timer queues `choose`, and `choose` queues `play`";
    let queued = contexts(&trace, "workqueue_queue_work");
    expect(queued, vec!["hard interrupt", "softirq"], advice)
}

fn catches_up() -> Outcome {
    let start = Instant::now();
    load("tick_ms=1 think_ms=25")?;
    let advice =
        "how many moves one run of the worker plays: work that is queued is not queued again";
    wait_for_16("moves", advice)?;
    expect_at_least(16 * 25, start, "whether the worker sleeps before each move")
}

fn stops_in_order() -> Outcome {
    // The worker is slower than the timer, so it always has moves left to play.
    load("tick_ms=150 think_ms=175")?;
    let has_moved = || show("moves") != Ok(bytes("0\n"));
    wait_until("a move is played", has_moved, "the worker")?;
    let mut log = KernelLog::from_now();
    unload()?;
    step("dmesg");
    let lines = log.lines();
    let is_level =
        |count| lines.contains(&format!("stopped after {count} ticks and {count} moves"));
    ensure(
        (1..16).any(is_level),
        "the line \"stopped after N ticks and N moves\", with the same N twice, and below 16",
        format!("{lines:?}"),
        "whether `drop` first stops the timer, and then waits for each queue in turn",
    )
}
