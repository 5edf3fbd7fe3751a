//! Steps with undos, run inside one request, with no database or queue.
//!
//! ```
//! use sagadesk_sdk::chain::{Chain, Step, StepError};
//!
//! #[derive(Debug, Default)]
//! struct Basket { is_reserved: bool }
//!
//! struct Reserve;
//! impl Step<Basket> for Reserve {
//!     async fn run(&self, basket: &mut Basket) -> Result<(), StepError> {
//!         basket.is_reserved = true;
//!         Ok(())
//!     }
//!     async fn undo(&self, basket: &mut Basket) -> Result<(), StepError> {
//!         basket.is_reserved = false;
//!         Ok(())
//!     }
//! }
//!
//! struct Charge;
//! impl Step<Basket> for Charge {
//!     async fn run(&self, _: &mut Basket) -> Result<(), StepError> {
//!         Err(StepError::refused("the card was declined"))
//!     }
//!     async fn undo(&self, _: &mut Basket) -> Result<(), StepError> {
//!         Ok(())
//!     }
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let checkout = Chain::new("checkout").step("reserve", Reserve).step("charge", Charge);
//! let failed = checkout.run(Basket::default()).await.unwrap_err();
//! assert_eq!(failed.cause.step, "charge");
//! assert!(!failed.context.is_reserved && !failed.needs_manual_cleanup());
//! # });
//! ```
//!
//! # What it cannot survive
//!
//! A chain lives in memory. If its process dies, its runtime shuts down, or it panics under `panic = "abort"`, nothing is
//! undone. With the feature `report`, the desk then opens a case. It has no timeouts: give each step its own.
//!
//! Where all the steps change one database, use one transaction instead. Where an order must finish whatever happens to
//! the process, as when it takes money, have the desk's engine run it.

mod failure;
pub(crate) mod running;

pub use failure::{Failed, Failure, StepError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use std::sync::Arc;
use std::time::Duration;

/// One side effect, and the way to take it back. `C` is the context that a chain's steps share.
pub trait Step<C>: Send + Sync + 'static {
    /// After any error but [`StepError::refused`], it may have taken effect, so it is undone too.
    fn run(&self, context: &mut C) -> impl Future<Output = Result<(), StepError>> + Send;

    /// It must do no harm where `run` had no effect, or where it has been undone already.
    fn undo(&self, context: &mut C) -> impl Future<Output = Result<(), StepError>> + Send;
}

trait AnyStep<C>: Send + Sync {
    fn call<'a>(&'a self, is_undo: bool, context: &'a mut C) -> BoxFuture<'a, Result<(), StepError>>;
}

impl<C: Send, S: Step<C>> AnyStep<C> for S {
    fn call<'a>(&'a self, is_undo: bool, context: &'a mut C) -> BoxFuture<'a, Result<(), StepError>> {
        async move { if is_undo { self.undo(context).await } else { self.run(context).await } }.boxed()
    }
}

type Named<C> = (&'static str, Arc<dyn AnyStep<C>>);

/// Build it once, and run it for each request. A clone costs nothing.
pub struct Chain<C> {
    pub(crate) name: &'static str,
    steps: Arc<Vec<Named<C>>>,
    undo_attempts: u32,
    undo_backoff: Duration,
}

impl<C> Clone for Chain<C> {
    fn clone(&self) -> Self {
        Self { steps: self.steps.clone(), ..*self }
    }
}

impl<C: Send + 'static> Chain<C> {
    /// With no steps yet.
    pub fn new(name: &'static str) -> Self {
        Self { name, steps: Arc::default(), undo_attempts: 1, undo_backoff: Duration::ZERO }
    }

    /// Adds a step after the others. Give each a name of its own.
    #[must_use]
    pub fn step(mut self, name: &'static str, step: impl Step<C>) -> Self {
        Arc::make_mut(&mut self.steps).push((name, Arc::new(step)));
        self
    }

    /// Tries each undo up to `attempts` times in all, unless it is refused. The wait doubles from `backoff`.
    #[must_use]
    pub fn retry_undos(self, attempts: u32, backoff: Duration) -> Self {
        Self { undo_attempts: attempts, undo_backoff: backoff, ..self }
    }

    /// Runs the steps in order. After a refusal, an error or a panic it undoes them, last first, and goes on past an undo
    /// that fails.
    ///
    /// If this future is dropped, as when a client hangs up, the chain goes on in a Tokio task: it lets the present step
    /// end, and then undoes all that it did.
    pub async fn run(&self, context: C) -> Result<C, Failed<C>> {
        running::run(self.clone(), context, ()).await
    }

    #[cfg(feature = "report")]
    pub(crate) fn step_names(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().map(|(name, _)| *name)
    }
}
