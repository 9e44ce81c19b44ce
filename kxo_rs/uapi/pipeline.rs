// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The record of `KXO_IOC_PIPELINE`: the figures of each stage that a move passes through.
//!
//! Counts and times are totals, so the difference between two readings gives a rate or a mean.
//! The fields that say "now" are not.

use super::layout::records;

records! {
    /// Every stage, in the order of a move.
    pub struct Pipeline as kxo_pipeline {
        /// The hrtimer.
        pub timer: TimerFigures,
        /// O's and X's queue and workers.
        pub sides: [SideFigures; 2],
        /// The kfifo of the file that asks.
        pub reader: ReaderFigures,
        /// The kfifo of the other file that has gone unread longest. All zeros if none holds an event.
        pub slowest_other: ReaderFigures,
    }

    /// The hrtimer.
    pub struct TimerFigures as kxo_timer {
        /// How often it has fired.
        pub ticks: u64,
        /// The time from each expiry to its interrupt.
        pub late_ns: u64,
        /// The tables that now wait for their next move or game to be due.
        pub waiting: u32,
        /// The CPU of its last interrupt, once `ticks` is not 0.
        pub cpu: u32,
    }

    /// One side's queue of jobs, and its workers.
    pub struct SideFigures as kxo_side {
        /// The searches that have ended or been cancelled.
        pub searches: u64,
        /// The time that their jobs waited in the queue.
        pub wait_ns: u64,
        /// The CPU time of all searches, those in progress included.
        pub cpu_ns: u64,
        /// Their time by the clock, which also runs while a worker is preempted.
        pub clock_ns: u64,
        /// How long the oldest job in the queue has waited by now.
        pub oldest_ns: u64,
        /// The jobs that are in the queue now.
        pub waiting: u32,
        /// The workers that are queued or running now.
        pub busy: u32,
        /// How many workers the side has.
        pub workers: u32,
        /// The CPU on which one last searched, once `cpu_ns` is not 0.
        pub cpu: u32,
    }

    /// One open file's kfifo, since `open`.
    pub struct ReaderFigures as kxo_reader {
        /// The events that were read from it.
        pub events: u64,
        /// The copies to user space that took them: one for each `read`, or for each 512 events of it.
        pub copies: u64,
        /// What `unread_ns` was at each of those copies.
        pub wait_ns: u64,
        /// How long it has by now held events without being read.
        pub unread_ns: u64,
        /// The events that were dropped because it was full.
        pub lost: u64,
        /// The events that it holds now.
        pub len: u64,
    }
}
