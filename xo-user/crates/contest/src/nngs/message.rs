// SPDX-License-Identifier: GPL-2.0 OR MIT

//! What the server's lines mean.

use kxo_gtp::{Color, Move};

#[derive(Debug, PartialEq)]
pub enum Message {
    LoginPrompt,
    PasswordPrompt,
    /// Any prompt for a command. Prompts repeat and come unasked, so they acknowledge nothing.
    Prompt {
        scoring: bool,
    },
    Error(String),
    Tell {
        from: String,
        text: String,
    },
    /// Who gets our `tell`: the server takes a name for the start of a longer one too.
    Addressee(String),
    Offer(Offer),
    Declined {
        by: String,
    },
    /// Comes when a game starts and before each move.
    Header(Header),
    /// A move, numbered from 0. `None` is one that GTP has no word for, such as a handicap.
    Move {
        number: usize,
        color: Color,
        played: Option<Move>,
    },
    Undo,
    /// The komi of our game has changed.
    Komi(f64),
    /// The komi of a player's game. Everybody gets these lines when any game is scored.
    Status {
        player: String,
        komi: f64,
    },
    /// A dead group was taken off.
    Removed,
    /// Black's points less White's.
    Score(f64),
    End {
        game: u32,
        how: End,
    },
    Other(String),
}

/// A challenge to us.
#[derive(Debug, PartialEq)]
pub struct Offer {
    pub from: String,
    /// Ours.
    pub color: Color,
    pub size: u8,
    pub minutes: u32,
    pub byo_yomi_minutes: u32,
}

#[derive(Debug, PartialEq)]
pub struct Header {
    pub game: u32,
    /// Black, then White.
    pub clocks: [Clock; 2],
}

#[derive(Debug, PartialEq)]
pub struct Clock {
    pub player: String,
    pub seconds: u32,
    /// To be placed in those seconds; 0 in main time.
    pub stones: u32,
}

/// Each colour named is the loser.
#[derive(Debug, PartialEq)]
pub enum End {
    Resigned(Color),
    OutOfTime(Color),
    Adjourned,
}

/// Whether this is a player's name, and so safe in a command and in the name of a file.
pub fn is_name(text: &str) -> bool {
    text.len() <= 32
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric())
}

impl Message {
    pub fn parse(line: &str) -> Self {
        Self::known(line).unwrap_or_else(|| Self::Other(line.into()))
    }

    fn known(line: &str) -> Option<Self> {
        let punctuation = |c: char| c.is_whitespace() || "(){}<>:".contains(c);
        let words: Vec<&str> = line
            .split(punctuation)
            .filter(|word| !word.is_empty())
            .collect();
        Some(match words[..] {
            ["Login"] if line == "Login:" => Self::LoginPrompt,
            ["Password"] if line == "Password:" => Self::PasswordPrompt,
            ["1", "1"] => Self::PasswordPrompt,
            ["#"] if line == "#>" => Self::Prompt { scoring: false },
            ["1", state @ ("5" | "6" | "7" | "8")] => Self::Prompt {
                scoring: state == "7",
            },
            // "*** You have no password" is advice at login, not the answer to a command.
            ["5", "***", ..] => return None,
            ["5", ..] => Self::Error(line.strip_prefix("5 ")?.into()),
            ["24", ..] => {
                let (from, text) = line.strip_prefix("24 *")?.split_once("*:")?;
                Self::Tell {
                    from: name(from)?,
                    text: text.trim().into(),
                }
            }
            ["9", "Use", "match", from, color, size, minutes, byo_yomi, "or", ..] => {
                Self::Offer(Offer {
                    from: name(from)?,
                    color: color.parse().ok()?,
                    size: size.parse().ok()?,
                    minutes: minutes.parse().ok()?,
                    byo_yomi_minutes: byo_yomi.parse().ok()?,
                })
            }
            // It lacks its code when it answers a counter-offer.
            ["9", by, "declines", "your", "request", "for", "a", "match."]
            | [by, "declines", "your", "request", "for", "a", "match."] => {
                Self::Declined { by: name(by)? }
            }
            ["15", "Game", game, _, ref players @ ..] => {
                let (white, black) = (players.get(..4)?, players.get(5..)?);
                Self::Header(Header {
                    game: game.parse().ok()?,
                    clocks: [clock(black)?, clock(white)?],
                })
            }
            ["15", number, color, played, ..] => Self::Move {
                number: number.parse().ok()?,
                color: color.parse().ok()?,
                played: played.parse().ok().filter(|&played| played != Move::Resign),
            },
            ["28", ..] => Self::Undo,
            ["9", "Komi", "is", "now", "set", "to", komi] => Self::Komi(points(komi)?),
            ["22", player, .., "T", komi, _] => Self::Status {
                player: name(player)?,
                komi: points(komi)?,
            },
            ["9", "Setting", "your", _, "to", player] => Self::Addressee(name(player)?),
            ["9", "Removing", "@", _] | ["49", ..] => Self::Removed,
            ["20", _, "W", "O", white, "to", _, "B", "#", black] => {
                Self::Score(points(black)? - points(white)?)
            }
            ["9", "Game", game, _, "vs", _, ref how @ ..] => Self::End {
                game: game.parse().ok()?,
                how: match how {
                    [loser, "resigns.", ..] => End::Resigned(loser.parse().ok()?),
                    [loser, "forfeits", "on", "time."] => End::OutOfTime(loser.parse().ok()?),
                    ["has", "adjourned."] => End::Adjourned,
                    _ => return None,
                },
            },
            _ => return None,
        })
    }
}

