// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The kernel's tracepoints as text.

use std::fs;
use std::time::Duration;

pub(crate) const TRACING: &str = "/sys/kernel/tracing";

/// Records some tracepoints, until it is dropped. There is one at a time.
pub(crate) struct Trace(Vec<&'static str>);

/// One hit of a tracepoint.
pub(crate) struct Line(String);

fn set(file: &str, value: &str) {
    fs::write(format!("{TRACING}/{file}"), value).expect(file);
}

/// Listening to any other tracepoint could crash the VM. `checker.py` says why.
pub(crate) fn assert_prepared(event: &str) {
    let file = format!("{TRACING}/instances/idle-1/events/{event}/enable");
    let is_on = fs::read_to_string(file).expect(event).starts_with('1');
    assert!(is_on, "{event} is not among checker.py's TRACEPOINTS");
}

impl Trace {
    /// Takes names such as `kmem/kfree`, each with a filter, which may be empty.
    pub(crate) fn start(events: &[(&'static str, &str)]) -> Self {
        set("buffer_size_kb", "256");
        for (event, filter) in events {
            assert_prepared(event);
            let filter = if filter.is_empty() { "0" } else { filter };
            set(&format!("events/{event}/filter"), filter);
            set(&format!("events/{event}/enable"), "1");
        }
        let trace = Self(events.iter().map(|(event, _)| *event).collect());
        trace.clear();
        set("tracing_on", "1");
        trace
    }

    pub(crate) fn clear(&self) {
        set("trace", "");
    }

    /// The hits so far. They name the module's functions only while it is loaded.
    pub(crate) fn lines(&self) -> Vec<Line> {
        let text = fs::read_to_string(format!("{TRACING}/trace")).expect("the trace");
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        lines.map(|line| Line(line.to_owned())).collect()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        for event in &self.0 {
            set(&format!("events/{event}/enable"), "0");
        }
    }
}

impl Line {
    pub(crate) fn text(&self) -> &str {
        &self.0
    }

    /// Whether it comes from the tracepoint `event`, such as `kfree`.
    pub(crate) fn is(&self, event: &str) -> bool {
        self.0.contains(&format!(": {event}: "))
    }

    pub(crate) fn names_the_module(&self) -> bool {
        self.0.contains("[kxolab")
    }

    /// Since the boot.
    pub(crate) fn time(&self) -> Duration {
        let seconds = |word: &str| word.strip_suffix(':')?.parse().ok();
        Duration::from_secs_f64(self.0.split(' ').find_map(seconds).expect("a line's time"))
    }

    pub(crate) fn context(&self) -> &'static str {
        // A line starts like "<idle>-0 [001] d.h1.", and the third flag is the context.
        let flags = self.0.split_once("] ").map_or("", |(_, flags)| flags);
        match flags.chars().nth(2) {
            Some('h' | 'H') => "hard interrupt",
            Some('s') => "softirq",
            _ => "thread",
        }
    }
}
