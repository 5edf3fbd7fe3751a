//! Bounds what is under way. Each kind of request has a gate of its own, so a flood of one leaves room for the others.

use axum::body::Body;
use futures::StreamExt;
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, Result};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower_http::timeout::TimeoutBody;

const MOST_BODY_BYTES: usize = 1024 * 1024;
/// A request takes one seat, and another for each further part of its body of this size.
const SEAT_BYTES: usize = 16 * 1024;
/// For a whole body or, in an upload, for each next part.
const LONGEST_BODY_WAIT: Duration = Duration::from_secs(30);
const LONGEST_TURN_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// It needs no database.
    Static,
    Entrance,
    Page,
    Stream,
    /// Starts, replies and events, which share their commits.
    Intake,
    Webhook,
    Api,
    Download,
    Upload,
}

pub struct Gates([Room; Gate::ALL.len()]);

struct Room {
    seats: Arc<Semaphore>,
    turns: Arc<Semaphore>,
}

pub struct Place {
    _seats: OwnedSemaphorePermit,
    _turn: OwnedSemaphorePermit,
}

impl Gate {
    const ALL: [Self; 9] = [
        Self::Static,
        Self::Entrance,
        Self::Page,
        Self::Stream,
        Self::Intake,
        Self::Webhook,
        Self::Api,
        Self::Download,
        Self::Upload,
    ];

    /// How many seats it has, and how many of its requests are worked on at once.
    fn size(self) -> (usize, usize) {
        match self {
            Self::Static | Self::Stream | Self::Intake => (2048, 2048),
            Self::Entrance | Self::Webhook => (512, 64),
            Self::Page => (512, 16),
            Self::Api => (512, 8),
            Self::Download => (64, 16),
            Self::Upload => (4, 4),
        }
    }
}

impl Default for Gates {
    fn default() -> Self {
        let room =
            |(seats, turns)| Room { seats: Arc::new(Semaphore::new(seats)), turns: Arc::new(Semaphore::new(turns)) };
        Self(Gate::ALL.map(|gate| room(gate.size())))
    }
}

impl Gates {
    /// The body is read before the turn is taken, so that a slow sender holds up nobody.
    pub async fn enter(&self, gate: Gate, body: &mut Body) -> Result<Place> {
        let room = &self.0[gate as usize];
        let mut seats = room.seats(1)?;
        *body = match gate {
            Gate::Static => Body::empty(),
            Gate::Upload => Body::new(TimeoutBody::new(LONGEST_BODY_WAIT, std::mem::take(body))),
            _ => tokio::time::timeout(LONGEST_BODY_WAIT, room.read(gate, body, &mut seats)).await.map_err(|_| {
                *body = Body::empty();
                Problem::new(Code::TooSlow, "The request's body did not arrive within 30 s.")
            })??,
        };
        let turn = tokio::time::timeout(LONGEST_TURN_WAIT, room.turns.clone().acquire_owned()).await;
        Ok(Place { _seats: seats, _turn: turn.map_err(|_| overloaded())?.map_err(Problem::internal)? })
    }
}

impl Room {
    fn seats(&self, count: usize) -> Result<OwnedSemaphorePermit> {
        self.seats.clone().try_acquire_many_owned(count as u32).map_err(|_| overloaded())
    }

    /// What it has not read stays in `body`.
    async fn read(&self, gate: Gate, body: &mut Body, seats: &mut OwnedSemaphorePermit) -> Result<Body> {
        let (mut parts, mut bytes) = (std::mem::take(body).into_data_stream(), Vec::new());
        while let Some(part) = parts.next().await {
            bytes.extend_from_slice(&part.map_err(|_| Problem::new(Code::Malformed, "The request's body broke off."))?);
            let further = match bytes.len() {
                // Anyone may send here.
                length if gate == Gate::Entrance && length > SEAT_BYTES => {
                    Err(Problem::new(Code::TooLarge, "A sign-in form may be up to 16 KiB."))
                }
                ..=MOST_BODY_BYTES => self.seats(bytes.len().div_ceil(SEAT_BYTES).saturating_sub(seats.num_permits())),
                _ => Err(Problem::new(Code::TooLarge, "A request's body may be up to 1 MiB.")),
            };
            match further {
                Ok(further) => seats.merge(further),
                Err(problem) => {
                    *body = Body::from_stream(parts);
                    return Err(problem);
                }
            }
        }
        Ok(bytes.into())
    }
}

/// A client that is cut off while it sends sees a broken connection, and not the refusal.
pub async fn discard(body: Body) {
    let rest = body.into_data_stream().take_while(|part| std::future::ready(part.is_ok()));
    let _ = tokio::time::timeout(Duration::from_secs(2), rest.count()).await;
}

pub fn overloaded() -> Problem {
    Problem::new(
        Code::Overloaded,
        "The desk has too many requests of this kind under way. Nothing was done. Try again.",
    )
}
