//! New sagas give way to those under way. A backlog would cost each of its messages a claim, and end no saga sooner.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Short of one batch.
const MOST: usize = 400;
const LONGEST_WAIT_MS: usize = 50;

/// How many outcomes of live sagas' calls have yet to be recorded.
#[derive(Default)]
pub struct Arrears(AtomicUsize);

pub struct Unrecorded<'a>(&'a Arrears);

impl Arrears {
    pub fn add(&self) -> Unrecorded<'_> {
        self.0.fetch_add(1, Relaxed);
        Unrecorded(self)
    }

    pub async fn give_way(&self) {
        for _ in (0..LONGEST_WAIT_MS).take_while(|_| self.0.load(Relaxed) > MOST) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

impl Drop for Unrecorded<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}
