// SPDX-License-Identifier: GPL-2.0 OR MIT

//! Coroutines: `async` functions that take turns on one thread.
//!
//! The compiler turns an `async fn` into a state machine that can stop at each `await`. The event
//! loop resumes every coroutine each time that `poll` returns, so they need no executor or waker.

use std::future::{poll_fn, Future};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// An `async` function that has been started, and that ends with a `T`.
pub struct Coroutine<'a, T>(Pin<Box<dyn Future<Output = T> + 'a>>);

impl<'a, T> Coroutine<'a, T> {
    /// Nothing of `body` runs until it is resumed.
    pub fn new(body: impl Future<Output = T> + 'a) -> Self {
        Self(Box::pin(body))
    }

    /// Runs it until it yields or ends. Once this has returned a result, don't call it again.
    pub fn resume(&mut self) -> Option<T> {
        let mut context = Context::from_waker(Waker::noop());
        match self.0.as_mut().poll(&mut context) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }
}

/// Lets the other coroutines have a turn.
pub async fn yield_now() {
    let mut resumed = false;
    until(|| mem::replace(&mut resumed, true).then_some(())).await
}

/// Yields until `ready` gives a value.
pub async fn until<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    poll_fn(|_| ready().map_or(Poll::Pending, Poll::Ready)).await
}
