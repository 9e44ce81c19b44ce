// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Who may open the device, and who may change what.

use std::thread;

use kxo_core::engine::Side;
use kxo_core::referee::Setting;
use kxo_core::uapi::{Event, MAX_OPEN_FILES};
use kxo_device::{Device, OpenError};
use kxo_testing::module::Loaded;
use kxo_vm_tests::sysfs::{controls, get, try_set, READ_ONLY, WRITABLE};
use kxo_vm_tests::{errno, open, raw, Errno};

#[test]
fn a_read_only_file_can_look_but_change_nothing() {
    let _module = Loaded::new("flags=1");
    let (device, before) = (Device::open_read_only().unwrap(), controls());
    for change in [
        device.change_flags(4, 0),
        device.change_settings(Setting::Goal.to(4)),
        device.sit(0, Side::O, 3),
        device.leave(0, Side::O),
        device.start(0, Setting::Goal.to(4)),
        device.step(),
        device.play(Event::default().answer(0)),
    ] {
        assert_eq!(errno(change), Err(Errno::EBADF));
    }
    assert_eq!(controls(), before);
    assert_eq!(device.table(0).unwrap().number, 0);
    assert_eq!(device.stats().unwrap().flags, 1);
    assert_eq!(device.events().unwrap().len(), 2);
}

#[test]
fn an_unprivileged_user_can_only_read_sysfs() {
    let _module = Loaded::new("flags=7");
    let before = controls();
    let nobody = thread::spawn(|| {
        // SAFETY: The call takes three integers. Unlike libc's wrapper, it affects only this thread.
        let result = unsafe { libc::syscall(libc::SYS_setresuid, 65534, 65534, 65534) };
        assert_eq!(result, 0);
        assert!(matches!(
            Device::open_read_only(),
            Err(OpenError::NoPermission)
        ));
        for name in WRITABLE {
            assert_eq!(try_set(name, get(name)), Err(Errno::EACCES));
        }
        assert!(READ_ONLY.iter().all(|name| !get(name).is_empty()));
    });
    nobody.join().unwrap();
    assert_eq!(controls(), before);
}

#[test]
fn at_most_256_files_are_open() {
    let _module = Loaded::new("flags=7");
    let mut files: Vec<_> = (0..MAX_OPEN_FILES).map(|_| open()).collect();
    assert_eq!(raw::open_blocking().map(drop), Err(Errno::EBUSY));
    files.pop();
    assert_eq!(open().stats().unwrap().open_files, 256);
}
