//! Idempotency keys. The first reply under a key, good or bad, is what every repeat gets for a day.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::gateway::Request;
use super::reply::{Refusal, Reply};
use super::table::{Row, Table};

const KEPT_SECONDS: i64 = 24 * 60 * 60;
const LONGEST_KEY: usize = 255;

#[derive(Default)]
pub struct Keys {
    pub stored: Table<Stored>,
    in_use: HashSet<String>,
    pruned: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stored {
    key: String,
    path: String,
    form: Vec<(String, String)>,
    reply: Reply,
    created: i64,
}

impl Row for Stored {
    const KIND: &str = "idempotency_key";

    fn id(&self) -> &str {
        &self.key
    }
}

impl Keys {
    /// The answer that the key dictates, or `None` if the request is to run.
    pub fn recall(&mut self, key: &str, request: &Request, now: i64) -> Option<Reply> {
        // Pruning reads every key, so it is done only when the clock has moved.
        if std::mem::replace(&mut self.pruned, now) != now {
            self.stored.remove_if(|stored| now - stored.created >= KEPT_SECONDS);
        }
        if !(1..=LONGEST_KEY).contains(&key.len()) {
            return Some(Refusal::invalid(&format!("An idempotency key has 1 to {LONGEST_KEY} characters.")).into());
        }
        if self.in_use.contains(key) {
            let refusal = Refusal::new(409, "invalid_request_error", "Another request with this key is in progress.");
            return Some(refusal.code("idempotency_key_in_use").into());
        }
        let stored = self.stored.get(key).ok()?;
        if stored.path != request.path || stored.form != sorted_form(request) {
            let message = "This key was first used with another endpoint or other parameters.";
            return Some(Refusal::new(400, "idempotency_error", message).into());
        }
        Some(Reply { is_replayed: true, ..stored.reply })
    }

    /// The key is in use from here until it is released.
    pub fn store(&mut self, key: &str, request: &Request, reply: Reply, created: i64) {
        let (path, form) = (request.path.clone(), sorted_form(request));
        self.stored.put(Stored { key: key.to_owned(), path, form, reply, created });
        self.in_use.insert(key.to_owned());
    }

    pub fn release(&mut self, key: &str) {
        self.in_use.remove(key);
    }
}

fn sorted_form(request: &Request) -> Vec<(String, String)> {
    let mut form = request.form.clone();
    form.sort();
    form
}
