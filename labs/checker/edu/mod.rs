// SPDX-License-Identifier: GPL-2.0 OR MIT

//! QEMU's `edu` device, reached behind the driver's back through its folder in sysfs. So a check can
//! see what the driver had the device do, and make the device do things that the driver must survive.

pub(crate) mod common;
pub(crate) mod dma;
pub(crate) mod line;

use std::ffi::c_int;
use std::fs::{self, File};
use std::num::NonZero;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use nix::sys::mman::{mmap, MapFlags, ProtFlags};

use crate::prelude::*;

/// The registers' offsets in BAR 0.
pub(crate) mod reg {
    pub(crate) const ID: usize = 0x00;
    pub(crate) const INVERSE: usize = 0x04;
    pub(crate) const FACTORIAL: usize = 0x08;
    pub(crate) const STATUS: usize = 0x20;
    pub(crate) const IRQ_STATUS: usize = 0x24;
    pub(crate) const IRQ_RAISE: usize = 0x60;
    pub(crate) const IRQ_ACK: usize = 0x64;
    pub(crate) const DMA_SOURCE: usize = 0x80;
    pub(crate) const DMA_DESTINATION: usize = 0x88;
    pub(crate) const DMA_COUNT: usize = 0x90;
    pub(crate) const DMA_COMMAND: usize = 0x98;
}

/// Bits of the command register, which every PCI device has in its configuration space.
pub(crate) mod command {
    pub(super) const OFFSET: u64 = 4;
    /// The device answers at its BARs.
    pub(crate) const MEMORY: u16 = 1 << 1;
    pub(crate) const BUS_MASTER: u16 = 1 << 2;
    /// The device keeps its interrupt off the line.
    pub(crate) const INTX_DISABLE: u16 = 1 << 10;
}

/// In `STATUS`.
const BUSY: u32 = 1 << 0;
pub(crate) const IRQ_WHEN_DONE: u32 = 1 << 7;
/// In `IRQ_STATUS`.
pub(crate) const FACTORIAL_DONE: u32 = 1 << 0;

pub(crate) const DRIVER: &str = "/sys/bus/pci/drivers/kxolab";
const DEVICES: &str = "/sys/bus/pci/devices";
const EDU_IDS: &str = "1234:11E8";

