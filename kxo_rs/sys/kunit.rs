// SPDX-License-Identifier: GPL-2.0 OR MIT

//! KUnit tests of `sys/`, in a module of their own. They run when `kxo_kunit.ko` is loaded, and
//! leave their results in `/sys/kernel/debug/kunit/kxo_sys/results`.

// This file is the root of its own crate, and no part of `sys`.
#[allow(unused)]
#[path = "mod.rs"]
mod sys;

use kernel::prelude::*;

module! {
    type: Tests,
    name: "kxo_kunit",
    description: "Tests of kxo's wrappers",
    license: "Dual MIT/GPL",
}

struct Tests;

impl kernel::Module for Tests {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        Ok(Self)
    }
}

#[kunit_tests(kxo_sys)]
mod tests {
    use kernel::fs::File;
    use kernel::prelude::*;
    use kernel::sync::atomic::{Atomic, Relaxed};
    use kernel::sync::Arc;
    use kernel::time::delay::fsleep;
    use kernel::time::{Delta, Instant, Monotonic};
    use kernel::transmute::AsBytes;
    use kernel::workqueue::{impl_has_work, new_work, Work, WorkItem};

    use crate::sys::chrdev::Registration;
    use crate::sys::cpu_clock::CpuClock;
    use crate::sys::fops::Operations;
    use crate::sys::kfifo::Kfifo;
    use crate::sys::mmap::SharedMemory;
    use crate::sys::param::text_params;
    use crate::sys::plain_bytes::plain_bytes;
    use crate::sys::workqueue::{Flag, OwnedQueue};

    #[test]
    fn a_kfifo_holds_a_power_of_two_and_then_refuses() -> Result {
        let mut fifo = Kfifo::new(5, GFP_KERNEL)?;
        assert!((0..8u64).all(|element| fifo.put(element)));
        assert!(!fifo.put(8));
        assert_eq!(fifo.peek(&mut [0; 9]), [0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(fifo.len(), 8);
        Ok(())
    }

    #[test]
    fn a_kfifo_keeps_elements_of_an_odd_size_in_order_as_it_wraps() -> Result {
        let mut fifo = Kfifo::new(4, GFP_KERNEL)?;
        for n in 0..20u8 {
            assert!(fifo.put([n; 3]) && fifo.put([n + 1; 3]) && fifo.put([n + 2; 3]));
            assert_eq!(fifo.peek(&mut [[0; 3]; 2]), [[n; 3], [n + 1; 3]]);
            fifo.skip(2);
            assert_eq!(fifo.peek(&mut [[0; 3]; 2]), [[n + 2; 3]]);
            fifo.skip(usize::MAX);
            assert!(fifo.is_empty());
        }
        Ok(())
    }

    #[test]
    fn a_kfifo_too_large_to_count_is_refused() {
        for capacity in [1 << 29, usize::MAX] {
            assert_eq!(Kfifo::<u64>::new(capacity, GFP_KERNEL).err(), Some(EINVAL));
        }
    }

    #[test]
    fn shared_memory_starts_as_zeros_and_refuses_a_size_that_overflows() -> Result {
        let memory = SharedMemory::new(1000)?;
        assert_eq!(memory.words().len(), 1000);
        assert!(memory.words().iter().all(|word| word.load(Relaxed) == 0));
        for words in [0, usize::MAX] {
            assert_eq!(SharedMemory::new(words).err(), Some(EINVAL));
        }
        Ok(())
    }

    #[pin_data]
    struct SlowWork {
        #[pin]
        work: Work<Self>,
        runs: Atomic<u32>,
    }

    impl_has_work! {
        impl HasWork<Self> for SlowWork { self.work }
    }

    impl WorkItem for SlowWork {
        type Pointer = Arc<Self>;

        fn run(this: Arc<Self>) {
            fsleep(Delta::from_millis(20));
            this.runs.add(1, Relaxed);
        }
    }

    #[test]
    fn draining_or_dropping_a_queue_waits_for_its_work() -> Result {
        let queue = OwnedQueue::new(c"kxo_kunit", Flag::Unbound | Flag::Sysfs)?;
        let work = pin_init!(SlowWork { work <- new_work!(), runs: Atomic::new(0) });
        let work = Arc::pin_init(work, GFP_KERNEL)?;
        assert!(queue.enqueue(work.clone()).is_ok());
        queue.drain();
        assert_eq!(work.runs.load(Relaxed), 1);
        assert!(queue.enqueue(work.clone()).is_ok());
        drop(queue);
        assert_eq!(work.runs.load(Relaxed), 2);
        Ok(())
    }

    #[test]
    fn a_cpu_clock_runs_with_its_thread_and_stops_while_that_sleeps() {
        let mut clock = CpuClock::new();
        let (cpu_start, start) = (clock.now(), Instant::<Monotonic>::now());
        while clock.now() < cpu_start + 10_000_000 {}
        assert!(start.elapsed() >= Delta::from_millis(9));

        let before = clock.now();
        fsleep(Delta::from_millis(1000));
        assert!(clock.now() < before + 500_000_000);
    }

    struct Inert;

    #[vtable]
    impl Operations for Inert {
        type Data = ();

        fn open(_: Arc<()>, _: &File) -> Result<Pin<KBox<Self>>> {
            Ok(KBox::pin(Self, GFP_KERNEL)?)
        }
    }

    /// Unlike a real driver's, these devices go while their module stays.
    #[test]
    fn a_device_gives_back_its_name_and_its_data() -> Result {
        let data = Arc::new((), GFP_KERNEL)?;
        for _ in 0..2 {
            Registration::<Inert>::new(c"kxo_kunit", &[], data.clone())?;
        }
        assert!(Arc::into_unique_or_drop(data).is_some());
        Ok(())
    }

    text_params! {
        GIVEN: "given" = "unset", "The test that loads this passes 010";
        OMITTED: "omitted" = "default", "The test that loads this leaves it out";
    }

    #[test]
    fn a_parameter_is_the_text_given_or_its_default() {
        assert_eq!(GIVEN.text(), c"010");
        assert_eq!(OMITTED.text(), c"default");
    }

    #[repr(C)]
    struct Record {
        word: u16,
        bytes: [u8; 2],
    }

    plain_bytes! { Record { word, bytes } }

    #[test]
    fn a_plain_record_is_its_fields() {
        let record = Record {
            word: 0x0101,
            bytes: [2, 3],
        };
        assert_eq!(record.as_bytes(), [1, 1, 2, 3]);
    }
}
