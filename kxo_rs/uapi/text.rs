// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The text that the sysfs files and module parameters accept.
//!
//! The usual way is `kstrtobool` and `kstrtoint`. But the first takes "nonsense" for no, and the
//! second reads 010 as eight.

use core::ops::RangeInclusive;

use super::{DISPLAY, END, RESUME};

/// Why a text was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadText {
    /// It is not a value of the right kind: `EINVAL`.
    Malformed,
    /// It is a number, but not one of those allowed: `ERANGE`.
    OutOfRange,
}

/// `text` without the white space around it, or the byte order mark that some editors put first.
pub fn trim(text: &[u8]) -> &[u8] {
    let mut text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// A number in `range`: decimal, or hex after `0x`, with an optional sign.
pub fn number(text: &[u8], range: RangeInclusive<u64>) -> Result<u64, BadText> {
    let (negative, unsigned) = match trim(text) {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    };
    let (radix, digits) = match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        digits => (10, digits),
    };
    if digits.is_empty() {
        return Err(BadText::Malformed);
    }

    // An overflow must not end the loop: "99999999999999999999x" is malformed, not huge.
    let mut value = Some(0u64);
    for &byte in digits {
        let digit = char::from(byte).to_digit(radix).ok_or(BadText::Malformed)?;
        value = value.and_then(|v| v.checked_mul(radix.into())?.checked_add(digit.into()));
    }
    value
        .filter(|&value| (!negative || value == 0) && range.contains(&value))
        .ok_or(BadText::OutOfRange)
}

/// One flag: 0, 1, or a word for either.
pub fn switch(text: &[u8]) -> Result<bool, BadText> {
    let text = trim(text);
    let is_one_of = |words: [&str; 4]| {
        words
            .iter()
            .any(|w| text.eq_ignore_ascii_case(w.as_bytes()))
    };
    if is_one_of(["y", "yes", "on", "true"]) {
        Ok(true)
    } else if is_one_of(["n", "no", "off", "false"]) {
        Ok(false)
    } else {
        number(text, 0..=1).map(|value| value == 1)
    }
}

/// The flags from three switches in a row, as in `kxo_state`: display, resume and end.
pub fn state(text: &[u8]) -> Result<u32, BadText> {
    let mut words = trim(text)
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty());
    let switches = [DISPLAY, RESUME, END].map(|flag| {
        let on = switch(words.next().unwrap_or_default())?;
        Ok(if on { flag } else { 0 })
    });
    if words.next().is_some() || switches.contains(&Err(BadText::Malformed)) {
        return Err(BadText::Malformed);
    }
    switches.into_iter().sum()
}
