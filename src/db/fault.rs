//! What the database's errors mean to a caller.

use crate::Problem;
use crate::problem::Code;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Postgres stops when it cannot write its log, and then only seems to be away.
static HAS_FULL_DISK: AtomicBool = AtomicBool::new(false);

fn unavailable(why: &str) -> Problem {
    Problem::new(Code::Unavailable, why)
}

pub fn silence() -> Problem {
    match HAS_FULL_DISK.load(Relaxed) {
        true => full_disk(),
        false => unavailable("The desk's database is not answering. Work resumes by itself when it is back."),
    }
}

pub fn congestion() -> Problem {
    unavailable("The desk's database is not keeping up. Try again in a moment.")
}

pub fn standby() -> Problem {
    unavailable("The desk's database is a read-only standby. Work resumes by itself when it reaches the primary.")
}

fn full_disk() -> Problem {
    unavailable(
        "The disk of the desk's database is full. Nothing is lost, and work resumes by itself when there is room.",
    )
}

pub fn forget_full_disk() {
    HAS_FULL_DISK.store(false, Relaxed);
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        let code = error.as_database_error().and_then(|refusal| refusal.code());
        let problem = match (&error, code.as_deref()) {
            (Io(_) | Tls(_) | PoolTimedOut | PoolClosed | Protocol(_), _) => silence(),
            (_, Some("53100")) => {
                if !HAS_FULL_DISK.swap(true, Relaxed) {
                    tracing::error!("the database's disk is full; work resumes when there is room");
                }
                full_disk()
            }
            (_, Some("25006")) => standby(),
            // A statement's timeout, a deadlock's loser, or a lack of memory or connections.
            (_, Some("57014" | "40P01" | "53200" | "53300")) => congestion(),
            // Lost connections and shutdowns.
            (_, Some(code)) if ["08", "53", "57", "25P03"].iter().any(|class| code.starts_with(class)) => silence(),
            _ => return Self::internal(error),
        };
        tracing::debug!(%error, "the database did not do as asked");
        problem
    }
}
