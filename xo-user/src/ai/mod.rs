// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The AIs as coroutines: one for O and one for X, on the thread that draws.
//!
//! A search runs a slice at a time and yields in between, so the keyboard's coroutine never waits
//! for more than a few milliseconds.

mod meter;

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use kxo_common::search::{Capacity, OutOfMemory, Searcher};
use kxo_core::engine::rl::Policy;
use kxo_core::engine::search::{Request, Value};
use kxo_core::engine::{Cell, MoveList, Player, Position, Rules, Side};
use kxo_core::referee::Setting;
use kxo_core::uapi::{PlayerStats, SideFigures};
use kxo_rl::Learner;
use kxo_terminal::coroutine::{until, yield_now, Coroutine};

pub use meter::cpu_time;
use meter::Meter;

/// How long [`Ais::run`] may keep the thread.
const TIME_BUDGET: Duration = Duration::from_millis(2);

/// The two AIs.
pub struct Ais {
    coroutines: [Coroutine<'static, Result<(), OutOfMemory>>; 2],
    /// Each side's questions. The first stays in the queue until it is done.
    questions: [Questions; 2],
    meter: Rc<RefCell<Meter>>,
    /// What `rl` plays by, on either side. One thread runs it all, so it needs no lock.
    learner: Rc<RefCell<Learner>>,
}

/// Each with the time at which it was asked.
type Questions = Rc<RefCell<VecDeque<(Question, Instant)>>>;

/// A result that is being worked out. Dropping it abandons the search.
pub struct Pending<T>(Rc<OnceCell<T>>);

/// Each comes with a limit on the time that its slices may take together.
#[derive(Clone)]
enum Question {
    Move(Policy, Request, Duration, Weak<OnceCell<Cell>>),
    Value(Position, Duration, Weak<OnceCell<Option<Value>>>),
}

impl Ais {
    pub fn new() -> Self {
        let meter = Rc::new(RefCell::new(Meter::new()));
        let learner = Rc::<RefCell<_>>::default();
        let questions = [Rc::default(), Rc::default()];
        Self {
            coroutines: questions
                .clone()
                .map(|questions| Coroutine::new(ai(questions, meter.clone(), learner.clone()))),
            questions,
            meter,
            learner,
        }
    }

    /// Asks the AI of the side to move for a move. If it is not cut short by `limit`, it chooses
    /// the very move that the module would.
    pub fn choose(&self, request: Request, limit: Duration) -> Pending<Cell> {
        self.choose_by(Policy::Greedy, request, limit)
    }

    /// Like [`choose`](Self::choose), but `rl` may explore.
    pub fn choose_by(&self, policy: Policy, request: Request, limit: Duration) -> Pending<Cell> {
        self.ask(request.position, |result| {
            Question::Move(policy, request, limit, result)
        })
    }

    #[cfg(test)]
    pub fn learner(&self) -> std::cell::Ref<'_, Learner> {
        self.learner.borrow()
    }

    pub fn set_learner(&self, learner: Learner) {
        self.learner.replace(learner);
    }

    /// Lets `rl` learn from a finished game.
    pub fn learn(&self, rules: Rules, moves: MoveList) {
        self.charge_learning(|| self.learner.borrow_mut().learn(rules, moves));
    }

    /// Runs `learn`, and adds its CPU time to the load of `rl`.
    pub fn charge_learning<T>(&self, learn: impl FnOnce() -> T) -> T {
        self.meter.borrow_mut().charge_player(Player::Rl, learn)
    }

    /// Asks what perfect play brings the side to move. The result is `None` after `limit`.
    pub fn solve(&self, position: Position, limit: Duration) -> Pending<Option<Value>> {
        self.ask(position, |result| Question::Value(position, limit, result))
    }

    fn ask<T>(
        &self,
        position: Position,
        question: impl FnOnce(Weak<OnceCell<T>>) -> Question,
    ) -> Pending<T> {
        let result = Rc::default();
        let questions = &self.questions[position.to_move().index()];
        questions
            .borrow_mut()
            .push_back((question(Rc::downgrade(&result)), Instant::now()));
        Pending(result)
    }

    /// Resumes the two in turn, until they have nothing to do or the time budget is spent.
    pub fn run(&mut self) -> Result<(), OutOfMemory> {
        let started = Instant::now();
        while self.due().is_some() && started.elapsed() < TIME_BUDGET {
            for coroutine in &mut self.coroutines {
                coroutine.resume().transpose()?;
            }
        }
        Ok(())
    }

    /// When to call [`run`](Self::run) again: at once, or only after a new question.
    pub fn due(&self) -> Option<Instant> {
        let busy = self
            .questions
            .iter()
            .any(|questions| !questions.borrow().is_empty());
        busy.then(Instant::now)
    }

