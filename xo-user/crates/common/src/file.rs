// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Writing a file whole or not at all: under a temporary name first, and then renamed.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Like [`fs::write`], but after a failure or a crash the file is as it was before.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming would replace a symbolic link, a device or a read-only file.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let old = fs::metadata(&path).ok();
    if let Some(old) = &old {
        if !old.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        File::options().append(true).open(&path)?;
    }
    let new = write_beside(&path, bytes)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(path)?;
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

/// A folder of games, one file each. Nothing in it is ever overwritten.
pub struct Archive(PathBuf);

impl Archive {
    /// Uses this folder, making it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let failure = || format!("cannot make the folder {}", folder.display());
        fs::create_dir_all(folder).with_context(failure)?;
        Ok(Self(folder.into()))
    }

    /// Makes the first of the folders `NAME-1`, `NAME-2` ... that doesn't exist.
    pub fn create_numbered(name: &str) -> io::Result<Self> {
        let path = |n| format!("{name}-{n}").into();
        first_free(path, |path| fs::create_dir(path)).map(Self)
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Writes `NAME.sgf`, or if that exists `NAME-2.sgf` and so on. The error holds the game, so
    /// that it isn't lost.
    pub fn save(&self, name: &str, sgf: &str) -> Result<PathBuf> {
        let path = |n| match n {
            1 => self.0.join(format!("{name}.sgf")),
            _ => self.0.join(format!("{name}-{n}.sgf")),
        };
        let saved = first_free(path, |path| {
            write_beside(path, sgf.as_bytes())?.persist_noclobber(path)?;
            Ok(())
        });
        saved.with_context(|| format!("cannot save {} as {}", sgf.trim_end(), path(1).display()))
    }
}

fn first_free(
    path: impl Fn(u64) -> PathBuf,
    create: impl Fn(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    for path in (1..).map(path).filter(|path| !path.exists()) {
        match create(&path) {
            // Another process was faster.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map(|()| path),
        }
    }
    unreachable!("the numbers never end")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_the_link_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        write_atomically(&file, b"old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink("file", &link).unwrap();

        write_atomically(&link, b"new").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(file.metadata().unwrap().permissions().mode(), 0o100640);
        assert!(write_atomically(folder.path(), b"").is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
