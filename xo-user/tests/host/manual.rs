// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The manual's examples, the help, the completions and the manual pages.

use std::fs;

use kxo_testing::{console, stdout};

use crate::XO_USER;

/// The commands that the help lists.
fn commands() -> Vec<String> {
    let help = XO_USER.stdout("-h");
    let list = help
        .split("\n\n")
        .find(|part| part.starts_with("Commands:"))
        .unwrap();
    let names = list
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(
        names
            .filter(|&name| !["", "help"].contains(&name))
            .map(String::from),
    );
    assert!(names.len() >= 13, "{help}");
    names
}

#[test]
fn the_examples_print_what_the_manual_shows() {
    let path = XO_USER.search_path();
    for block in console::blocks(false) {
        console::run(block, path.as_ref());
    }
}

#[test]
fn a_stale_example_is_noticed() {
    assert!(console::matches("a ... c\n...\nz", "a b c\nx\ny\nz\n"));
    for stale in ["a b d\nz", "a b c", "a b c\nz\nmore", ""] {
        assert!(!console::matches("a ... c\n...\nz", stale), "{stale}");
    }
    let shape = console::without_figures;
    assert_eq!(shape("uct   4.2µs  cpu_ns=17 0,-"), "uct # cpu_ns=# #,-\n");
}

#[test]
fn every_command_has_examples_a_manual_page_and_completions() {
    let folder = tempfile::tempdir().unwrap();
    stdout(XO_USER.command("man").arg(folder.path()));
    let [bash, zsh, fish] =
        ["bash", "zsh", "fish"].map(|shell| XO_USER.stdout(&format!("completions {shell}")));
    let usage = include_str!("../../../Documentation/usage.md");
    let table = usage
        .split("\n\n")
        .find(|part| part.starts_with("| Command"))
        .unwrap();
    for command in &commands() {
        let mut words = table.split(|c: char| !c.is_alphanumeric());
        assert!(
            words.any(|word| word == command),
            "{command} is not in usage.md"
        );
        assert!(
            XO_USER
                .stdout(&format!("{command} --help"))
                .contains("Example"),
            "{command}"
        );
        let page = fs::read_to_string(folder.path().join(format!("xo-user-{command}.1")));
        assert!(page.unwrap().contains(".SH SYNOPSIS"), "{command}");
        assert!(bash.contains(&format!(",{command})")), "{command}");
        assert!(zsh.contains(&format!("({command})\n")), "{command}");
        assert!(fish.contains(&format!(" -a \"{command}\" ")), "{command}");
    }
    assert!(XO_USER.stdout("man").contains(r"\-\-tick\-ms"));
}

#[test]
fn the_version_is_the_packages() {
    let version = concat!("xo-user ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(XO_USER.stdout("--version"), version);
}
