// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Turns the readings into each stage's figures, and into sentences on what holds the moves up.

use std::collections::VecDeque;

use kxo_core::engine::Side;
use kxo_core::uapi::{ReaderFigures, SideFigures, FIFO_EVENTS, RESUME};

use super::placement::{workqueue, Placement};
use super::Reading;
use crate::record::duration;
use crate::watch::figures::Place;
use crate::watch::loads::share;
use crate::watch::scene::Scene;

/// A job that waits this long for a worker is held up. An idle CPU starts one in microseconds.
const LONG_WAIT_NS: u64 = 2_000_000;

/// A reader that leaves events unread for this long has stalled.
const STALL_NS: u64 = 500_000_000;

/// Workers are held up if they lose this share of their time, and at least this much a second.
const PREEMPTED_SHARE: f64 = 0.3;
const PREEMPTED_NS: u64 = 50_000_000;

/// A value, and the words before and after it.
#[derive(Default)]
pub struct Figure(pub &'static str, pub String, pub String);

/// One box of the diagram.
#[derive(Default)]
pub struct Stage {
    pub name: String,
    /// What runs it.
    pub context: &'static str,
    pub side: Option<Side>,
    pub rate: Figure,
    pub delay: Figure,
    /// The share of it that is in use, and the same as a count.
    pub fill: Option<(f64, Figure)>,
    pub cpu: Figure,
    /// One more figure, which only this stage has.
    pub extra: Figure,
    /// Two remarks for its lower edge, such as `nice 5` and `pinned to CPU 1`.
    pub footer: [String; 2],
    /// Says so if it holds the moves up.
    pub trouble: Option<String>,
}

pub struct Stages {
    pub timer: Stage,
    pub queues: [Stage; 2],
    pub workers: [Stage; 2],
    /// Without a module there is none.
    pub kfifo: Option<Stage>,
    pub reader: Stage,
    /// What is worth knowing, though nothing is held up by it.
    pub notes: Vec<String>,
}

/// The time from the oldest reading to the newest.
struct Window<'a> {
    readings: &'a VecDeque<Reading>,
    first: &'a Reading,
    last: &'a Reading,
    scene: &'a Scene<'a>,
}

impl Stages {
    pub fn new(readings: &VecDeque<Reading>, scene: &Scene) -> Option<Self> {
        let window = Window {
            readings,
            first: readings.front()?,
            last: readings.back()?,
            scene,
        };
        Some(Self {
            timer: window.timer(),
            queues: Side::BOTH.map(|side| window.queue(side)),
            workers: Side::BOTH.map(|side| window.workers(side)),
            kfifo: scene.has_module.then(|| window.kfifo()),
            reader: window.reader(),
            notes: window.notes(),
        })
    }

    /// In the order of a move.
    pub fn all(&self) -> impl Iterator<Item = &Stage> {
        let sides = self.queues.iter().zip(&self.workers);
        [&self.timer]
            .into_iter()
            .chain(sides.flat_map(|(queue, workers)| [queue, workers]))
            .chain(&self.kfifo)
            .chain([&self.reader])
    }
}

