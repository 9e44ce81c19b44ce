// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The connection: no wait on it is endless, and the password never comes out of it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Context, Result};
use kxo_common::interrupt::{self, POLL_INTERVAL};

use super::config::Config;
use super::message::Message;
use super::wire::Lines;

/// How long the server gets to close the connection after our `quit`.
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it logs out.
pub struct Server<'b> {
    stream: TcpStream,
    lines: Lines,
    config: &'b Config,
    /// Before that, the server would take a command for a name or a password.
    pub logged_in: bool,
}

impl<'b> Server<'b> {
    pub fn connect(config: &'b Config) -> Result<Self> {
        let (host, port, timeout) = (config.server.clone(), config.port, config.timeout);
        // Looking up and connecting can't be interrupted, but a thread can be left behind.
        let connecting = thread::Builder::new().spawn(move || connect(&host, port, timeout))?;
        while !connecting.is_finished() {
            ensure!(!interrupt::is_raised(), "interrupted");
            thread::sleep(POLL_INTERVAL / 10);
        }
        let stream = connecting.join().expect("connecting doesn't panic");
        Ok(Self {
            stream: stream
                .with_context(|| format!("cannot connect to {} port {port}", config.server))?,
            lines: Lines::default(),
            config,
            logged_in: false,
        })
    }

    pub fn send(&mut self, line: &str) -> Result<()> {
        ensure!(
            !line.contains(char::is_control),
            "a command holds a control character"
        );
        let sent = self.stream.write_all(format!("{line}\r\n").as_bytes());
        sent.context("the connection to the server is lost")
    }

    /// The next message, however long it takes, provided that the server still answers.
    pub fn receive(&mut self) -> Result<Message> {
        let timeout = self.config.timeout;
        if let Some(message) = self.receive_until(Instant::now() + timeout)? {
            return Ok(message);
        }
        // A player may be thinking: "are you there?"
        self.send("ayt")?;
        let answer = self.receive_until(Instant::now() + timeout)?;
        answer.with_context(|| format!("the server has been silent for {:?}", 2 * timeout))
    }

    /// The next message, or `None` once the deadline has passed.
    pub fn receive_until(&mut self, deadline: Instant) -> Result<Option<Message>> {
        let mut bytes = [0; 4096];
        loop {
            ensure!(!interrupt::is_raised(), "interrupted");
            if let Some(line) = self.lines.pop() {
                return Ok(Some(self.without_password(Message::parse(&line))));
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            match self.stream.read(&mut bytes) {
                Ok(0) => bail!("the server closed the connection"),
                Ok(count) => self.lines.feed(&bytes[..count])?,
                Err(error) if is_transient(&error) => {}
                Err(error) => return Err(error).context("the connection to the server is lost"),
            }
        }
    }

    /// A server may quote what it was sent. These are the messages that we show.
    fn without_password(&self, message: Message) -> Message {
        let Some(password) = self
            .config
            .password
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())
        else {
            return message;
        };
        match message {
            Message::Error(text) => Message::Error(text.replace(password, "***")),
            Message::Other(text) => Message::Other(text.replace(password, "***")),
            other => other,
        }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if !self.logged_in || self.send("quit").is_err() {
            return;
        }
        // Closing with bytes unread would reset the connection, and could lose our last commands.
        let deadline = Instant::now() + LOGOUT_TIMEOUT;
        while Instant::now() < deadline {
            match self.stream.read(&mut [0; 4096]) {
                Ok(0) => break,
                Err(error) if !is_transient(&error) => break,
                _ => {}
            }
        }
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn connect(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut attempt = Err(ErrorKind::AddrNotAvailable.into());
    for address in (host, port).to_socket_addrs()? {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = attempt?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(POLL_INTERVAL))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}
