// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The module's tracepoints, read from tracefs.

use std::fs;

const TRACEFS: &str = "/sys/kernel/tracing";

/// Records all of the loaded module's tracepoints until it is dropped.
pub struct Trace(());

/// One line of the trace.
#[derive(Debug)]
pub struct Record {
    /// Where it happened.
    pub cpu: u32,
    /// Whether that was in a hard interrupt.
    pub in_interrupt: bool,
    fields: String,
}

impl Trace {
    /// Starts with an empty buffer.
    pub fn start() -> Self {
        let trace = Self(());
        trace.clear();
        // Recording task names would patch the scheduler while it runs. QEMU before 8.1 can then
        // crash the guest.
        fs::write(format!("{TRACEFS}/options/record-cmd"), "0").unwrap();
        fs::write(format!("{TRACEFS}/events/kxo/enable"), "1").unwrap();
        trace
    }

    /// Forgets what has been recorded.
    pub fn clear(&self) {
        fs::write(format!("{TRACEFS}/trace"), "").unwrap();
    }

    /// The records of one tracepoint so far.
    pub fn records(&self, name: &str) -> Vec<Record> {
        // Such as "kworker/u8:1-29  [001] .....  15.600047: kxo_move: table=0 side=O".
        let parse = |line: &str| {
            let (head, fields) = line.split_once(&format!(": {name}: "))?;
            let (cpu, rest) = head.rsplit_once('[')?.1.split_once("] ")?;
            Some(Record {
                cpu: cpu.parse().ok()?,
                in_interrupt: matches!(rest.as_bytes()[2], b'h' | b'H'),
                fields: fields.to_owned(),
            })
        };
        let text = fs::read_to_string(format!("{TRACEFS}/trace")).unwrap();
        text.lines().filter_map(parse).collect()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        let _ = fs::write(format!("{TRACEFS}/events/kxo/enable"), "0");
    }
}

impl Record {
    /// A field's text.
    #[track_caller]
    pub fn text(&self, name: &str) -> &str {
        let mut fields = self.fields.split(' ');
        fields
            .find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
            .unwrap()
    }

    /// A field's decimal value.
    #[track_caller]
    pub fn number(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap()
    }
}
