// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Writing a user's file whole or not at all: under a temporary name first, and then renamed.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{fchown, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use tempfile::NamedTempFile;

/// A file that no other `xo-user` replaces while this value lives. So its holder can read the
/// file, decide, and replace it, without undoing another's work.
pub struct LockedFile {
    /// Where the file itself is. Renaming onto a symbolic link would replace the link.
    path: PathBuf,
    lock: Flock<File>,
}

impl LockedFile {
    /// Locks the file at `path`. If there is none, it is made, with the contents `if_missing`.
    ///
    /// Fails with [`ErrorKind::WouldBlock`] while another process holds the lock.
    pub fn open(path: &Path, if_missing: &[u8]) -> io::Result<Self> {
        let path = follow_links(path)?;
        if !path.exists() {
            match create_whole(&path, if_missing) {
                // Another process was faster.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result?,
            }
        }
        if !fs::metadata(&path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // A rename ignores the file's mode. Opening it for writing refuses one that is read-only.
        let lock = lock(File::options().read(true).write(true).open(&path)?)?;
        // The last holder may have replaced the file between our `open` and our `flock`.
        if lock.metadata()?.ino() != fs::metadata(&path)?.ino() {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(Self { path, lock })
    }

    /// Opens the present contents for reading.
    pub fn contents(&self) -> io::Result<File> {
        File::open(&self.path)
    }

    /// Replaces the contents, and keeps the owner and the mode. After a failure or a crash the
    /// file is as it was before.
    pub fn replace(&mut self, bytes: &[u8]) -> io::Result<()> {
        let new = write_beside(&self.path, bytes)?;
        copy_owner_and_mode(&self.lock.metadata()?, new.as_file())?;
        new.as_file().sync_all()?;
        // A lock belongs to a file and not to its name, so the new file must come with its own.
        let new_lock = lock(new.as_file().try_clone()?)?;
        new.persist(&self.path)?;
        self.lock = new_lock;
        Ok(())
    }
}

fn lock(file: File) -> io::Result<Flock<File>> {
    Flock::lock(file, FlockArg::LockExclusiveNonblock).map_err(|(_, errno)| errno.into())
}

/// Makes a file that doesn't exist yet. Nobody ever sees a part of it.
pub(crate) fn create_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_beside(path, bytes)?.persist_noclobber(path)?;
    Ok(())
}

/// A rename works only within a file system, so the temporary file goes into the same folder.
fn write_beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}

/// Like [`fs::canonicalize`], but the file at the end of the links need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    // The kernel goes first. It refuses a loop, and a link that another user has planted in `/tmp`.
    if path.try_exists()? {
        return fs::canonicalize(path);
    }
    match fs::read_link(path) {
        Ok(target) => follow_links(&path.with_file_name(target)),
        Err(_) => Ok(path.into()),
    }
}

fn copy_owner_and_mode(old: &Metadata, new: &File) -> io::Result<()> {
    let mut mode = old.mode();
    if new.metadata()?.uid() != old.uid() {
        fchown(new, Some(old.uid()), None).map_err(|error| {
            io::Error::other(format!(
                "it belongs to another user, and would not stay so: {error}"
            ))
        })?;
    }
    if new.metadata()?.gid() != old.gid() {
        match fchown(new, None, Some(old.gid())) {
            // The owner is not in the file's group. The owner's group gets only what everyone has.
            Err(error) if error.raw_os_error() == Some(Errno::EPERM as i32) => {
                mode = mode & !0o070 | (mode & 0o007) << 3;
            }
            result => result?,
        }
    }
    new.set_permissions(Permissions::from_mode(mode))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn refusal(path: &Path) -> Option<ErrorKind> {
        LockedFile::open(path, b"").err().map(|error| error.kind())
    }

    #[test]
    fn links_and_the_mode_stay_even_if_the_links_lead_to_no_file_yet() {
        let folder = tempfile::tempdir().unwrap();
        let [file, near, far] = ["file", "near", "far"].map(|name| folder.path().join(name));
        symlink("file", &near).unwrap();
        symlink(&near, &far).unwrap();
        LockedFile::open(&far, b"old").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"old");
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();

        LockedFile::open(&far, b"")
            .unwrap()
            .replace(b"new")
            .unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(file.metadata().unwrap().mode(), 0o100640);
        assert!(near.is_symlink() && far.is_symlink());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_folder_a_device_and_a_loop_of_links_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("loop");
        symlink("loop", &link).unwrap();
        for path in [folder.path(), Path::new("/dev/null"), &link] {
            assert!(refusal(path).is_some(), "{path:?}");
        }
    }

    #[test]
    fn the_lock_outlasts_a_replacement() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let mut file = LockedFile::open(&path, b"old").unwrap();
        assert_eq!(refusal(&path), Some(ErrorKind::WouldBlock));
        file.replace(b"new").unwrap();
        assert_eq!(refusal(&path), Some(ErrorKind::WouldBlock));
        drop(file);
        assert_eq!(refusal(&path), None);
    }
}
