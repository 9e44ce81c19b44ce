// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user bench`: how fast the engines search, here and inside the module.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{ensure, Context, Result};
use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Player, Position, Rules, Side};
use kxo_device::Device;
use nix::time::ClockId;

const NOTES: &str = "\
Each row adds up searches of an empty board with seeds 1, 2, 3 and so on. A node is an iteration
for uct and mcts, and a position for negamax. The last line, the total of nodes, is the same on
every machine and changes only when a search does.

Where kxo is loaded and /dev/kxo can be opened, the 4x4 searches of the module's players also run
inside the kernel, and must choose the same moves there.

Examples:
  xo-user bench
  sudo xo-user bench         with the kernel's times
  xo-user bench | tail -1    only the total of nodes";

/// Time the engines, also inside the module if it is loaded
#[derive(Debug, clap::Args)]
#[command(after_help = NOTES)]
pub struct BenchArgs {}

/// Enough for plain UCT never to fill its arena, which would spare it work.
const UCT_NODES: usize = 500_001;

struct Case {
    /// `None` for plain UCT, which the module does not offer.
    player: Option<Player>,
    size: u8,
    goal: u8,
    /// The depth for negamax, and iterations for the others.
    limit: u32,
    searches: u64,
}

const fn case(player: Option<Player>, size: u8, goal: u8, limit: u32, searches: u64) -> Case {
    Case {
        player,
        size,
        goal,
        limit,
        searches,
    }
}

const CASES: [Case; 8] = [
    case(None, 4, 3, 100_000, 5),
    case(None, 8, 5, 20_000, 5),
    case(Some(Player::Mcts), 4, 3, 100_000, 100),
    case(Some(Player::Mcts), 4, 4, 100_000, 100),
    case(Some(Player::Mcts), 8, 5, 20_000, 5),
    case(Some(Player::Negamax), 4, 3, 16, 100),
    case(Some(Player::Negamax), 4, 4, 16, 100),
    case(Some(Player::Negamax), 8, 5, 5, 5),
];

/// The searches of one case, in one place.
#[derive(Default)]
struct Tally {
    moves: Vec<Cell>,
    nodes: u64,
    time: Duration,
}

/// Runs `xo-user bench`.
pub fn bench(_: BenchArgs) -> Result<ExitCode> {
    let device = Device::open();
    let mut nodes = vec![Node::default(); UCT_NODES];
    let mut entries = vec![Entry::default(); MODULE_ENTRIES];
    let mut out = io::stdout().lock();
    let mut total = 0;

    writeln!(
        out,
        "engine   board  goal  limit              where       nodes  ms/search  M nodes/s"
    )?;
    for case in &CASES {
        let requests = case.requests()?;
        let here = in_user_space(case, &requests, &mut nodes, &mut entries)?;
        writeln!(out, "{}", case.row("user", &here))?;
        total += here.nodes;

        if let (Ok(device), Some(_), 4) = (&device, case.player, case.size) {
            let there = in_kernel(device, &requests).context("searching in the module")?;
            writeln!(out, "{}", case.row("kernel", &there))?;
            ensure!(
                (there.moves, there.nodes) == (here.moves, here.nodes),
                "the module searches differently: it was built from another version of kxo"
            );
        }
    }
    if let Err(error) = device {
        let error = error.to_string();
        let cause = error.lines().next().unwrap_or_default();
        writeln!(out, "Not timed in the kernel: {cause}")?;
    }
    writeln!(out, "Total nodes: {total}")?;
    Ok(ExitCode::SUCCESS)
}

fn in_user_space(
    case: &Case,
    requests: &[Request],
    nodes: &mut [Node],
    entries: &mut [Entry],
) -> Result<Tally> {
    // CPU time leaves out whatever else the machine is doing.
    let now = || ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from);
    let mut tally = Tally::default();
    let started = now()?;
    for request in requests {
        let search = match case.player {
            Some(_) => {
                let nodes = &mut nodes[..MODULE_NODES];
                Search::new(request, Memory { nodes, entries })
            }
            None => Search::plain_uct(request, Memory { nodes, entries }),
        };
        let mut search = search.context("the game is over")?;
        while search.step().is_none() {}
        tally.moves.push(search.best());
        tally.nodes += search.nodes();
    }
    tally.time = now()? - started;
    Ok(tally)
}

fn in_kernel(device: &Device, requests: &[Request]) -> io::Result<Tally> {
    let mut tally = Tally::default();
    for request in requests {
        let reply = device.search(request)?;
        tally.moves.push(Cell::from_nibble(reply.cell));
        tally.nodes += reply.nodes;
        tally.time += Duration::from_nanos(reply.ns);
    }
    Ok(tally)
}

impl Case {
    fn requests(&self) -> Result<Vec<Request>> {
        let position = Position::new(Rules::new(self.size, self.goal)?, Side::O);
        let request = |seed| Request {
            position,
            player: self.player.unwrap_or(Player::Mcts),
            iterations: self.limit,
            depth: self.limit.min(16) as u8,
            seed,
        };
        Ok((1..=self.searches).map(request).collect())
    }

    fn row(&self, place: &str, tally: &Tally) -> String {
        let &Self {
            size, goal, limit, ..
        } = self;
        let engine = self.player.map_or("uct", Player::name);
        let limit = match self.player {
            Some(Player::Negamax) => format!("depth {limit}"),
            _ => format!("{limit} iterations"),
        };
        let (nodes, seconds) = (tally.nodes, tally.time.as_secs_f64());
        let each = 1e3 * seconds / self.searches as f64;
        let rate = nodes as f64 / seconds / 1e6;
        format!(
            "{engine:8} {size}x{size}    {goal}     {limit:18} {place:6} {nodes:10} {each:10.3} {rate:10.2}"
        )
    }
}
