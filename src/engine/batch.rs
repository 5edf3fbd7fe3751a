//! Lets concurrent jobs share a commit. A batch is whatever arrived while the one before it ran, so an idle
//! desk adds no wait.

use super::halving::Parts;
use crate::problem::Code;
use crate::{Desk, Problem, Result};
use std::sync::OnceLock;
use tokio::sync::{mpsc, oneshot};

const MOST_JOBS: usize = 512;
/// A batch holds several copies of each payload on its way to the database.
const MOST_BYTES: usize = 4 << 20;

pub trait Job: Sized + Send + Sync + 'static {
    type Output: Send;

    /// Of its payload.
    fn bytes(&self) -> usize;

    /// One result for each job, in order. An outer error means that none took effect.
    fn run(desk: &Desk, jobs: &[Self]) -> impl Future<Output = Result<Vec<Result<Self::Output>>>> + Send;
}

type Ticket<J> = (J, oneshot::Sender<Result<<J as Job>::Output>>);

pub struct Batcher<J: Job>(OnceLock<mpsc::Sender<Ticket<J>>>);

impl<J: Job> Default for Batcher<J> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<J: Job> Batcher<J> {
    pub async fn submit(&self, desk: &Desk, job: J) -> Result<J::Output> {
        self.submit_then(desk, job, || {}).await
    }

    /// `when_queued` is called once the job has its place in a batch. There are only so many places.
    pub async fn submit_then(&self, desk: &Desk, job: J, when_queued: impl FnOnce()) -> Result<J::Output> {
        let queue = self.0.get_or_init(|| {
            let (queue, tickets) = mpsc::channel(MOST_JOBS);
            tokio::spawn(serve::<J>(desk.clone(), tickets));
            queue
        });
        let (answer, answered) = oneshot::channel();
        queue.send((job, answer)).await.map_err(Problem::internal)?;
        when_queued();
        answered.await.map_err(Problem::internal)?
    }
}

async fn serve<J: Job>(desk: Desk, mut tickets: mpsc::Receiver<Ticket<J>>) {
    let mut batch = Vec::new();
    while tickets.recv_many(&mut batch, MOST_JOBS).await > 0 {
        let (jobs, answers): (Vec<J>, Vec<_>) = batch.drain(..).unzip();
        let desk = desk.clone();
        // In a task of its own, so that a panic costs one batch and not the queue.
        let run = tokio::spawn(async move {
            for (answer, result) in answers.into_iter().zip(run_apart_on_failure(&desk, &jobs).await) {
                let _ = answer.send(result);
            }
        });
        let _ = run.await;
    }
}

/// Halves a batch that is too large, and one that fails until the job at fault is alone.
async fn run_apart_on_failure<J: Job>(desk: &Desk, jobs: &[J]) -> Vec<Result<J::Output>> {
    let mut results = Vec::with_capacity(jobs.len());
    let mut parts = Parts::of(jobs);
    while let Some(part) = parts.take() {
        if part.len() > 1 && part.iter().map(J::bytes).sum::<usize>() > MOST_BYTES {
            parts.halve(part);
            continue;
        }
        match desk.unless_cut_off(J::run(desk, part)).await.flatten() {
            Ok(outputs) => results.extend(outputs),
            Err(problem) if part.len() == 1 || problem.code == Code::Unavailable => {
                results.extend(part.iter().map(|_| Err(problem.clone())));
            }
            Err(_) => parts.halve(part),
        }
    }
    results
}
