// SPDX-License-Identifier: GPL-2.0 OR MIT

//! The AIs as coroutines: one `async` task for O and one for X, on the thread that draws.
//!
//! A search runs a slice at a time and yields in between, so the keyboard's task is never kept
//! waiting for more than a slice of each.

mod crew;
mod meter;

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use async_executor::LocalExecutor;
use futures_lite::future::yield_now;
use kxo_core::engine::search::{
    Entry, Memory, Node, Request, Search, Solver, Value, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Position, Side};

pub use crew::Crew;
use meter::Meter;
pub use meter::Work;

/// Runs every coroutine of the client.
pub type Executor = LocalExecutor<'static>;

/// Runs the coroutines that are ready, for a few milliseconds at most. Tells whether any ran: then
/// there may be answers to collect or more to do, and the caller must not sleep.
pub fn run_ready(executor: &Executor) -> bool {
    let deadline = Instant::now() + Duration::from_millis(2);
    let ran = executor.try_tick();
    while Instant::now() < deadline && executor.try_tick() {}
    ran
}

/// The way to ask the two AIs for moves.
pub struct Ais {
    questions: [Sender<Question>; 2],
    meter: Rc<RefCell<Meter>>,
}

/// An answer that is being worked out. Dropping it abandons the search.
pub struct Thought<T>(Rc<OnceCell<T>>);

/// Each comes with a limit on the time that its slices may take together.
enum Question {
    Move(Request, Duration, Weak<OnceCell<Cell>>),
    Value(Position, Duration, Weak<OnceCell<Option<Value>>>),
}

impl Ais {
    /// Starts both tasks. They sleep until they are asked, and end when this is dropped.
    pub fn spawn(executor: &Executor) -> Self {
        let meter = Rc::new(RefCell::new(Meter::new()));
        let questions = Side::BOTH.map(|_| {
            let (sender, receiver) = async_channel::unbounded();
            executor.spawn(ai(receiver, meter.clone())).detach();
            sender
        });
        Self { questions, meter }
    }

    /// Asks the AI of the side to move for a move. If it is not cut short by `limit`, it chooses
    /// the very move that the module would.
    pub fn choose(&self, request: Request, limit: Duration) -> Thought<Cell> {
        let side = request.position.to_move();
        self.ask(side, |answer| Question::Move(request, limit, answer))
    }

    /// Asks what perfect play brings the side to move. The answer is `None` after `limit`.
    pub fn solve(&self, position: Position, limit: Duration) -> Thought<Option<Value>> {
        let side = position.to_move();
        self.ask(side, |answer| Question::Value(position, limit, answer))
    }

    fn ask<T>(
        &self,
        side: Side,
        question: impl FnOnce(Weak<OnceCell<T>>) -> Question,
    ) -> Thought<T> {
        let answer = Rc::default();
        // The channel is unbounded, and closes only with the executor, when no answer is needed.
        let _ = self.questions[side.index()].try_send(question(Rc::downgrade(&answer)));
        Thought(answer)
    }
}

impl<T: Copy> Thought<T> {
    /// The answer, once there is one.
    pub fn answer(&self) -> Option<T> {
        self.0.get().copied()
    }
}

/// One AI's whole life.
async fn ai(questions: Receiver<Question>, meter: Rc<RefCell<Meter>>) {
    let (mut nodes, mut entries) = (Vec::new(), Vec::new());
    while let Ok(question) = questions.recv().await {
        // As much as the module lends, since a search that runs out of room chooses otherwise.
        // It is allocated only now, so a client that just watches never pays for it.
        nodes.resize(MODULE_NODES, Node::default());
        entries.resize(MODULE_ENTRIES, Entry::default());
        let memory = Memory {
            nodes: &mut nodes,
            entries: &mut entries,
        };
        match question {
            Question::Move(request, limit, answer) => {
                let Some(mut search) = Search::new(&request, memory) else {
                    continue;
                };
                let step = || meter.borrow_mut().time(request.player, || search.step());
                let chosen = in_slices(step, limit, &answer).await;
                if let Some(answer) = answer.upgrade() {
                    meter.borrow_mut().count_search(request.player);
                    answer.get_or_init(|| chosen.unwrap_or(search.best()));
                }
            }
            Question::Value(position, limit, answer) => {
                let mut solver = Solver::new(&position, memory);
                let value = in_slices(|| solver.step(), limit, &answer).await;
                if let Some(answer) = answer.upgrade() {
                    answer.get_or_init(|| value);
                }
            }
        }
    }
}

/// Repeats `step`, yielding each time, until it has a result, `limit` is spent or `asker` is gone.
async fn in_slices<T>(
    mut step: impl FnMut() -> Option<T>,
    limit: Duration,
    asker: &Weak<impl Sized>,
) -> Option<T> {
    let mut spent = Duration::ZERO;
    loop {
        yield_now().await;
        if asker.strong_count() == 0 {
            return None;
        }
        let slice_start = Instant::now();
        let result = step();
        spent += slice_start.elapsed();
        if result.is_some() || spent >= limit {
            return result;
        }
    }
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::{Player, Rules};

    use super::*;

    /// A search that takes far more than a few slices.
    fn long_search(side: Side) -> Request {
        Request {
            position: Position::new(Rules::new(8, 5).unwrap(), side),
            player: Player::Mcts,
            iterations: 1_000_000,
            depth: 16,
            seed: 1,
        }
    }

    #[test]
    fn another_task_runs_after_one_slice_of_each_search() {
        let executor = Executor::new();
        let ais = Ais::spawn(&executor);
        let thoughts = Side::BOTH.map(|side| ais.choose(long_search(side), Duration::MAX));
        assert!((0..10).all(|_| executor.try_tick()));

        let keyboard = executor.spawn(async {});
        assert!((0..3).all(|_| executor.try_tick()));
        assert!(keyboard.is_finished());
        assert!(thoughts.iter().all(|thought| thought.answer().is_none()));
    }

    #[test]
    fn a_dropped_thought_stops_its_search() {
        let executor = Executor::new();
        let ais = Ais::spawn(&executor);
        let thought = ais.choose(long_search(Side::O), Duration::MAX);
        assert!((0..10).all(|_| executor.try_tick()));

        drop(thought);
        assert!(executor.try_tick());
        assert!(!executor.try_tick());
    }
}