    /// What a player has cost in this process, if it has searched here.
    pub fn player_stats(&self, player: Player) -> Option<PlayerStats> {
        self.meter.borrow().read(player)
    }

    /// The CPU time of the player's moves here. Abandoned searches and learning don't count.
    pub fn move_ns(&self, player: Player) -> u64 {
        self.meter.borrow().move_ns(player)
    }

    /// A side's figures, with its coroutine as its one worker.
    pub fn side_figures(&self, side: Side) -> SideFigures {
        let questions = self.questions[side.index()].borrow();
        let oldest = questions.get(1).map(|(_, asked_at)| asked_at.elapsed());
        SideFigures {
            oldest_ns: oldest.unwrap_or_default().as_nanos() as u64,
            waiting: questions.len().saturating_sub(1) as u32,
            busy: u32::from(!questions.is_empty()),
            workers: 1,
            ..self.meter.borrow().side(side)
        }
    }
}

impl<T: Copy> Pending<T> {
    /// The result, once there is one.
    pub fn get(&self) -> Option<T> {
        self.0.get().copied()
    }
}

/// A search with the limits that the module has by default.
pub fn full_strength(position: Position, player: Player, seed: u64) -> Request {
    Request {
        position,
        player,
        iterations: Setting::MctsIterations.default(),
        depth: Setting::NegamaxDepth.default() as u8,
        seed,
    }
}

/// One side's coroutine. It ends only with an error.
async fn ai(
    questions: Questions,
    meter: Rc<RefCell<Meter>>,
    learner: Rc<RefCell<Learner>>,
) -> Result<(), OutOfMemory> {
    let next_question = || questions.borrow().front().cloned();
    // A client that only watches never allocates this.
    until(next_question).await;
    let mut searcher = Searcher::new(Capacity::MODULE)?;
    loop {
        let (question, asked_at) = until(next_question).await;
        match question {
            Question::Move(policy, request, limit, result) => {
                let (side, waited) = (request.position.to_move(), asked_at.elapsed());
                let cpu_ns = || meter.borrow().side(side).cpu_ns;
                let cpu_before = cpu_ns();
                let (searcher, learner) = (&mut searcher, &learner);
                let search = meter.borrow_mut().charge(&request, move || {
                    searcher.search_with(&request, limit, learner.borrow().weights(), policy)
                });
                if let Some(mut search) = search {
                    let step = || meter.borrow_mut().charge(&request, || search.step());
                    if in_slices(step, result).await {
                        let move_ns = cpu_ns() - cpu_before;
                        meter.borrow_mut().count_move(request.player, move_ns);
                    }
                }
                meter.borrow_mut().count_search(side, waited);
            }
            Question::Value(position, limit, result) => {
                let mut solver = searcher.solve(&position, limit);
                in_slices(|| solver.step(), result).await;
            }
        }
        questions.borrow_mut().pop_front();
        yield_now().await;
    }
}

/// Repeats `step`, yielding each time, and stores its result. `false` if it was abandoned first.
async fn in_slices<T>(mut step: impl FnMut() -> Poll<T>, result: Weak<OnceCell<T>>) -> bool {
    while result.strong_count() > 0 {
        if let (Poll::Ready(value), Some(result)) = (step(), result.upgrade()) {
            return result.set(value).is_ok();
        }
        yield_now().await;
    }
    false
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::Side;

    use super::*;

    /// A search that takes hours.
    fn start_long_search(ais: &Ais, side: Side) -> Pending<Cell> {
        let position = Position::new(Rules::new(8, 5).unwrap(), side);
        let request = Request {
            iterations: u32::MAX,
            ..full_strength(position, Player::Uct, 1)
        };
        ais.choose(request, Duration::MAX)
    }

    #[test]
    fn one_side_moves_while_the_other_searches() {
        let mut ais = Ais::new();
        let slow = start_long_search(&ais, Side::O);
        let position = Position::new(Rules::FOUR_BY_THREE, Side::X);
        let quick = ais.choose(full_strength(position, Player::Random, 1), Duration::MAX);
        assert!((0..10).any(|_| ais.run().is_ok() && quick.get().is_some()));
        assert!(slow.get().is_none() && ais.due().is_some());
    }

    #[test]
    fn dropping_the_result_stops_its_search() {
        let mut ais = Ais::new();
        let pending = start_long_search(&ais, Side::O);
        ais.run().unwrap();
        drop(pending);
        assert!((0..10).any(|_| ais.run().is_ok() && ais.due().is_none()));
        assert_eq!(ais.player_stats(Player::Uct).unwrap().searches, 0);
        assert_eq!(ais.move_ns(Player::Uct), 0);
    }
}
