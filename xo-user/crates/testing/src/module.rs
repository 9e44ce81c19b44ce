// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Loads the module for a test. Only for use inside `scripts/vm`.

use std::ffi::CString;
use std::fs::File;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use nix::kmod::{delete_module, finit_module, DeleteModuleFlags, ModuleInitFlags};

/// How long a dropped [`Loaded`] waits for files that a dying process still has open.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(60);

/// The module, loaded until this is dropped.
#[derive(Debug)]
pub struct Loaded(());

impl Loaded {
    /// Loads `$KXO_KO` with `parameters`, such as `"tables=4 seed=1"`.
    ///
    /// # Panics
    ///
    /// If it can't be loaded.
    pub fn new(parameters: &str) -> Self {
        load(parameters).unwrap_or_else(|error| panic!("insmod kxo {parameters}: {error}"));
        Self(())
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        while let Err(error) = unload() {
            if error.kind() != io::ErrorKind::WouldBlock || Instant::now() > deadline {
                assert!(thread::panicking(), "rmmod kxo: {error}");
                return;
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Does what `insmod $KXO_KO` does. Only `scripts/vm` sets that variable, which keeps a test that
/// is run by mistake from loading a module into the developer's own kernel.
pub fn load(parameters: &str) -> io::Result<()> {
    let path = env::var_os("KXO_KO")
        .ok_or_else(|| io::Error::other("KXO_KO is not set: run this test through `make test`"))?;
    let parameters = CString::new(parameters)?;
    Ok(finit_module(
        File::open(path)?,
        &parameters,
        ModuleInitFlags::empty(),
    )?)
}

/// Does what `rmmod kxo` does: `EWOULDBLOCK` while the device is open.
pub fn unload() -> io::Result<()> {
    Ok(delete_module(c"kxo", DeleteModuleFlags::O_NONBLOCK)?)
}
