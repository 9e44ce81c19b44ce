// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The controller's side of the protocol.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::process::Process;
use crate::{Color, Move};

/// The most bytes in one reply.
const MAX_REPLY: usize = 1 << 16;

/// How soon a cancellation is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Why a command got no good reply. The message has the engine as its subject, and is safe to
/// print. After any error but [`ClientError::Refused`] the engine is of no more use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The engine answered with `?`.
    #[error("refused {command:?}: {reason:?}")]
    Refused {
        /// What it was asked.
        command: String,
        /// The start of its answer.
        reason: String,
    },
    /// It ended in this way.
    #[error("{0}")]
    Ended(String),
    /// It didn't answer this command in this time.
    #[error("did not answer {0:?} within {1:?}")]
    Timeout(String, Duration),
    /// It wrote something that starts like this, where that made no sense.
    #[error("broke the protocol with {0:?}")]
    Babble(String),
    /// The flag given to [`Client::spawn`] was set.
    #[error("was interrupted")]
    Cancelled,
    /// A pipe failed, or the command was not one line.
    #[error("cannot be talked to: {0}")]
    Io(io::Error),
}

/// A running engine. Dropping it ends the engine and every process in its group.
pub struct Client {
    process: Process,
    cancel: Arc<AtomicBool>,
    /// Whether every command so far has had its reply.
    in_step: bool,
}

impl Client {
    /// Starts an engine. Setting `cancel` ends any wait for it.
    pub fn spawn(command: &mut Command, cancel: Arc<AtomicBool>) -> io::Result<Self> {
        Ok(Self {
            process: Process::spawn(command)?,
            cancel,
            in_step: true,
        })
    }

    /// Sends one command, and returns the text of its reply.
    pub fn ask(&mut self, command: &str, timeout: Duration) -> Result<String, ClientError> {
        if command.trim().is_empty() || command.contains(|c: char| c.is_control() || c == '#') {
            let cause = format!("{command:?} is not one command");
            return Err(ClientError::Io(io::Error::other(cause)));
        }
        self.in_step = false;
        match self.process.write(format!("{command}\n").as_bytes()) {
            // Reading tells more about an engine that has gone.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                return Err(ClientError::Io(error));
            }
            _ => {}
        }
        let reply = self.await_reply(command, timeout)?;
        self.in_step = true;
        reply.map_err(|reason| ClientError::Refused {
            command: command.into(),
            reason: excerpt(&reason),
        })
    }

    /// Whether the engine has a command.
    pub fn knows(&mut self, name: &str, timeout: Duration) -> Result<bool, ClientError> {
        match self.ask(&format!("known_command {name}"), timeout) {
            Err(ClientError::Refused { .. }) => Ok(false),
            reply => Ok(reply? == "true"),
        }
    }

    /// Has the engine choose and play a move.
    pub fn genmove(&mut self, color: Color, timeout: Duration) -> Result<Move, ClientError> {
        let reply = self.ask(&format!("genmove {color}"), timeout)?;
        reply
            .parse()
            .map_err(|_| ClientError::Babble(excerpt(&reply)))
    }

    fn await_reply(&mut self, command: &str, timeout: Duration) -> Result<Reply, ClientError> {
        let started = Instant::now();
        let mut received = Vec::new();
        loop {
            if self.cancel.load(Ordering::Relaxed) {
                return Err(ClientError::Cancelled);
            }
            let open = self.process.read(&mut received, POLL_INTERVAL);
            let open = open.map_err(ClientError::Io)?;
            if let Some(reply) = parse_reply(&received)? {
                return Ok(reply);
            } else if !open {
                return Err(ClientError::Ended(self.process.finish()));
            } else if started.elapsed() >= timeout {
                return Err(ClientError::Timeout(command.into(), timeout));
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if self.in_step && self.process.write(b"quit\n").is_ok() {
            self.process.finish();
        }
    }
}

/// The text of a success or of a failure.
type Reply = Result<String, String>;

/// The reply in what an engine has written since the last one; `None` if more is to come.
fn parse_reply(received: &[u8]) -> Result<Option<Reply>, ClientError> {
    let text = String::from_utf8_lossy(received).replace('\r', "");
    let text = text.trim_start();
    let babble = |text| Err(ClientError::Babble(excerpt(text)));
    let signed = text.starts_with(['=', '?']);
    // A first line is awaited whole even if it starts wrong, so that the error can quote it.
    if received.len() > MAX_REPLY || !signed && text.contains('\n') {
        return babble(text);
    }
    let Some((reply, surplus)) = text.split_once("\n\n") else {
        return Ok(None);
    };
    if !surplus.trim().is_empty() {
        return babble(surplus.trim_start());
    }
    let body = reply[1..].trim().to_owned();
    Ok(Some(if reply.starts_with('=') {
        Ok(body)
    } else {
        Err(body)
    }))
}

fn excerpt(text: &str) -> String {
    text.chars().take_while(|&c| c != '\n').take(80).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_complete_only_at_its_empty_line() {
        let reply = b"\r\n= one\r\ntwo \r\n\r\n";
        for cut in 0..reply.len() {
            assert_eq!(parse_reply(&reply[..cut]).unwrap(), None, "{cut}");
        }
        assert_eq!(parse_reply(reply).unwrap(), Some(Ok("one\ntwo".into())));
        assert_eq!(parse_reply(b"? no\n\n").unwrap(), Some(Err("no".into())));
    }

    #[test]
    fn anything_else_is_babble() {
        let endless = vec![b'='; MAX_REPLY + 1];
        for text in [
            b"\x1b[2Jhello\n".as_slice(),
            b"= A1\n\n= B2\n\n",
            b"\xff\n\n",
            &endless,
        ] {
            let message = parse_reply(text).unwrap_err().to_string();
            assert!(message.starts_with("broke the protocol"), "{message}");
            assert!(message.len() < 200 && !message.contains(char::is_control));
        }
    }
}
