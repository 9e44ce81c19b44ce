// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Stand-ins for an NNGS on loopback. They cut and join their lines at seeded random places.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::thread;
use std::time::Duration;

use kxo_core::engine::Rng;
use kxo_testing::{wait_until, PATIENCE};

use crate::folder::Folder;

/// The server's end of one bridge's connection.
pub struct Peer {
    reader: BufReader<TcpStream>,
    rng: Rng,
}

impl Peer {
    /// Starts `xo-user nngs` with these settings besides the server's address.
    pub fn start(folder: &Folder, user: &str, engine: &str, settings: &str) -> (Self, Child) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let config = format!(
            "server = '127.0.0.1'\nport = {port}\nuser = '{user}'\nengine = {engine:?}\n{settings}"
        );
        folder.write("bridge.toml", &config);
        let child = folder.start(&["nngs", "bridge.toml"], "");

        listener.set_nonblocking(true).unwrap();
        let mut accepted = None;
        wait_until(|| {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        (
            Self {
                reader: BufReader::new(stream),
                rng: Rng::new(6),
            },
            child,
        )
    }

    /// Like a real server, it doesn't mind if the bridge has gone.
    pub fn send(&mut self, text: &str) {
        let text = text.replace('\n', "\r\n");
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let packet;
            (packet, rest) = rest.split_at(rest.len().min(1 + self.rng.below(60) as usize));
            let _ = self.reader.get_mut().write_all(packet);
            // Only makes it likely that the packets are read apart.
            thread::sleep(Duration::from_micros(200));
        }
    }

    pub fn receive(&mut self) -> String {
        let mut line = String::new();
        self.reader.read_line(&mut line).unwrap();
        line.strip_suffix("\r\n").unwrap_or("(closed)").into()
    }

    /// Follows a script. A line after `>` is expected from the bridge; the others are sent, without
    /// their line end if they end in `$`.
    #[track_caller]
    pub fn follow(&mut self, script: &str) {
        let mut unsent = String::new();
        for line in script
            .lines()
            .map(str::trim_start)
            .filter(|line| !line.is_empty())
        {
            if let Some(expected) = line.strip_prefix("> ") {
                self.send(&std::mem::take(&mut unsent));
                assert_eq!(self.receive(), expected);
            } else {
                unsent += &line
                    .strip_suffix('$')
                    .map_or(format!("{line}\n"), String::from);
            }
        }
        self.send(&unsent);
    }

    pub fn welcome(&mut self, guest: &str) {
        self.follow(&format!(
            "Welcome!\nLogin: $\n> {guest}\n#> $\n> set client true\n1 5"
        ));
    }
}

/// Carries a game from Black to White and back, as the server does, but knows no rules. A game
/// that is passed out is scored as a win for White.
pub fn relay(mut peers: [Peer; 2], size: u8) {
    let header = "15 Game 1 I: bob (0 600 -1) vs alice (0 600 -1)\n";
    let tell_both =
        |peers: &mut [Peer; 2], text: &str| peers.iter_mut().for_each(|peer| peer.send(text));
    peers[0].follow(&format!("> match bob B {size} 10 0"));
    peers[1].follow(&format!(
        "9 Use <match alice W {size} 10 0> or <decline alice> to respond.\n> match alice W {size} 10 0"
    ));
    tell_both(&mut peers, &format!("{header}1 5\n{header}1 6\n"));

    let mut passed = false;
    for number in 0.. {
        let mover = number % 2;
        let mut lines = std::iter::repeat_with(|| peers[mover].receive());
        let played = lines.find(|line| line != "status").unwrap();
        assert!(played != "quit" && played != "(closed)");
        if played == "resign" {
            let loser = ["Black", "White"][mover];
            tell_both(
                &mut peers,
                &format!("9 {{Game 1: bob vs alice : {loser} resigns.}}\n1 5\n"),
            );
            break;
        } else if passed && played == "pass" {
            tell_both(&mut peers, "1 7\n1 7\n");
            for peer in &mut peers {
                let mut removals = std::iter::repeat_with(|| peer.receive()).take(size.into());
                assert!(removals.any(|line| line == "done"));
            }
            tell_both(
                &mut peers,
                "22  0: 33333\n20 bob (W:O): 6.5 to alice (B:#): 4.0\n1 5\n",
            );
            break;
        }
        passed = played == "pass";
        tell_both(
            &mut peers,
            &format!(
                "{header}15 {number:3}({}): {played}\n1 6\n",
                ["B", "W"][mover]
            ),
        );
    }
    peers.iter_mut().for_each(|peer| peer.follow("> quit"));
}
