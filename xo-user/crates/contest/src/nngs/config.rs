// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The configuration file.
//!
//! Each value is taken from the parsed table by hand, and no error quotes one: serde's errors and
//! the parser's excerpts would both show a mistyped password.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure, Result};
use kxo_core::engine::Rules;
use kxo_gtp::Color;
use toml::de::{DeTable, DeValue};

use super::board::Variant;
use super::message::is_name;
use crate::program::CommandLine;

const MAX_FILE_KIB: usize = 64;

const KEYS: [&str; 14] = [
    "server", "port", "user", "password", "engine", "game", "size", "goal", "minutes", "opponent",
    "color", "sgf", "gogui", "timeout",
];

/// Not `Debug`, because of the password.
#[derive(PartialEq)]
pub struct Config {
    pub server: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub engine: CommandLine,
    pub variant: Variant,
    pub minutes: u32,
    /// Whom to challenge; with nobody, we wait.
    pub opponent: Option<String>,
    /// Our colour in a challenge of ours.
    pub color: Color,
    pub sgf: PathBuf,
    pub gogui: bool,
    /// How long the server or the engine may leave us without an answer.
    pub timeout: Duration,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let limit = MAX_FILE_KIB << 10;
        let mut bytes = Vec::new();
        File::open(path)?
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= limit, "the file is over {MAX_FILE_KIB} KiB");
        Self::parse(&bytes)
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        // This follows a byte order mark, to UTF-16 too.
        let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let file = Entries::parse(text.trim_end_matches(['\0', '\x1a']))?;
        let missing = |key| anyhow!("the key `{key}` is missing");
        Ok(Self {
            server: file.text("server", host)?.ok_or(missing("server"))?,
            port: file.number("port", 1..=65535)?.unwrap_or(9696) as u16,
            user: file.text("user", name)?.ok_or(missing("user"))?,
            password: file
                .text("password", |text| Ok(text.to_owned()))?
                .filter(|text| !text.is_empty()),
            engine: file.text("engine", str::parse)?.ok_or(missing("engine"))?,
            variant: file.variant()?,
            minutes: file.number("minutes", 1..=1440)?.unwrap_or(10),
            opponent: file.text("opponent", name)?,
            color: file.text("color", color)?.unwrap_or(Color::Black),
            sgf: file
                .text("sgf", |text| Ok(text.into()))?
                .unwrap_or_default(),
            gogui: file
                .get("gogui", |value| {
                    value.as_bool().ok_or("must be true or false".into())
                })?
                .unwrap_or(false),
            timeout: Duration::from_secs(file.number("timeout", 1..=3600)?.unwrap_or(30).into()),
        })
    }
}

fn host(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let has_port = text.matches(':').count() == 1;
    let valid = !text.is_empty() && !has_port && !text.contains([' ', '/']);
    valid
        .then(|| text.into())
        .ok_or("must be just a host's name or address; `port` is a key of its own")
}

fn name(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    is_name(text)
        .then(|| text.into())
        .ok_or("must be a letter, then up to 31 letters and digits")
}

fn color(text: &str) -> Result<Color, &'static str> {
    text.trim()
        .parse()
        .or(Err("must be \"black\" or \"white\""))
}

/// The file's keys in lower case, each with its line and value.
struct Entries<'t>(Vec<(String, usize, DeValue<'t>)>);

