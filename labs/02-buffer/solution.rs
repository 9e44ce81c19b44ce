// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Lab 2: a buffer that `echo`, `cat` and `dd` can use, as `/dev/kxolab`.

use kernel::fs::file::flags::{O_APPEND, O_TRUNC};
use kernel::fs::{File, Kiocb};
use kernel::iov::{IovIterDest, IovIterSource};
use kernel::miscdevice::{MiscDevice, MiscDeviceOptions, MiscDeviceRegistration};
use kernel::prelude::*;
use kernel::sync::{new_mutex, Arc, Mutex};

module! {
    type: Lab,
    name: "kxolab",
    description: "Lab 2: a buffer on a misc device",
    license: "Dual MIT/GPL",
}

/// The most that the buffer holds. Without a limit, a writer could use up the kernel's memory.
const CAPACITY: usize = 4096;

/// What all the open files share.
#[pin_data]
struct Buffer {
    // TASK 1: Add the field `bytes`: a `KVec<u8>` inside a `Mutex`.
    /// A `struct mutex` must not move once it is initialised, and `#[pin]` promises that.
    #[pin]
    bytes: Mutex<KVec<u8>>,
    // END
}

impl Buffer {
    /// Returns a recipe for a `Buffer`. Whoever has the memory for one carries it out in place.
    fn new() -> impl PinInit<Self> {
        // TASK 2: Initialise `bytes`, with an empty vector.
        //| pin_init!(Self {})
        pin_init!(Self {
            bytes <- new_mutex!(KVec::new()),
        })
        // END
    }
}

/// Rust drops the fields from first to last, so `rmmod` removes the device before the buffer.
#[pin_data]
struct Lab {
    #[pin]
    device: MiscDeviceRegistration<OpenFile>,
    buffer: Arc<Buffer>,
}

impl kernel::InPlaceModule for Lab {
    fn init(_module: &'static ThisModule) -> impl PinInit<Self, Error> {
        // The fields are initialised in the order written here. The device comes last, since it can
        // be opened from the moment that it is registered.
        try_pin_init!(Self {
            buffer: Arc::pin_init(Buffer::new(), GFP_KERNEL)?,
            device <- MiscDeviceRegistration::register(MiscDeviceOptions { name: c"kxolab" }),
        })
    }
}

/// Finds the buffer from the device, with `container_of` as in C. A misc device has no safe way yet
/// to hand its files some shared data. Lab 7 is about writing `unsafe` code of your own.
fn buffer_of(device: &MiscDeviceRegistration<OpenFile>) -> Arc<Buffer> {
    // SAFETY: The only registration for `OpenFile` is the field `device` of the `Lab`. Its `buffer`
    // is set before `device` is, never changes, and is dropped after it.
    unsafe { &(*kernel::container_of!(core::ptr::from_ref(device), Lab, device)).buffer }.clone()
}

/// One for each `open`: C's `file->private_data`.
struct OpenFile {
    buffer: Arc<Buffer>,
    /// Whether the file was opened with `O_APPEND`, as by the shell's `>>`.
    append: bool,
}

#[vtable]
impl MiscDevice for OpenFile {
    type Ptr = KBox<Self>;

    fn open(file: &File, device: &MiscDeviceRegistration<Self>) -> Result<KBox<Self>> {
        let buffer = buffer_of(device);
        // TASK 3: Return an `OpenFile` in a `KBox`. If the flags have `O_TRUNC`, empty the buffer.
        //| Err(ENOSYS)
        let append = file.flags() & O_APPEND != 0;
        let this = KBox::new(Self { buffer, append }, GFP_KERNEL)?;
        // This comes after the allocation, so that an `open` that fails changes nothing.
        if file.flags() & O_TRUNC != 0 {
            this.buffer.bytes.lock().clear();
        }
        Ok(this)
        // END
    }

    fn write_iter(mut call: Kiocb<'_, Self::Ptr>, from: &mut IovIterSource<'_>) -> Result<usize> {
        // TASK 4: Copy from the caller into the buffer, at the file's position or at the end.
        //| Err(ENOSYS)
        if from.is_empty() {
            return Ok(0);
        }
        // A copy from user space can fault, and sleep for as long as the caller likes. So it comes
        // before the lock, and goes to the side: a bad pointer then leaves the buffer as it was.
        let mut incoming = KVec::from_elem(0, from.len().min(CAPACITY), GFP_KERNEL)?;
        let copied = from.copy_from_iter(&mut incoming);
        if copied == 0 {
            return Err(EFAULT);
        }

        let this = call.file();
        // One hold of the lock covers finding the end and writing there. With two, another writer
        // could get in between. Every `return` and `?` below unlocks, by dropping the guard.
        let mut bytes = this.buffer.bytes.lock();
        let start = if this.append {
            bytes.len()
        } else {
            usize::try_from(call.ki_pos())?
        };
        // The caller chooses the position, so it may lie far beyond the capacity.
        let count = copied.min(CAPACITY.saturating_sub(start));
        if count == 0 {
            return Err(ENOSPC);
        }

        let end = start + count;
        if end > bytes.len() {
            // `GFP_KERNEL` may sleep until there is memory, which is allowed under a mutex.
            bytes.resize(end, 0, GFP_KERNEL)?;
        }
        bytes[start..end].copy_from_slice(&incoming[..count]);
        *call.ki_pos_mut() = i64::try_from(end)?;
        Ok(count)
        // END
    }

    fn read_iter(mut call: Kiocb<'_, Self::Ptr>, to: &mut IovIterDest<'_>) -> Result<usize> {
        // TASK 5: Copy from the buffer to the caller, starting at the file's position.
        //| Err(ENOSYS)
        let start = usize::try_from(call.ki_pos())?;
        let mut rest = KVec::new();
        let bytes = call.file().buffer.bytes.lock();
        // Beyond the end, `bytes[start..]` would panic.
        rest.extend_from_slice(bytes.get(start..).unwrap_or_default(), GFP_KERNEL)?;
        // The copy to user space can sleep for long too, so the lock goes first.
        drop(bytes);

        if rest.is_empty() || to.is_empty() {
            return Ok(0);
        }
        let count = to.copy_to_iter(&rest);
        if count == 0 {
            // `Ok(0)` would tell the caller that the file ends here.
            return Err(EFAULT);
        }
        *call.ki_pos_mut() = i64::try_from(start + count)?;
        Ok(count)
        // END
    }
}
