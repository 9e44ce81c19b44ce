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
    Entry, Memory, Node, Request, Search, MODULE_ENTRIES, MODULE_NODES,
};
use kxo_core::engine::{Cell, Side};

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

/// A move that is being chosen. Dropping it abandons the search.
pub struct Thought(Rc<OnceCell<Cell>>);

struct Question {
    request: Request,
    limit: Option<Duration>,
    answer: Weak<OnceCell<Cell>>,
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

    /// Asks the AI of the side to move. Without a `limit` on its time, it chooses the very move
    /// that the module would.
    pub fn ask(&self, request: Request, limit: Option<Duration>) -> Thought {
        let answer = Rc::default();
        let question = Question {
            request,
            limit,
            answer: Rc::downgrade(&answer),
        };
        // The channel is unbounded, and closes only with the executor, when no move is needed.
        let _ = self.questions[request.position.to_move().index()].try_send(question);
        Thought(answer)
    }
}

impl Thought {
    /// The move, once it is chosen.
    pub fn answer(&self) -> Option<Cell> {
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
        think(&question, memory, &meter).await;
    }
}

async fn think(question: &Question, memory: Memory<'_>, meter: &RefCell<Meter>) {
    let Some(mut search) = Search::new(&question.request, memory) else {
        return;
    };
    let player = question.request.player;
    let mut spent = Duration::ZERO;
    loop {
        yield_now().await;
        let Some(answer) = question.answer.upgrade() else {
            return;
        };
        let slice_start = Instant::now();
        let chosen = search.step();
        let slice = slice_start.elapsed();
        meter.borrow_mut().charge(player, slice);
        spent += slice;

        let out_of_time = question.limit.is_some_and(|limit| spent >= limit);
        if let Some(cell) = chosen.or_else(|| out_of_time.then(|| search.best())) {
            meter.borrow_mut().count_search(player);
            answer.get_or_init(|| cell);
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use kxo_core::engine::{Player, Position, Rules};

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
        let thoughts = Side::BOTH.map(|side| ais.ask(long_search(side), None));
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
        let thought = ais.ask(long_search(Side::O), None);
        assert!((0..10).all(|_| executor.try_tick()));

        drop(thought);
        assert!(executor.try_tick());
        assert!(!executor.try_tick());
    }
}