fn name(text: &str) -> Option<String> {
    is_name(text).then(|| text.into())
}

fn points(text: &str) -> Option<f64> {
    text.parse().ok().filter(|points: &f64| points.abs() < 1e6)
}

fn clock(words: &[&str]) -> Option<Clock> {
    let [player, _captures, seconds, stones] = words else {
        return None;
    };
    let at_least_zero = |word: &str| Some(word.parse::<i32>().ok()?.max(0).unsigned_abs());
    Some(Clock {
        player: name(player)?,
        seconds: at_least_zero(seconds)?,
        stones: at_least_zero(stones)?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::wire::tests::seeded;
    use super::*;

    const HEADER: &str = "15 Game 1 I: bob (0 600 -1) vs alice (2 59 25)";
    const OFFER: &str = "9 Use <match alice W 7 10 0> or <decline alice> to respond.";

    #[test]
    fn the_servers_lines_are_understood() {
        let clock = |player: &str, seconds, stones| Clock {
            player: player.into(),
            seconds,
            stones,
        };
        let played = |number, color, text: &str| Message::Move {
            number,
            color,
            played: text.parse().ok(),
        };
        let end = |how| Message::End { game: 3, how };
        for (line, meaning) in [
            (
                HEADER,
                Message::Header(Header {
                    game: 1,
                    clocks: [clock("alice", 59, 25), clock("bob", 600, 0)],
                }),
            ),
            (
                OFFER,
                Message::Offer(Offer {
                    from: "alice".into(),
                    color: Color::White,
                    size: 7,
                    minutes: 10,
                    byo_yomi_minutes: 0,
                }),
            ),
            ("15   0(B): A2", played(0, Color::Black, "A2")),
            ("15 101(W): J19 H19 H18", played(101, Color::White, "J19")),
            ("15   7(W): Pass", played(7, Color::White, "pass")),
            ("15   0(B): Handicap 2", played(0, Color::Black, "?")),
            (
                "22 bob  NR  0 600 -1 T 6.5 0",
                Message::Status {
                    player: "bob".into(),
                    komi: 6.5,
                },
            ),
            (
                "20 bob (W:O): 6.5 to alice (B:#): 25.0",
                Message::Score(18.5),
            ),
            (
                "9 {Game 3: bob vs alice : White resigns.}",
                end(End::Resigned(Color::White)),
            ),
            (
                "9 {Game 3: bob vs alice : Black forfeits on time.}",
                end(End::OutOfTime(Color::Black)),
            ),
            (
                "9 Game 3: bob vs alice : has adjourned.",
                end(End::Adjourned),
            ),
            ("1 7", Message::Prompt { scoring: true }),
        ] {
            assert_eq!(Message::parse(line), meaning, "{line}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn what_a_player_tells_stays_a_tell(text in "(15   0\\(B\\): A2|1 7|9 \\{Game 1: a vs b : Black resigns.\\}|\\*: |.){0,4}") {
            let tell = Message::Tell { from: "eve".into(), text: text.trim().into() };
            prop_assert_eq!(Message::parse(&format!("24 *eve*: {text}")), tell);
        }

        #[test]
        fn a_damaged_line_yields_only_safe_names(
            line in prop::sample::select(&[HEADER, OFFER][..]),
            at in 0..HEADER.len(),
            cut in 0..4usize,
            damage in "(\\.\\./|-|9{12}|[ :(é\x1b]|.){0,2}",
        ) {
            let rest = line.get(at + cut..).unwrap_or_default();
            let names = match Message::parse(&format!("{}{damage}{rest}", &line[..at])) {
                Message::Header(header) => header.clocks.map(|clock| clock.player).into(),
                Message::Offer(offer) => vec![offer.from],
                _ => vec![],
            };
            prop_assert!(names.concat().bytes().all(|byte| byte.is_ascii_alphanumeric()));
        }
    }
}
