// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Saving games under names that are still free.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::file::create_whole;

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
        let saved = first_free(path, |path| create_whole(path, sgf.as_bytes()));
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
