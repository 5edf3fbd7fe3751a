//! One run of a chain, which outlives whoever awaits it.

use super::{Chain, Failed, Failure, StepError};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Is told of a run as it goes.
pub trait Witness: Send + 'static {
    fn begun(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn called(&mut self, _step: usize, _is_undo: bool, _outcome: &Result<(), StepError>) {}

    fn dropped(&mut self) {}
}

impl Witness for () {}

struct Running<C: Send + 'static> {
    unfinished: Option<BoxFuture<'static, Result<C, Failed<C>>>>,
    is_dropped: Arc<AtomicBool>,
}

impl<C: Send + 'static> Drop for Running<C> {
    fn drop(&mut self) {
        let Some(rest) = self.unfinished.take() else { return };
        self.is_dropped.store(true, Relaxed);
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn(rest)),
            Err(_) => tracing::error!("a chain was dropped outside a Tokio runtime, so nothing is undone"),
        }
    }
}

pub async fn run<C: Send + 'static>(chain: Chain<C>, context: C, witness: impl Witness) -> Result<C, Failed<C>> {
    let mut running = Running { unfinished: None, is_dropped: Arc::default() };
    let outcome = running.unfinished.insert(chain.go(context, witness, running.is_dropped.clone()).boxed()).await;
    running.unfinished = None;
    outcome
}

impl<C: Send + 'static> Chain<C> {
    async fn go(self, mut context: C, mut witness: impl Witness, is_dropped: Arc<AtomicBool>) -> Result<C, Failed<C>> {
        witness.begun().await;
        let mut done = 0;
        let (error, to_undo) = loop {
            if is_dropped.load(Relaxed) {
                witness.dropped();
                break (StepError::refused("its caller hung up"), done);
            } else if done == self.steps.len() {
                return Ok(context);
            }
            let outcome = self.call(done, false, &mut context).await;
            witness.called(done, false, &outcome);
            match outcome {
                Ok(()) => done += 1,
                Err(error @ StepError::Refused(_)) => break (error, done),
                Err(error) => break (error, done + 1),
            }
        };
        let cause = Failure { step: self.steps.get(done).map_or(self.name, |(name, _)| name), attempts: 1, error };
        let failed_undos = self.undo_all((0..to_undo).rev(), &mut context, &mut witness).await;
        Err(Failed { context, cause, failed_undos })
    }

    /// Gives those that failed.
    pub(crate) async fn undo_all(
        &self,
        places: impl Iterator<Item = usize>,
        context: &mut C,
        witness: &mut impl Witness,
    ) -> Vec<Failure> {
        let mut failed_undos = Vec::new();
        for place in places {
            let (outcome, attempts) = self.undo(place, context).await;
            witness.called(place, true, &outcome);
            if let Err(error) = outcome {
                // Nobody may be left to receive the result.
                tracing::warn!(chain = self.name, step = self.steps[place].0, attempts, "an undo {error}");
                failed_undos.push(Failure { step: self.steps[place].0, attempts, error });
            }
        }
        failed_undos
    }

    async fn undo(&self, place: usize, context: &mut C) -> (Result<(), StepError>, u32) {
        let (mut attempts, mut wait) = (1, self.undo_backoff);
        loop {
            match self.call(place, true, context).await {
                Err(StepError::Failed(_) | StepError::Panicked(_)) if attempts < self.undo_attempts => {}
                outcome => return (outcome, attempts),
            }
            tokio::time::sleep(wait).await;
            (attempts, wait) = (attempts + 1, wait.saturating_mul(2));
        }
    }

    async fn call(&self, place: usize, is_undo: bool, context: &mut C) -> Result<(), StepError> {
        let outcome = AssertUnwindSafe(self.steps[place].1.call(is_undo, context)).catch_unwind().await;
        outcome.unwrap_or_else(|panic| Err(StepError::of_panic(panic)))
    }
}
