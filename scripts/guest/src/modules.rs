// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Tells the host where each module is loaded, for gdb. It is told ahead of time, because a VM that
//! hangs can't be asked.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, io, thread};

use crate::port::{kind, Port};

/// Each module's folder in sysfs, with an inode number that is new for each `insmod`.
static ANNOUNCED: Mutex<Vec<(PathBuf, u64)>> = Mutex::new(Vec::new());

pub fn watch(port: &Port) {
    loop {
        thread::sleep(Duration::from_millis(500));
        announce(port);
    }
}

/// If the modules have changed, sends a line for each: its name, its build ID, and the name and
/// address of each section.
pub fn announce(port: &Port) {
    let mut announced = ANNOUNCED.lock().expect("nothing panics with the lock");
    let list = fs::read_to_string("/proc/modules").unwrap_or_default();
    let loaded: Vec<_> = list.lines().filter_map(folder_and_inode).collect();
    if loaded != *announced {
        let lines = loaded.iter().flat_map(|(folder, _)| describe(folder));
        port.send(0, kind::MODULES, lines.collect::<String>().as_bytes());
        *announced = loaded;
    }
}

fn folder_and_inode(line: &str) -> Option<(PathBuf, u64)> {
    let folder = Path::new("/sys/module").join(line.split(' ').next()?);
    let inode = folder.join("notes").metadata().ok()?.ino();
    Some((folder, inode))
}

fn describe(folder: &Path) -> io::Result<String> {
    let mut line = format!(
        "{} ",
        folder.file_name().unwrap_or_default().to_string_lossy()
    );
    for byte in fs::read(folder.join("notes/.note.gnu.build-id"))? {
        let _ = write!(line, "{byte:02x}");
    }
    for section in fs::read_dir(folder.join("sections"))?.flatten() {
        let (name, address) = (section.file_name(), fs::read_to_string(section.path())?);
        let _ = write!(line, " {} {}", name.to_string_lossy(), address.trim());
    }
    Ok(line + "\n")
}
