// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A whole driver: a timer queues work, the work fills a kfifo, and `read` empties it.

#[allow(unused)]
mod sys;

use kernel::sync::{new_condvar, new_mutex, Arc, ArcBorrow, CondVar, Mutex};
use kernel::time::{hrtimer::*, Delta, Monotonic};
use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};
use kernel::{fs::File, impl_has_hr_timer, prelude::*, uaccess::UserSliceWriter};
use sys::workqueue::{Flag, OwnedQueue};
use sys::{chrdev::Registration, fops::Operations, kfifo::Kfifo, sysfs::Attribute};

module! { type: Sample, name: "kxo_sample", description: "A dot every 100 ms", license: "Dual MIT/GPL", }

const PERIOD: Delta = Delta::from_millis(100);
static FILES: &[Attribute<Shared>] = &[Attribute::read_only(c"unread", |shared, page| {
    writeln!(page, "{}", shared.fifo.lock().len())
})];

#[pin_data]
struct Shared {
    #[pin]
    work: Work<Self>,
    #[pin]
    fifo: Mutex<Kfifo<u8>>,
    #[pin]
    wait_queue: CondVar,
}

#[pin_data]
struct Timer {
    #[pin]
    timer: HrTimer<Self>,
    queue: OwnedQueue,
    shared: Arc<Shared>,
}

impl_has_hr_timer! { impl HasHrTimer<Self> for Timer { mode: RelativeMode<Monotonic>, field: self.timer } }
impl HrTimerCallback for Timer {
    type Pointer<'a> = Arc<Self>;
    /// 1. In hard interrupt context, which can't sleep: only queue the work.
    fn run(this: ArcBorrow<'_, Self>, mut on: HrTimerCallbackContext<'_, Self>) -> HrTimerRestart {
        let _ = this.queue.enqueue(this.shared.clone());
        on.forward_now(PERIOD);
        HrTimerRestart::Restart
    }
}

impl_has_work! { impl HasWork<Self> for Shared { self.work } }
impl WorkItem for Shared {
    type Pointer = Arc<Self>;
    /// 2. In a kernel thread, which can sleep: take the mutex, store a byte, wake the readers.
    fn run(this: Arc<Self>) {
        this.fifo.lock().put(b'.');
        this.wait_queue.notify_all();
    }
}

struct OpenFile(Arc<Shared>);
#[vtable]
impl Operations for OpenFile {
    type Data = Shared;
    fn open(shared: Arc<Shared>, _: &File) -> Result<Pin<KBox<Self>>> {
        Ok(KBox::pin(Self(shared), GFP_KERNEL)?)
    }
    /// 3. In the reader's process: wait for bytes, and copy them out. (kxo unlocks to copy.)
    fn read(&self, _: &File, mut out: UserSliceWriter) -> Result<usize> {
        let mut fifo = self.0.fifo.lock();
        while fifo.is_empty() {
            if self.0.wait_queue.wait_interruptible(&mut fifo) {
                return Err(ERESTARTSYS);
            }
        }
        let room = &mut [0; 64][..out.len().min(64)];
        let bytes = fifo.peek(room);
        out.write_slice(bytes)?;
        fifo.skip(bytes.len());
        Ok(bytes.len())
    }
}

/// `rmmod` drops these in order: the device, then the timer, then the timer's queue.
#[allow(dead_code)]
struct Sample(Registration<OpenFile>, ArcHrTimerHandle<Timer>);
impl kernel::Module for Sample {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let (fifo, work) = (new_mutex!(Kfifo::new(64, GFP_KERNEL)?), new_work!());
        let shared = pin_init!(Shared { work <- work, fifo <- fifo, wait_queue <- new_condvar!() });
        let shared = Arc::pin_init(shared, GFP_KERNEL)?;
        let for_timer = shared.clone();
        let queue = OwnedQueue::new(c"kxo_sample", Flag::Unbound)?;
        let timer = pin_init!(Timer { shared: for_timer, timer <- HrTimer::new(), queue });
        let timer = Arc::pin_init(timer, GFP_KERNEL)?.start(PERIOD);
        let device = Registration::new(c"kxo_sample", FILES, shared)?;
        Ok(Self(device, timer))
    }
}
