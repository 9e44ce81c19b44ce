// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Shell completions and manual pages.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Command, ValueHint};
use clap_complete::Shell;

/// Print the completions for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(xo-user completions bash)")]
pub struct CompletionsArgs {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Print the manual page, or write one for each command
#[derive(Args)]
#[command(
    after_help = "Examples:\n  xo-user man | man -l -\n  xo-user man ~/.local/share/man/man1"
)]
pub struct ManArgs {
    /// Write xo-user.1, xo-user-play.1 and so on into this folder
    #[arg(value_hint = ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

pub fn completions(args: CompletionsArgs, mut command: Command) -> Result<ExitCode> {
    // Through a buffer, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "xo-user", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man(args: ManArgs, command: Command) -> Result<ExitCode> {
    let command = command.disable_help_subcommand(true);
    match args.folder {
        None => clap_mangen::Man::new(command).render(&mut io::stdout())?,
        Some(folder) => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}