/// Any device on the PCI bus, named by its address.
#[derive(Clone, Copy)]
pub(crate) struct Pci(pub(crate) &'static str);

impl Pci {
    /// The devices whose vendor and device IDs are `ids`, in the order of their addresses.
    pub(crate) fn all(ids: &str) -> Vec<Self> {
        let names = fs::read_dir(DEVICES).unwrap().flatten();
        let mut devices: Vec<_> = names
            .map(|entry| Self(entry.file_name().into_string().unwrap().leak()))
            .filter(|device| device.get("uevent").contains(&format!("PCI_ID={ids}")))
            .collect();
        devices.sort_by_key(|device| device.0);
        devices
    }

    fn path(self, file: &str) -> PathBuf {
        [DEVICES, self.0, file].iter().collect()
    }

    /// The text of a file in the device's folder.
    pub(crate) fn get(self, file: &str) -> String {
        let text = fs::read_to_string(self.path(file)).unwrap();
        text.trim().to_owned()
    }

    pub(crate) fn set(self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    pub(crate) fn command(self) -> u16 {
        let mut word = [0; 2];
        let config = File::open(self.path("config")).unwrap();
        config.read_exact_at(&mut word, command::OFFSET).unwrap();
        u16::from_le_bytes(word)
    }

    pub(crate) fn set_command(self, bits: u16, on: bool) {
        let others = self.command() & !bits;
        let word = if on { others | bits } else { others }.to_le_bytes();
        let config = File::options().write(true).open(self.path("config"));
        let config = config.unwrap();
        config.write_all_at(&word, command::OFFSET).unwrap();
    }

    pub(crate) fn is_bound(self) -> bool {
        self.path("driver").exists()
    }

    pub(crate) fn try_bind(self) -> Result<(), Errno> {
        step(format!("echo {} >{DRIVER}/bind", self.0));
        tell_driver("bind", self.0)
    }

    pub(crate) fn bind(self) -> Outcome {
        let advice = "which step of `probe` fails, and whether the last unbind gave back all";
        expect(self.try_bind(), Ok(()), advice)
    }

    pub(crate) fn unbind(self) -> Outcome {
        step(format!("echo {} >{DRIVER}/unbind", self.0));
        if_it_hangs("what the unbind waits for: it must never wait for user space");
        let result = tell_driver("unbind", self.0);
        if_it_hangs("");
        expect(result, Ok(()), "whether the device was bound")
    }

    /// The name of the character device that the driver has made for this device.
    pub(crate) fn find_node(self) -> Option<String> {
        let entry = fs::read_dir(self.path("kxolab")).ok()?.flatten().next()?;
        entry.file_name().into_string().ok()
    }

    pub(crate) fn node(self) -> Outcome<String> {
        self.find_node().ok_or_else(|| {
            let expected = format!("a character device in {DEVICES}/{}/kxolab", self.0);
            let advice = "whether `probe` registers one under the PCI device, and keeps it";
            Failure::new(expected, "none", advice)
        })
    }

    pub(crate) fn open(self, flags: c_int) -> Outcome<Device> {
        Device::open_node(&self.node()?, flags)
    }

    /// Whether /proc/iomem has BAR 0 under the driver's name.
    pub(crate) fn is_claimed(self) -> bool {
        let iomem = fs::read_to_string("/proc/iomem").unwrap();
        let mut lines = iomem.lines().skip_while(|line| !line.ends_with(self.0));
        lines.nth(1).is_some_and(|line| line.ends_with(": kxolab"))
    }
}

/// Writes to a file in the driver's folder.
pub(crate) fn tell_driver(file: &str, text: &str) -> Result<(), Errno> {
    let path = format!("{DRIVER}/{file}");
    let fd = nix::fcntl::open(
        &*path,
        nix::fcntl::OFlag::O_WRONLY,
        nix::sys::stat::Mode::empty(),
    )?;
    nix::unistd::write(fd, text.as_bytes()).map(drop)
}

/// An `edu` device, with its registers mapped into this process.
#[derive(Clone, Copy)]
pub(crate) struct Edu {
    pub(crate) pci: Pci,
    /// Where BAR 0's first page is mapped. It stays there until the process ends.
    base: usize,
}

/// The VM's two devices, as they are before any driver has had them.
pub(crate) fn fresh_devices() -> [Edu; 2] {
    let devices: Vec<_> = Pci::all(EDU_IDS).into_iter().map(Edu::map).collect();
    devices.iter().for_each(|edu| edu.reset());
    let devices = devices.try_into().ok();
    devices.expect("the VM has the two edu devices of the lab's `devices` file")
}

/// Like [`fresh_devices`], but the kernel too forgets what it knew of them, such as their DMA masks.
pub(crate) fn rediscovered_devices() -> [Edu; 2] {
    for device in Pci::all(EDU_IDS) {
        device.set("remove", "1");
    }
    fs::write("/sys/bus/pci/rescan", "1").unwrap();
    // `checker.py` has told it this once already.
    for device in Pci::all(EDU_IDS) {
        device.set("msi_bus", "0");
    }
    fresh_devices()
}

/// Loads the module, which must bind to both devices.
pub(crate) fn load_for(devices: [Edu; 2], parameters: &str) -> Outcome<[Edu; 2]> {
    line::watch_for_storms(devices);
    load(parameters)?;
    let advice = "whether the driver is called kxolab, and is a PCI driver";
    let is_registered = fs::exists(DRIVER).unwrap();
    ensure(is_registered, DRIVER, "no such folder", advice)?;
    for edu in devices.iter().filter(|edu| !edu.pci.is_bound()) {
        // `insmod` succeeds even if every `probe` fails. Binding by hand gives the error.
        let got = format!("{:?}", edu.pci.try_bind());
        let advice = match &*got {
            "Err(ENODEV)" => "the table of IDs, and what `probe` expects of the ID register",
            "Err(EBUSY)" => "whether `probe` asks for the interrupt line as a shared one",
            _ => "which step of `probe` fails",
        };
        ensure(false, "that insmod binds each edu device", got, advice)?;
    }
    Ok(devices)
}

/// How most checks begin.
pub(crate) fn load_driver(parameters: &str) -> Outcome<[Edu; 2]> {
    load_for(fresh_devices(), parameters)
}

impl Edu {
    fn map(pci: Pci) -> Self {
        let path = pci.path("resource0");
        let bar = File::options().read(true).write(true).open(path).unwrap();
        let len = NonZero::new(4096).unwrap();
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: The kernel chooses the address, so the mapping replaces nothing.
        let base = unsafe { mmap(None, len, access, MapFlags::MAP_SHARED, bar, 0) }.unwrap();
        let base = base.as_ptr().expose_provenance();
        Self { pci, base }
    }

    /// The device has no reset of its own, and the last check may have left it at work.
    fn reset(self) {
        let both = command::MEMORY | command::INTX_DISABLE;
        self.pci.set_command(both, true);
        self.write(reg::STATUS, 0);
        self.wait_until_idle();
        self.write(reg::IRQ_ACK, u32::MAX);
        // The `kernel` crate never undoes `enable_device_mem`, which counts its calls.
        while self.pci.get("enable") != "0" {
            self.pci.set("enable", "0");
        }
        let both = command::BUS_MASTER | command::INTX_DISABLE;
        self.pci.set_command(both, false);
    }

    fn register<T>(self, offset: usize) -> *mut T {
        assert!(offset < 4096 && offset % size_of::<T>() == 0);
        std::ptr::with_exposed_provenance_mut(self.base + offset)
    }

    pub(crate) fn read(self, offset: usize) -> u32 {
        // SAFETY: The register is aligned, and in the mapping.
        unsafe { self.register::<u32>(offset).read_volatile() }
    }

    pub(crate) fn write(self, offset: usize, value: u32) {
        // SAFETY: As in `read`.
        unsafe { self.register::<u32>(offset).write_volatile(value) }
    }

    pub(crate) fn is_computing(self) -> bool {
        self.read(reg::STATUS) & BUSY != 0
    }

    /// The device ends every job by itself, within seconds.
    pub(crate) fn wait_until_idle(self) {
        while self.is_computing() || self.is_transferring() {
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// Has the device compute `n!`, behind the driver's back.
    pub(crate) fn compute(self, n: u32) {
        self.wait_until_idle();
        step(format!("have {} compute {n}!, unasked", self.pci.0));
        self.write(reg::FACTORIAL, n);
        self.wait_until_idle();
    }

    /// Within [`with_a_long_job`]: the steps so far prove something only if the job still runs.
    pub(crate) fn still_computing(self, advice: &str) -> Outcome {
        in_time(self.is_computing(), advice)
    }
}

/// `n!` as the device computes it: modulo 2^32, which is 0 from 34 on.
pub(crate) fn factorial(n: u32) -> u32 {
    (1..=n.min(34)).fold(1, u32::wrapping_mul)
}

/// Ends the `got` of a failure that a slow VM could have caused.
const EACH_TIME: &str = ", at every attempt";

/// Within [`try_each`]: like [`ensure`], for a condition that fails too if the VM was kept waiting.
pub(crate) fn ensure_once(condition: bool, expected: &str, got: &str, advice: &str) -> Outcome {
    ensure(condition, expected, format!("{got}{EACH_TIME}"), advice)
}

/// Within [`try_each`]: unless the device is still at work, the attempt proves nothing.
pub(crate) fn in_time(is_at_work: bool, advice: &str) -> Outcome {
    let expected = "that the last steps end while the device is still at work";
    ensure_once(is_at_work, expected, "it was idle by then", advice)
}

/// The device can't be stopped, and goes on while a busy host keeps the VM waiting. So this makes a
/// further attempt, with the next value, whenever one fails in [`ensure_once`].
pub(crate) fn try_each<T>(
    values: impl IntoIterator<Item = T>,
    mut attempt: impl FnMut(T) -> Outcome,
) -> Outcome {
    let mut outcome = Ok(());
    for value in values {
        outcome = attempt(value);
        if !matches!(&outcome, Err(failure) if failure.got.ends_with(EACH_TIME)) {
            break;
        }
    }
    outcome
}

/// Gives `attempt` a number that keeps the device busy while it acts. The device multiplies `n`
/// times, so the first takes it about a quarter of a second. Its factorial is 0.
pub(crate) fn with_a_long_job(edu: Edu, mut attempt: impl FnMut(u32) -> Outcome) -> Outcome {
    try_each([slowness() << 28, slowness() << 30, u32::MAX], |n| {
        edu.wait_until_idle();
        attempt(n)
    })
}

/// Takes the devices off their line, if the VM has any, before a check's module is unloaded. Should
/// the line be raised when its last handler goes, QEMU's I/O APIC would never see it fall, and the
/// next module would get a storm.
pub(crate) fn disconnect_interrupts() {
    for device in Pci::all(EDU_IDS) {
        device.set_command(command::INTX_DISABLE, true);
    }
}
