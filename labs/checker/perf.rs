// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Perf events, with which a check notices that the kernel has reached a certain point.

use std::ffi::{c_int, CString};
use std::fs::{self, File};
use std::io::Read;
use std::num::NonZero;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};

use nix::errno::Errno;
use nix::sys::mman::{mmap, MapFlags, ProtFlags};
use perf_event_open_sys::bindings::{self as perf, perf_event_attr, perf_event_mmap_page};
use perf_event_open_sys::{ioctls, perf_event_open};

use crate::check::leave_out;
use crate::trace::{assert_prepared, TRACING};

/// How many words a CPU can watch at once.
pub(crate) const WATCHPOINTS: usize = 4;

/// Whether a check may watch words of memory.
///
/// On arm64 a watchpoint traps before the access, and the kernel then steps over that. A preemption
/// upsets the step, and an exclusive load and store would start again for ever.
pub(crate) const HAS_WATCHPOINTS: bool = cfg!(target_arch = "x86_64");

/// Without them, ends the check, and tells the learner what goes unchecked.
pub(crate) fn require_watchpoints(to_see: &str) {
    if !HAS_WATCHPOINTS {
        leave_out(format!("only on x86 can a check see {to_see}"));
    }
}

/// Something that the kernel does.
#[derive(Clone)]
pub(crate) enum Point {
    /// It passes a tracepoint such as `sched/sched_waking`, with fields that match the filter.
    Tracepoint(&'static str, String),
    /// It loads or stores the 64-bit word at this address of its own.
    Access(u64),
    /// It stores that word.
    Store(u64),
}

/// Where an event looks.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    ThisThread,
    Cpu(c_int),
}

/// Counts the hits of a point, while it is enabled.
pub(crate) struct Event(File);

impl Event {
    pub(crate) fn new(point: &Point, scope: Scope) -> Self {
        let mut attributes = perf_event_attr::default();
        match *point {
            Point::Tracepoint(name, _) => {
                assert_prepared(name);
                let id = fs::read_to_string(format!("{TRACING}/events/{name}/id")).expect(name);
                attributes.type_ = perf::PERF_TYPE_TRACEPOINT;
                attributes.config = id.trim().parse().expect("a tracepoint's number");
            }
            Point::Access(address) | Point::Store(address) => {
                attributes.type_ = perf::PERF_TYPE_BREAKPOINT;
                attributes.bp_type = match point {
                    Point::Store(_) => perf::HW_BREAKPOINT_W,
                    _ => perf::HW_BREAKPOINT_RW,
                };
                attributes.__bindgen_anon_3.bp_addr = address;
                attributes.__bindgen_anon_4.bp_len = 8;
            }
        }
        // Each hit makes a sample, and wakes whoever polls the buffer.
        attributes.__bindgen_anon_1.sample_period = 1;
        attributes.__bindgen_anon_2.wakeup_events = 1;
        attributes.sample_type = perf::PERF_SAMPLE_CALLCHAIN.into();
        attributes.set_exclude_callchain_user(1);
        if cfg!(target_arch = "x86_64") {
            const FLAGS_REGISTER: u64 = 1 << 9;
            attributes.sample_type |= u64::from(perf::PERF_SAMPLE_REGS_INTR);
            attributes.sample_regs_intr = FLAGS_REGISTER;
        }
        let event = Self::open(attributes, scope);
        if let Point::Tracepoint(_, filter) = point {
            let filter = CString::new(&**filter).expect("no NUL in a filter");
            // SAFETY: The call only reads the string.
            let result = unsafe { ioctls::SET_FILTER(event.fd(), filter.as_ptr().cast_mut()) };
            Errno::result(result).expect("a valid filter");
        }
        event
    }

    /// An event that never happens.
    pub(crate) fn dummy(scope: Scope) -> Self {
        let attributes = perf_event_attr {
            type_: perf::PERF_TYPE_SOFTWARE,
            config: perf::PERF_COUNT_SW_DUMMY.into(),
            ..Default::default()
        };
        Self::open(attributes, scope)
    }

