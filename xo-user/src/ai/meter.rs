// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The figures of the client's AIs, measured as the module measures its own.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use kxo_core::engine::search::Request;
use kxo_core::engine::{Player, Side};
use kxo_core::referee::load::Load;
use kxo_core::uapi::{PlayerStats, SideFigures};
use nix::sched::sched_getcpu;
use nix::time::ClockId;

pub struct Meter {
    started: Instant,
    players: HashMap<Player, (PlayerStats, Load)>,
    /// The CPU time of the searches that chose a move.
    move_ns: HashMap<Player, u64>,
    /// Only the totals are kept here.
    sides: [SideFigures; 2],
}

impl Meter {
    pub fn new() -> Self {
        Self {
            started: Instant::now(),
            players: HashMap::new(),
            move_ns: HashMap::new(),
            sides: Default::default(),
        }
    }

    /// Runs part of a search, and charges its CPU time to the player. Time for which this thread
    /// was preempted does not count.
    pub fn charge<T>(&mut self, request: &Request, work: impl FnOnce() -> T) -> T {
        let side = request.position.to_move().index();
        let charged_ns = self.entry(request.player).0.search_ns;
        // The clock runs inside, or the time that measuring takes would look like preemption.
        let (result, elapsed) = self.charge_player(request.player, || {
            let began = Instant::now();
            (work(), began.elapsed())
        });
        let cpu = sched_getcpu().map_or(PlayerStats::NO_CPU, |cpu| cpu as u32);

        let (stats, _) = self.entry(request.player);
        stats.cpu[side] = cpu;
        let cpu_ns = stats.search_ns - charged_ns;
        self.sides[side].cpu_ns += cpu_ns;
        self.sides[side].clock_ns += elapsed.as_nanos() as u64;
        self.sides[side].cpu = cpu;
        result
    }

    /// The same for work that is neither side's, such as learning.
    pub fn charge_player<T>(&mut self, player: Player, work: impl FnOnce() -> T) -> T {
        let before = cpu_time();
        let result = work();
        let busy_ns = cpu_time().saturating_sub(before).as_nanos() as u64;

        let now = self.now();
        let (stats, load) = self.entry(player);
        load.charge(busy_ns, now);
        stats.search_ns += busy_ns;
        result
    }

    /// Counts a move that a search of `cpu_ns` has chosen.
    pub fn count_move(&mut self, player: Player, cpu_ns: u64) {
        self.entry(player).0.searches += 1;
        *self.move_ns.entry(player).or_default() += cpu_ns;
    }

    /// Counts a search that has ended or been abandoned, and had `waited` for its start.
    pub fn count_search(&mut self, side: Side, waited: Duration) {
        self.sides[side.index()].searches += 1;
        self.sides[side.index()].wait_ns += waited.as_nanos() as u64;
    }

    pub fn move_ns(&self, player: Player) -> u64 {
        self.move_ns.get(&player).copied().unwrap_or(0)
    }

    pub fn side(&self, side: Side) -> SideFigures {
        self.sides[side.index()]
    }

    /// The player's figures, if it has searched here. The referee counts games and wins.
    pub fn read(&self, player: Player) -> Option<PlayerStats> {
        let (stats, load) = self.players.get(&player)?;
        Some(PlayerStats {
            load: load.millionths(self.now()),
            ..*stats
        })
    }

    fn entry(&mut self, player: Player) -> &mut (PlayerStats, Load) {
        let unused = PlayerStats {
            player: player as u32,
            cpu: [PlayerStats::NO_CPU; 2],
            ..PlayerStats::default()
        };
        self.players.entry(player).or_insert((unused, Load::new(0)))
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }
}

/// The CPU time of this thread.
pub fn cpu_time() -> Duration {
    let time = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    time.map_or(Duration::ZERO, Duration::from)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use kxo_core::engine::{Position, Rules};

    use super::*;
    use crate::ai::full_strength;

    #[test]
    fn only_time_on_a_cpu_is_charged() {
        const WORK: Duration = Duration::from_millis(2);
        let position = Position::new(Rules::FOUR_BY_THREE, Side::X);
        let mut meter = Meter::new();
        meter.charge(&full_strength(position, Player::Uct, 1), || {
            let start = cpu_time();
            while cpu_time() - start < WORK {}
            thread::sleep(100 * WORK);
        });
        let stats = meter.read(Player::Uct).unwrap();
        assert!((WORK..50 * WORK).contains(&Duration::from_nanos(stats.search_ns)));
        assert_eq!(
            stats.cpu.map(|cpu| cpu == PlayerStats::NO_CPU),
            [true, false]
        );
        assert_eq!(meter.read(Player::Mcts), None);
        let side = meter.side(Side::X);
        assert_eq!(side.cpu_ns, stats.search_ns);
        assert!(Duration::from_nanos(side.clock_ns) >= 100 * WORK);
    }
}