impl Window<'_> {
    fn timer(&self) -> Stage {
        let timer = self.last.pipeline.timer;
        let ticks = self.growth(|at| at.pipeline.timer.ticks);
        let late_ns = self.growth(|at| at.pipeline.timer.late_ns);
        let (name, context) = match self.scene.has_module {
            true => ("hrtimer", "hard interrupt"),
            false => ("timer", "the timeout of poll()"),
        };
        let cpu = match ticks {
            0 => Figure::default(),
            _ => Figure("", String::new(), format!(" on CPU {}", timer.cpu)),
        };
        Stage {
            name: name.to_owned(),
            context,
            rate: self.rate("ticks ", ticks),
            delay: mean("late by ", late_ns, ticks),
            fill: fill(timer.waiting.into(), self.tables(), " tables wait"),
            cpu,
            ..Stage::default()
        }
    }

    fn queue(&self, side: Side) -> Stage {
        let now = self.last.pipeline.sides[side.index()];
        let searches = self.side_growth(side, |side| side.searches);
        let total_ns = self.side_growth(side, |side| side.wait_ns);
        let mean_ns = total_ns / searches.max(1);
        // A job counts in the mean only once its search is over, which a starved one never is.
        let (delay, wait_ns) = match now.oldest_ns > LONG_WAIT_NS && searches == 0 {
            true => (
                figure("oldest waits ", duration(now.oldest_ns)),
                now.oldest_ns,
            ),
            false => (mean("each waits ", total_ns, searches), mean_ns),
        };
        let clock_ns = self.per_second(self.side_growth(side, |side| side.clock_ns));
        let cause = match clock_ns > 0.5e9 * f64::from(now.workers) {
            true => "for an earlier search to end",
            false => "for a worker to get a CPU",
        };
        Stage {
            name: format!("{side} queue"),
            side: Some(side),
            rate: self.rate("jobs ", searches),
            delay,
            fill: fill(now.waiting.into(), self.tables(), " tables wait"),
            trouble: (wait_ns > LONG_WAIT_NS)
                .then(|| format!("{side}'s jobs wait {} {cause}.", duration(wait_ns))),
            ..Stage::default()
        }
    }

    fn workers(&self, side: Side) -> Stage {
        let now = self.last.pipeline.sides[side.index()];
        let searches = self.side_growth(side, |side| side.searches);
        let cpu_ns = self.side_growth(side, |side| side.cpu_ns);
        let clock_ns = self.side_growth(side, |side| side.clock_ns);
        let lost_ns = clock_ns.saturating_sub(cpu_ns);
        let preempted = lost_ns as f64 / clock_ns.max(1) as f64;
        let percent = format!("{:.0}%", 100.0 * preempted);
        let held_up = preempted > PREEMPTED_SHARE && self.per_second(lost_ns) > PREEMPTED_NS as f64;
        let (name, context) = match self.scene.has_module {
            true => ("workers", workqueue(side)),
            false => ("search", "a coroutine"),
        };
        let placement = self.last.placements[side.index()].as_ref();
        Stage {
            name: format!("{side} {name}"),
            context,
            side: Some(side),
            rate: self.rate("searches ", searches),
            delay: mean("each takes ", clock_ns, searches),
            fill: fill(now.busy.into(), now.workers.into(), " busy"),
            cpu: self.load(cpu_ns, now.cpu),
            extra: match clock_ns {
                0 => Figure::default(),
                _ => figure("preempted ", &percent),
            },
            footer: placement.map(describe).unwrap_or_default(),
            trouble: held_up.then(|| {
                format!("{side}'s searches are preempted for {percent} of their time: others want the CPU.")
            }),
        }
    }

    /// A stalled client takes one reading before it catches up, so this shows the worst one.
    fn kfifo(&self) -> Stage {
        let readers = self.readings.iter().map(|at| at.pipeline.reader);
        let worst = readers.max_by_key(|reader| reader.unread_ns);
        let ReaderFigures { len, unread_ns, .. } = worst.unwrap_or_default();
        let sent = self.growth(|at| {
            let reader = at.pipeline.reader;
            reader.events + reader.len + reader.lost
        });
        let lost = self.growth(|at| at.pipeline.reader.lost);
        let outcome = match lost {
            0 => format!("{len} events piled up"),
            _ => format!("its kfifo filled, and {lost} events were lost"),
        };
        let unread = duration(unread_ns);
        Stage {
            name: "kfifo".to_owned(),
            context: "this reader's",
            rate: self.rate("events ", sent),
            delay: match unread_ns {
                0 => Figure::default(),
                _ => figure("unread for ", &unread),
            },
            fill: fill(len, FIFO_EVENTS as u64, " events"),
            extra: figure("lost ", self.last.pipeline.reader.lost),
            trouble: (lost > 0 || unread_ns > STALL_NS)
                .then(|| format!("This client didn't read for {unread}: {outcome}.")),
            ..Stage::default()
        }
    }

    fn reader(&self) -> Stage {
        let events = self.growth(|at| at.pipeline.reader.events);
        let copies = self.growth(|at| at.pipeline.reader.copies);
        let wait_ns = self.growth(|at| at.pipeline.reader.wait_ns);
        let client = Stage {
            context: "this process",
            cpu: self.load(self.growth(|at| at.client_ns), self.last.client_cpu),
            ..Stage::default()
        };
        if !self.scene.has_module {
            return Stage {
                name: "screen".to_owned(),
                rate: self.rate("events ", events),
                ..client
            };
        }
        let answers = self.growth(|at| at.client_ais.iter().map(|ai| ai.searches).sum());
        let searches = match self.scene.place {
            Some(Place::Client) => format!("searches here {}", self.rate("", answers).1),
            _ => String::new(),
        };
        Stage {
            name: "read()".to_owned(),
            rate: self.rate("copies ", copies),
            delay: mean("comes after ", wait_ns, copies),
            footer: [String::new(), searches],
            ..client
        }
    }

    fn notes(&self) -> Vec<String> {
        let (session, mut notes) = (self.scene.session, Vec::new());
        let mut note = |text: &str| notes.push(text.to_owned());
        let other = self.last.pipeline.slowest_other;
        if other.unread_ns > STALL_NS {
            let (unread, len, lost) = (duration(other.unread_ns), other.len, other.lost);
            note(&format!(
                "Another file is unread for {unread}: {len} events wait, {lost} lost. It slows nobody."
            ));
        }
        match (self.scene.has_module, self.scene.place) {
            (false, _) => note("No module: one thread does all this, with no kfifo and no read()."),
            (_, Some(Place::Client)) => {
                note("The workers are bypassed: this client reads a TURN, searches, and writes a move.");
            }
            (_, None) => note("The workers are bypassed: another client searches."),
            (_, Some(Place::Kernel)) => {}
        }
        if session.flags & RESUME == 0 {
            note("The games are frozen, so the timer is off.");
        } else if session.settings.tick_ms == 0 {
            note("Flat out, a table is due again at once, so the timer is not used.");
        }
        notes
    }

    fn growth(&self, total: impl Fn(&Reading) -> u64) -> u64 {
        total(self.last).saturating_sub(total(self.first))
    }

    fn side_growth(&self, side: Side, total: fn(&SideFigures) -> u64) -> u64 {
        self.growth(|at| total(&at.pipeline.sides[side.index()]))
    }

    /// Zero until there are two readings.
    fn per_second(&self, growth: u64) -> f64 {
        match (self.last.at - self.first.at).as_secs_f64() {
            0.0 => 0.0,
            seconds => growth as f64 / seconds,
        }
    }

    fn rate(&self, label: &'static str, growth: u64) -> Figure {
        let value = match self.per_second(growth) {
            _ if self.readings.len() < 2 => "…".to_owned(),
            rate @ ..9.95 => format!("{rate:.1}/s"),
            rate @ ..9999.5 => format!("{rate:.0}/s"),
            rate => format!("{:.0}k/s", rate / 1000.0),
        };
        figure(label, value)
    }

    fn load(&self, cpu_ns: u64, cpu: u32) -> Figure {
        match self.per_second(cpu_ns) as u64 {
            0 => figure("load ", "-"),
            ns => Figure("load ", share(ns), format!(" on CPU {cpu}")),
        }
    }

    fn tables(&self) -> u64 {
        self.scene.session.tables.len() as u64
    }
}

fn figure(label: &'static str, value: impl ToString) -> Figure {
    Figure(label, value.to_string(), String::new())
}

/// Nothing if there is nothing to take the mean of.
fn mean(label: &'static str, total_ns: u64, count: u64) -> Figure {
    let mean = total_ns.checked_div(count);
    mean.map_or_else(Figure::default, |ns| figure(label, duration(ns)))
}

fn fill(used: u64, room: u64, words: &str) -> Option<(f64, Figure)> {
    let count = Figure("", format!("{used}/{room}"), words.to_owned());
    Some((used as f64 / room.max(1) as f64, count))
}

fn describe(Placement { pinned_to, nice }: &Placement) -> [String; 2] {
    let pinned = pinned_to.as_ref().map(|cpus| format!("pinned to {cpus}"));
    let nice = (*nice != 0).then(|| format!("nice {nice}"));
    [nice, pinned].map(Option::unwrap_or_default)
}