    fn open(mut attributes: perf_event_attr, scope: Scope) -> Self {
        attributes.size = size_of::<perf_event_attr>() as u32;
        attributes.set_disabled(1);
        let (task, cpu) = match scope {
            Scope::ThisThread => (0, -1),
            Scope::Cpu(cpu) => (-1, cpu),
        };
        let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: The attributes are as long as they say, and the descriptor is new.
        unsafe {
            let fd = perf_event_open(&mut attributes, task, cpu, -1, flags);
            Self(File::from_raw_fd(
                Errno::result(fd).expect("perf_event_open"),
            ))
        }
    }

    fn fd(&self) -> c_int {
        self.0.as_raw_fd()
    }

    /// Enables the event until it has had this many hits.
    pub(crate) fn enable_for(&self, hits: c_int) {
        // SAFETY: The call takes no pointer.
        Errno::result(unsafe { ioctls::REFRESH(self.fd(), hits) }).expect("enabling an event");
    }

    pub(crate) fn hits(&self) -> u64 {
        let mut count = [0; 8];
        (&self.0).read_exact(&mut count).expect("an event's count");
        u64::from_ne_bytes(count)
    }
}

impl AsFd for Event {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// What a CPU was doing at a hit.
pub(crate) struct Sample {
    /// Addresses in the kernel's code, the innermost call first.
    pub(crate) stack: Vec<u64>,
    /// Only x86 tells.
    pub(crate) interrupts_were_on: Option<bool>,
}

/// Takes the samples of its events, until it is full. Each sample raises an interrupt on its CPU,
/// which wakes those who poll the buffer or any of its events.
pub(crate) struct Buffer {
    owner: Event,
    scope: Scope,
    /// The address of the mapping, which stays until the check ends.
    start: usize,
}

impl Buffer {
    pub(crate) fn new(scope: Scope) -> Self {
        // SAFETY: The call takes no pointer.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        // A page for the header, and a power of two for the samples.
        let len = NonZero::new((1 + 4) * page).expect("a page's size");
        let owner = Event::dummy(scope);
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: The kernel chooses an address that is not in use.
        let start = unsafe { mmap(None, len, access, MapFlags::MAP_SHARED, &owner, 0) };
        let start = start.expect("mmap").as_ptr().expose_provenance();
        Self {
            owner,
            scope,
            start,
        }
    }

    /// A new event, not yet enabled, whose samples come here.
    pub(crate) fn watch(&self, point: &Point) -> Event {
        self.adopt(Event::new(point, self.scope))
    }

    pub(crate) fn adopt(&self, event: Event) -> Event {
        // SAFETY: The call takes no pointer.
        let result = unsafe { ioctls::SET_OUTPUT(event.fd(), self.owner.fd()) };
        Errno::result(result).expect("sharing a buffer");
        event
    }

    /// All the samples so far.
    pub(crate) fn samples(&self) -> Vec<Sample> {
        let header = self.start as *const perf_event_mmap_page;
        // SAFETY: The mapping starts with that header. We never move the tail, so the kernel leaves
        // the records before the head as they are, and they don't wrap around.
        let mut words = unsafe {
            let head = (&raw const (*header).data_head).read_volatile() as usize;
            std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
            let records = self.start + (*header).data_offset as usize;
            std::slice::from_raw_parts(records as *const u64, head / 8)
        };
        let mut samples = Vec::new();
        // A record's first word holds its type and its size in bytes.
        while let Some(&first) = words.first() {
            let (record, rest) = words.split_at((first >> 48) as usize / 8);
            if first as u32 == perf::PERF_RECORD_SAMPLE {
                const INTERRUPT_FLAG: u64 = 1 << 9;
                let (stack, registers) = record[2..].split_at(record[1] as usize);
                samples.push(Sample {
                    // The first entry only says that the kernel's part follows.
                    stack: stack.iter().skip(1).copied().collect(),
                    interrupts_were_on: registers.get(1).map(|flags| flags & INTERRUPT_FLAG != 0),
                });
            }
            words = rest;
        }
        samples
    }
}

impl AsFd for Buffer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.owner.as_fd()
    }
}
