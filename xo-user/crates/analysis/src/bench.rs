// SPDX-License-Identifier: GPL-2.0 OR MIT

//! `xo-user bench`: how fast the engines search, here and inside the module.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{ensure, Context, Result};
use kxo_common::search::{Capacity, Searcher};
use kxo_core::engine::search::{Request, Search};
use kxo_core::engine::{Cell, Player, Position, Rules, Side};
use kxo_device::Device;
use nix::time::ClockId;

const NOTES: &str = "\
Each row adds up searches of an empty board with seeds 1, 2, 3 and so on. A node is an iteration
for uct and mcts, and a position for negamax. The last line, the total of nodes, is the same on
every machine and changes only when a search does.

Where kxo is loaded and /dev/kxo can be opened, each 4x4 search also runs inside the kernel, and
must choose the same move there. The two places take turns, and lend a search the same memory.

Examples:
  xo-user bench
  sudo xo-user bench         with the kernel's times
  xo-user bench | tail -1    only the total of nodes";

/// Time the engines, also inside the module if it is loaded
#[derive(Debug, clap::Args)]
#[command(after_help = NOTES)]
pub struct BenchArgs {}

struct Case {
    player: Player,
    size: u8,
    goal: u8,
    /// The depth for negamax, and iterations for the others.
    limit: u32,
    searches: u64,
}

const fn case(player: Player, size: u8, goal: u8, limit: u32, searches: u64) -> Case {
    Case {
        player,
        size,
        goal,
        limit,
        searches,
    }
}

const CASES: [Case; 8] = [
    case(Player::Uct, 4, 3, 100_000, 5),
    case(Player::Uct, 8, 5, 20_000, 5),
    case(Player::Mcts, 4, 3, 100_000, 100),
    case(Player::Mcts, 4, 4, 100_000, 100),
    case(Player::Mcts, 8, 5, 20_000, 5),
    case(Player::Negamax, 4, 3, 16, 100),
    case(Player::Negamax, 4, 4, 16, 100),
    case(Player::Negamax, 8, 5, 5, 5),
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
    let mut out = io::stdout().lock();
    let mut total = 0;

    writeln!(
        out,
        "engine   board  goal  limit              where       nodes  ms/search  M nodes/s"
    )?;
    for case in &CASES {
        // The module has only 4x4.
        let module = device.as_ref().ok().filter(|_| case.size == 4);
        let mut searcher = Searcher::new(case.capacity()?)?;
        let (mut here, mut there) = (Tally::default(), Tally::default());
        // Taking turns gives both places the same share of whatever disturbs the machine.
        for request in case.requests()? {
            here.search_here(&mut searcher, &request)?;
            if let Some(module) = module {
                there
                    .search_in(module, &request)
                    .context("searching in the module")?;
            }
        }
        writeln!(out, "{}", case.row("user", &here))?;
        total += here.nodes;
        if module.is_some() {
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

impl Tally {
    fn search_here(&mut self, searcher: &mut Searcher, request: &Request) -> Result<()> {
        // CPU time leaves out whatever else the machine is doing.
        let now = || ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from);
        let started = now()?;
        // Not `Searcher::search`, whose time limit reads a clock twice for each slice.
        let mut search = Search::new(request, searcher.memory()).context("the game is over")?;
        while search.step().is_none() {}
        self.time += now()? - started;
        self.moves.push(search.best());
        self.nodes += search.nodes();
        Ok(())
    }

    fn search_in(&mut self, module: &Device, request: &Request) -> io::Result<()> {
        let reply = module.search(request)?;
        self.time += Duration::from_nanos(reply.ns);
        self.moves.push(Cell::from_nibble(reply.cell));
        self.nodes += reply.nodes;
        Ok(())
    }
}

impl Case {
    fn rules(&self) -> Result<Rules> {
        Ok(Rules::new(self.size, self.goal)?)
    }

    fn capacity(&self) -> Result<Capacity> {
        Ok(match (self.player, self.size) {
            // The module's arena would fill up on a large board, and so spare `uct` work.
            (Player::Uct, 5..) => Capacity::for_player(Player::Uct, self.rules()?, self.limit),
            _ => Capacity::MODULE,
        })
    }

    fn requests(&self) -> Result<Vec<Request>> {
        let position = Position::new(self.rules()?, Side::O);
        let request = |seed| Request {
            position,
            player: self.player,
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
        let engine = self.player.name();
        let limit = match self.player {
            Player::Negamax => format!("depth {limit}"),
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