impl<'t> Entries<'t> {
    fn parse(text: &'t str) -> Result<Self> {
        let line_at = |offset| {
            text.bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count()
                + 1
        };
        let table = DeTable::parse(text).map_err(|error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let start = text
                .lines()
                .nth(line - 1)
                .unwrap_or_default()
                .trim_start()
                .to_lowercase();
            let word = start
                .split(|c: char| !c.is_alphabetic())
                .next()
                .unwrap_or_default();
            match KEYS.iter().find(|&&key| key == word) {
                Some(key) => anyhow!("line {line}: `{key}`: {}", error.message()),
                None => anyhow!("line {line}: {}", error.message()),
            }
        })?;
        let mut entries = Self(Vec::new());
        for (key, value) in table.into_inner() {
            let (line, key) = (line_at(key.span().start), key.get_ref().to_lowercase());
            ensure!(
                KEYS.contains(&&*key),
                "line {line}: `{key}` is not one of the keys: {}",
                KEYS.join(", ")
            );
            ensure!(
                entries.0.iter().all(|entry| entry.0 != key),
                "line {line}: `{key}` is given twice"
            );
            entries.0.push((key, line, value.into_inner()));
        }
        Ok(entries)
    }

    fn get<T>(
        &self,
        key: &str,
        convert: impl Fn(&DeValue) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let entry = self.0.iter().find(|entry| entry.0 == key);
        let converted = entry.map(|(_, line, value)| {
            convert(value).map_err(|cause| anyhow!("line {line}: `{key}`: {cause}"))
        });
        converted.transpose()
    }

    /// No text may hold a line break, with which it could add a line to a protocol.
    fn text<T>(
        &self,
        key: &str,
        convert: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Option<T>> {
        self.get(key, |value| {
            Ok(match value.as_str() {
                None => Err("must be text in quotes"),
                Some(text) if text.contains(char::is_control) => {
                    Err("must not hold a line break or other control character")
                }
                Some(text) if text.contains(char::REPLACEMENT_CHARACTER) => {
                    Err("is not UTF-8; save the file as that")
                }
                Some(text) => convert(text),
            }?)
        })
    }

    fn number(&self, key: &str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        self.get(key, |value| {
            let number = match value {
                DeValue::Integer(n) => u32::from_str_radix(n.as_str(), n.radix()).ok(),
                DeValue::String(quoted) => quoted.trim().parse().ok(),
                _ => None,
            };
            let (least, most) = (range.start(), range.end());
            number
                .filter(|number| range.contains(number))
                .ok_or(format!("must be a whole number from {least} to {most}"))
        })
    }

    fn variant(&self) -> Result<Variant> {
        let go = self.text("game", |text| match &*text.trim().to_lowercase() {
            "go" => Ok(true),
            "mnk" => Ok(false),
            _ => Err("must be \"mnk\" or \"go\""),
        })?;
        if go == Some(true) {
            self.get::<()>("goal", |_| Err("Go has no goal".into()))?;
            return Ok(Variant::Go(self.number("size", 2..=19)?.unwrap_or(19) as u8));
        }
        let size = self.number("size", 3..=8)?.unwrap_or(4) as u8;
        let goal = self.number("goal", 3..=size.into())?;
        Ok(Variant::Mnk(Rules::new(
            size,
            goal.map_or(Rules::default_goal(size), |goal| goal as u8),
        )?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users keep such files: never change this one, add another.
    const STORED: &str = include_str!("../../tests/fixtures/nngs-v0.1.toml");

    fn stored() -> Config {
        Config {
            server: "localhost".into(),
            port: 6969,
            user: "alice".into(),
            password: Some("hunter2 é".into()),
            engine: "xo-user gtp --engine 'negamax'".parse().unwrap(),
            variant: Variant::Mnk(Rules::new(6, 5).unwrap()),
            minutes: 3,
            opponent: Some("bob".into()),
            color: Color::White,
            sgf: "games".into(),
            gogui: true,
            timeout: Duration::from_secs(45),
        }
    }

    #[test]
    fn a_stored_file_reads_alike_however_it_was_saved() {
        let utf16 = "\u{feff}".encode_utf16().chain(STORED.encode_utf16());
        let saved: [Vec<u8>; 5] = [
            STORED.into(),
            format!("\u{feff}{STORED}").replace('\n', "\r\n\r\n").into(),
            STORED.replace('\n', "\r").into(),
            STORED
                .replace("user =", "USER=")
                .replace("white", "White")
                .replace("6969", "'6969'")
                .into(),
            utf16.flat_map(u16::to_le_bytes).collect(),
        ];
        for bytes in saved {
            assert!(Config::parse(&bytes).unwrap() == stored(), "{bytes:?}");
        }
    }

    #[test]
    fn three_keys_are_enough() {
        let config = Config::parse(b"server='::1'\nuser='al'\nengine='e'").unwrap();
        assert_eq!((config.port, config.minutes), (9696, 10));
        assert_eq!(config.variant, Variant::Mnk(Rules::FOUR_BY_THREE));
        assert_eq!((config.password, config.opponent), (None, None));
    }

    #[test]
    fn a_mistake_names_its_line_and_key_but_never_the_password() {
        for (good, bad, cause) in [
            (
                "6969",
                "70000",
                "line 3: `port`: must be a whole number from 1 to 65535",
            ),
            (
                "\"localhost\"",
                "'localhost:9696'",
                "line 2: `server`: must be just",
            ),
            (
                "\"alice\"",
                r#""alice\nquit""#,
                "line 4: `user`: must not hold a line break",
            ),
            (
                "\"bob\"",
                "'bob B 19'",
                "line 11: `opponent`: must be a letter",
            ),
            (
                "\"hunter2 é\"",
                r#""hunter2\r\nshout""#,
                "line 5: `password`: must not hold",
            ),
            ("\"hunter2 é\"", "hunter2", "line 5: `password`: "),
            ("\"hunter2 é\"", "\"hunter2", "line 5: `password`: "),
            (
                "\"hunter2 é\"",
                "['hunter2']",
                "line 5: `password`: must be text in quotes",
            ),
            (
                "password =",
                "pasword =",
                "line 5: `pasword` is not one of the keys",
            ),
            (
                "goal = 5",
                "goal = 7",
                "line 9: `goal`: must be a whole number from 3 to 6",
            ),
            ("\"mnk\"", "'go'", "line 9: `goal`: Go has no goal"),
            ("minutes", "Size", "line 10: `size` is given twice"),
            ("user", "# user", "the key `user` is missing"),
        ] {
            let error = Config::parse(STORED.replace(good, bad).as_bytes())
                .err()
                .unwrap();
            let error = format!("{error:#}");
            assert!(
                error.starts_with(cause) && !error.contains("hunter2"),
                "{bad}: {error}"
            );
        }
    }
}
