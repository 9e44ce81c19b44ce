// SPDX-License-Identifier: GPL-2.0 OR MIT

//! A folder of games, one file each. Nothing in it is ever overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kxo_sgf::Dialect;

pub struct Archive {
    folder: PathBuf,
}

pub fn dialect(gogui: bool) -> Dialect {
    match gogui {
        true => Dialect::GoGui,
        false => Dialect::Standard,
    }
}

impl Archive {
    /// Uses this folder, making it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let failure = || format!("cannot make the folder {}", folder.display());
        fs::create_dir_all(folder).with_context(failure)?;
        Ok(Self {
            folder: folder.into(),
        })
    }

    /// Makes the first of `match-1`, `match-2` ... that doesn't exist.
    pub fn for_new_match() -> Result<Self> {
        let (folder, made) =
            first_free(|n| format!("match-{n}").into(), |path| fs::create_dir(path));
        made.context("cannot make a folder for the games here; see --sgf and --no-sgf")?;
        Ok(Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Writes `NAME.sgf`, or if that exists `NAME-2.sgf` and so on. The error holds the game, so
    /// that it isn't lost.
    pub fn save(&self, name: &str, sgf: &str) -> Result<PathBuf> {
        let path = |n| match n {
            1 => self.folder.join(format!("{name}.sgf")),
            _ => self.folder.join(format!("{name}-{n}.sgf")),
        };
        let (path, file) = first_free(path, |path| File::create_new(path));
        file.and_then(|mut file| file.write_all(sgf.as_bytes()))
            .with_context(|| format!("cannot save {} as {}", sgf.trim_end(), path.display()))?;
        Ok(path)
    }
}

fn first_free<T>(
    path: impl Fn(u64) -> PathBuf,
    create: impl Fn(&Path) -> io::Result<T>,
) -> (PathBuf, io::Result<T>) {
    let mut number = 1;
    loop {
        match create(&path(number)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return (path(number), result),
        }
    }
}
