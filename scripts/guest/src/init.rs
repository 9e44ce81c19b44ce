// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The VM's file systems, and its first process where virtme-ng's is not used.

use std::os::unix::fs::{chroot, symlink};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use nix::mount::MsFlags;
use nix::sys::wait::wait;
use nix::unistd::{sethostname, Pid};

use crate::port::words;

const PLAN9: &str = "trans=virtio,version=9p2000.L,msize=512000";

/// Makes the host's files our root, under an overlay that takes the writes. Then starts the server,
/// and reaps orphans for as long as that runs. Returning panics the kernel, which ends the VM.
pub fn run() -> io::Result<()> {
    mount("root", "/host", "9p", &format!("{PLAN9},ro,cache=loose"))?;
    mount("tmpfs", "/scratch", "tmpfs", "")?;
    fs::create_dir("/scratch/upper")?;
    fs::create_dir("/scratch/work")?;
    let layers = "lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work";
    mount("overlay", "/guest", "overlay", layers)?;
    env::set_current_dir("/guest")?;
    chroot(".")?;

    for (kind, folder, options) in [
        ("proc", "/proc", ""),
        ("sysfs", "/sys", ""),
        ("debugfs", "/sys/kernel/debug", ""),
        ("tracefs", "/sys/kernel/tracing", ""),
        ("devtmpfs", "/dev", ""),
        ("devpts", "/dev/pts", "mode=620,ptmxmode=666"),
        ("tmpfs", "/dev/shm", ""),
    ] {
        mount(kind, folder, kind, options)?;
    }
    sethostname("kxo-vm")?;

    let server = Command::new("/proc/self/exe").spawn()?.id();
    while wait()?.pid() != Some(Pid::from_raw(server as i32)) {}
    Ok(())
}

/// Makes `/dev/stdout` and its like mean a process's own streams. devtmpfs has no such links, and
/// virtme-ng's lead to its own ports.
pub fn link_streams() -> io::Result<()> {
    for (name, number) in [("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2")] {
        symlink(format!("/proc/self/fd/{number}"), "/dev/.link")?;
        fs::rename("/dev/.link", format!("/dev/{name}"))?;
    }
    Ok(())
}

/// Mounts a folder that the host shares for writing. Changes on either side show on the other.
pub fn mount_share(message: &[u8]) -> io::Result<()> {
    let words = words(message);
    let options = format!("{PLAN9},cache=mmap");
    mount(&words[0].to_string_lossy(), words[1], "9p", &options)
}

fn mount(source: &str, folder: impl AsRef<Path>, kind: &str, options: &str) -> io::Result<()> {
    let (folder, flags) = (folder.as_ref(), MsFlags::empty());
    fs::create_dir_all(folder)?;
    nix::mount::mount(Some(source), folder, Some(kind), flags, Some(options))
        .map_err(|errno| io::Error::other(format!("can't mount {}: {errno}", folder.display())))
}
