// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Finds a module's locks from outside: they are among the words of its memory that a call stores.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use crate::allocations::Allocations;
use crate::check::{quietly, step, Outcome};
use crate::module::load;
use crate::perf::{Buffer, Event, Point, Sample, Scope, WATCHPOINTS};

/// The address of each 64-bit word that the module allocated in `init`.
pub(crate) struct Words(Vec<u64>);

impl Words {
    /// Loads the module.
    pub(crate) fn load(parameters: &str) -> Outcome<Self> {
        let allocations = Allocations::record();
        load(parameters)?;
        // A lock lies in a struct, and what is longer than this is a buffer.
        let structs = allocations.live().into_iter().filter(|it| it.size <= 4096);
        let words = structs.flat_map(|it| (it.address..it.address + it.size).step_by(8));
        Ok(Self(words.collect()))
    }

    /// Those that `call` stores. It is called many times, since few words can be watched at once.
    pub(crate) fn stored_by(&self, mut call: impl FnMut()) -> Vec<u64> {
        step("find the words of the module's memory that this changes");
        let mut stored = Vec::new();
        for words in self.0.chunks(WATCHPOINTS) {
            let watch = |&word| (word, Event::new(&Point::Store(word), Scope::ThisThread));
            let events: Vec<_> = words.iter().map(watch).collect();
            events.iter().for_each(|(_, event)| event.enable_for(1));
            quietly(&mut call);
            let hit = events.iter().filter(|(_, event)| event.hits() > 0);
            stored.extend(hit.map(|(word, _)| word));
        }
        stored
    }
}

/// Records the next few hits of one point, on both CPUs.
pub(crate) struct Watch([(Buffer, Event); 2]);

impl Watch {
    pub(crate) fn on(point: &Point) -> Self {
        Self([0, 1].map(|cpu| {
            let buffer = Buffer::new(Scope::Cpu(cpu));
            let event = buffer.watch(point);
            event.enable_for(24);
            (buffer, event)
        }))
    }

    pub(crate) fn samples(&self) -> Vec<Sample> {
        let buffers = self.0.iter().map(|(buffer, _)| buffer);
        buffers.flat_map(Buffer::samples).collect()
    }
}

/// Whether `address` lies in a function of the kernel's whose name holds `part`.
pub(crate) fn is_in(address: u64, part: &str) -> bool {
    static FUNCTIONS: LazyLock<BTreeMap<u64, String>> = LazyLock::new(|| {
        let text = fs::read_to_string("/proc/kallsyms").expect("/proc/kallsyms");
        let functions = text.lines().filter_map(|line| {
            let mut fields = line.split_ascii_whitespace();
            let address = u64::from_str_radix(fields.next()?, 16).ok()?;
            Some((address, fields.nth(1)?.to_owned()))
        });
        functions.collect()
    });
    let function = FUNCTIONS.range(..=address).next_back();
    function.is_some_and(|(_, name)| name.contains(part))
}
