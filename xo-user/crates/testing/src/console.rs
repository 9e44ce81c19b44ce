// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Runs the `console` blocks of the manual, so that they can't go stale.
//!
//! Bash runs each `$ ` line of a block in one temporary folder. It must succeed and print the lines
//! that follow it, where `...` stands for any text, or alone on a line for any number of lines.
//! As in bash, a backslash continues a command on the next line.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

/// On the line before a block that only the VM can run.
const NEEDS_MODULE: &str = "<!-- needs the module -->";

const PAGES: &[&str] = &[
    include_str!("../../../../README.md"),
    include_str!("../../../../Documentation/usage.md"),
    include_str!("../../../../Documentation/learning.md"),
];

/// The blocks that need the module, or those that don't.
pub fn blocks(with_module: bool) -> Vec<&'static str> {
    let mut blocks = Vec::new();
    for page in PAGES {
        let parts: Vec<_> = page.split("```console\n").collect();
        for pair in parts.windows(2) {
            if pair[0].trim_end().ends_with(NEEDS_MODULE) == with_module {
                blocks.extend(pair[1].split("```").next());
            }
        }
    }
    assert!(!blocks.is_empty(), "the manual has lost its examples");
    blocks
}

/// Runs a block with this `PATH`.
pub fn run(block: &str, path: &OsStr) {
    run_and_compare(block, path, matches);
}

/// Runs a block that shows measurements: any figure stands for any other, in columns of any width.
pub fn run_with_any_figures(block: &str, path: &OsStr) {
    run_and_compare(block, path, |expected, printed| {
        matches(&without_figures(expected), &without_figures(printed))
    });
}

/// Puts `#` for each number with its unit of time, and one space between words.
pub fn without_figures(text: &str) -> String {
    let word = |word: &str| {
        let (mut shape, mut rest) = (String::new(), word);
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            shape = shape + &rest[..start] + "#";
            rest = rest[start..]
                .trim_start_matches(|c: char| c.is_ascii_digit() || ".nµms".contains(c));
        }
        shape + rest
    };
    let line = |line: &str| Vec::from_iter(line.split_whitespace().map(word)).join(" ") + "\n";
    text.lines().map(line).collect()
}

fn run_and_compare(block: &str, path: &OsStr, matches: fn(&str, &str) -> bool) {
    let folder = tempfile::tempdir().unwrap();
    let steps = block.strip_prefix("$ ").expect("a block starts with `$ `");
    for step in steps.split("\n$ ") {
        let (command, expected) = split_step(step);
        let output = Command::new("timeout")
            .args(["300", "bash", "-c", &format!("exec 2>&1; {command}")])
            .env("PATH", path)
            .current_dir(&folder)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && matches(expected, &printed),
            "$ {command}\n{printed}{}, but the manual has:\n{expected}",
            output.status
        );
    }
}

/// A step's command and its output.
fn split_step(step: &str) -> (&str, &str) {
    let mut line_ends = step.match_indices('\n').map(|(at, _)| at);
    match line_ends.find(|&at| !step[..at].ends_with('\\')) {
        Some(at) => (&step[..at], &step[at + 1..]),
        None => (step, ""),
    }
}

/// Whether `printed` is what the manual shows as `expected`.
pub fn matches(expected: &str, printed: &str) -> bool {
    let [expected, printed] = [expected, printed].map(|text| text.lines().collect::<Vec<_>>());
    lines_match(&expected, &printed)
}

fn lines_match(expected: &[&str], printed: &[&str]) -> bool {
    match (expected, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|n| lines_match(rest, &printed[n..])),
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern.trim_end(), line.trim_end()) && lines_match(patterns, lines)
        }
        _ => expected.is_empty() && printed.is_empty(),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once("...") else {
        return pattern == line;
    };
    line.strip_prefix(start).is_some_and(|line| {
        let mut rests = (0..=line.len()).filter_map(|skipped| line.get(skipped..));
        rests.any(|rest| line_matches(pattern, rest))
    })
}
