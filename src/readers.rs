//! Threads of their own for what only reads. On the engine's, each of a page's round trips would wait behind hundreds of
//! calls.

use crate::{Problem, Result};
use std::sync::LazyLock;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

static THREADS: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().thread_name("reader").enable_all().build());

pub(crate) fn is_current() -> bool {
    THREADS.as_ref().is_ok_and(|threads| threads.handle().id() == Handle::current().id())
}

/// `work` is dropped if its caller is.
pub async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T> {
    match THREADS.as_ref().map_err(Problem::internal)? {
        _ if is_current() => Ok(work.await),
        threads => AbortOnDropHandle::new(threads.spawn(work)).await.map_err(Problem::internal),
    }
}
