//! When a query is read. No one way of looking is trusted to find every row: a poll reads the unfinished, the recent
//! and the newest, and a sweep goes through the rest.

use super::intake::{FIRST_PAGE, TURN};
use super::update::Origin;
use crate::personal::Personal;
use crate::source::progress::{self, Progress};
use crate::source::reader::{Fault, Reader};
use crate::source::{Key, Query, Shape, Source};
use crate::{DateTime, Desk, Problem, Result};
use chrono::TimeDelta;
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// A way of looking rests for this many times as long as the source took over it.
const REST: u32 = 10;
const SWEEP_REST: Duration = Duration::from_secs(5);
const MEND_GAP: Duration = Duration::from_secs(2);

pub enum Stop {
    Source(Fault),
    Desk(Problem),
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Sweep,
    Open,
    Recent,
    Newest,
    /// At the rows that were unfinished when last seen, which may have ended or gone.
    Watched,
    Import,
}

const LOOKS: [Look; 6] = [Look::Sweep, Look::Open, Look::Recent, Look::Newest, Look::Watched, Look::Import];

#[derive(Clone, Default)]
struct Place {
    rests_until: Option<Instant>,
    /// The moment that it last spoke for.
    read_at: Option<DateTime>,
    fault: Option<Fault>,
}

pub struct Feed<'a> {
    pub origin: Origin<'a>,
    pub source: &'a Source,
    pub query: &'a Query,
    pub reader: &'a Reader,
    pub progress: Progress,
    pub shape: Option<Shape>,
    places: [Place; LOOKS.len()],
    /// The sweep reads all of it in one page, so nothing else needs to look.
    pub is_small: bool,
    pub open_after: Option<Key>,
    pub watched_after: Option<Key>,
    /// By the source's clock.
    pub recent_since: Option<DateTime>,
    pub recent_after: Option<(String, Key)>,
    pub seen_this_poll: HashSet<Key>,
    /// How many rows are read whole at once, which depends on their size.
    pub whole_rows: usize,
    pub time_at_source: Duration,
    pub has_more_to_relay: bool,
    /// Of the rows noted as taken over, those that the source is known to have let go of. `None` while none is noted.
    pub let_go_of: Option<HashSet<i64>>,
    mended_at: Option<Instant>,
    announced: Option<(bool, bool)>,
}

impl<'a> Feed<'a> {
    pub async fn open(
        desk: &'a Desk,
        source: &'a Source,
        query: &'a Query,
        reader: &'a Reader,
        holder: i64,
    ) -> Result<Self> {
        let (mut db, name) = (desk.db.write().await?, (source.name.as_str(), query.name.as_str(), query.kind));
        let progress = progress::register(&mut db, name, source.fingerprint(query), desk.clock.now()).await?;
        db.commit().await?;
        Ok(Self {
            origin: Origin { desk, id: progress.id, source: &source.name, kind: query.kind, holder: Some(holder) },
            source,
            query,
            reader,
            shape: None,
            places: Default::default(),
            is_small: false,
            open_after: None,
            watched_after: None,
            whole_rows: FIRST_PAGE,
            recent_since: progress.read_at,
            recent_after: None,
            seen_this_poll: HashSet::new(),
            time_at_source: Duration::ZERO,
            has_more_to_relay: false,
            let_go_of: Some(HashSet::new()),
            mended_at: None,
            announced: None,
            progress,
        })
    }

    pub fn is_importing(&self) -> bool {
        !self.progress.is_imported
            && self.progress.problem.is_none()
            && !self.progress.is_absent
            && self.is_rested(Look::Import)
    }

    fn is_rested(&self, look: Look) -> bool {
        self.places[look as usize].rests_until.is_none_or(|until| until <= Instant::now())
    }

    pub fn note_fault(&mut self, fault: &Fault) {
        let is_absent = matches!(fault, Fault::NoTable(_)) && self.query.may_be_absent && self.progress.imported == 0;
        let problem = (!is_absent).then(|| Personal::new(fault.to_string()));
        if problem.is_some() && self.progress.problem.is_none() {
            let cause = Personal::new(fault.to_string()).show(crate::personal::Sight::Masked);
            tracing::warn!(source = self.source.name, query = self.query.name, %cause, "a source cannot be read");
        }
        self.progress.is_absent = is_absent || self.progress.is_absent && matches!(fault, Fault::Unreachable(_));
        self.progress.problem = problem;
    }

    pub async fn save(&mut self) -> Result<()> {
        let desk = self.origin.desk;
        self.progress.tried_at = desk.clock.now();
        let standing = (self.progress.problem.is_some(), self.progress.is_imported);
        // Open pages show how a source stands, and how far its import has come.
        if self.announced.replace(standing) != Some(standing) || self.is_importing() {
            desk.live.note_all();
        }
        let mut db = desk.db.write().await?;
        progress::save(&mut db, &self.progress).await?;
        Ok(db.commit().await?)
    }

    /// `as_of` is the moment that the source's data speaks for, `lag` ago.
    pub async fn poll(&mut self, as_of: DateTime, lag: TimeDelta, may_import: bool) -> Result<(), Stop> {
        let began = self.origin.desk.clock.now() - lag;
        if self.shape.is_none() && self.mended_at.is_some_and(|at| at.elapsed() < MEND_GAP) {
            return Ok(());
        }
        let mut shape = match self.shape.take() {
            Some(shape) => shape,
            None => self.prepare().await?,
        };
        if let Some(statement) = &self.query.relayed {
            self.has_more_to_relay = false;
            self.has_more_to_relay = self.relay(&shape, statement).await?;
            (self.shape, self.progress.problem) = (Some(shape), None);
            (self.progress.is_imported, self.progress.read_at) = (true, Some(began));
            return Ok(());
        }
        self.seen_this_poll.clear();
        let mut read_at = Some(began);
        for look in LOOKS {
            let is_needed = match look {
                Look::Sweep => self.progress.is_imported,
                Look::Import => !self.progress.is_imported && may_import,
                Look::Open => !self.is_small && shape.has_open_rows(),
                Look::Recent => !self.is_small && shape.can_find_recent_rows(),
                Look::Newest => !self.is_small,
                Look::Watched => true,
            };
            if !is_needed {
                self.places[look as usize].fault = None;
                continue;
            }
            if self.is_rested(look) && self.take_turn(look, &mut shape, as_of).await? {
                self.places[look as usize].read_at = Some(began);
            }
            if self.is_small || !matches!(look, Look::Sweep | Look::Import) {
                read_at = read_at.min(self.places[look as usize].read_at);
            }
        }
        // A column may have changed its type, so after a fault the query is looked at afresh.
        self.places.iter().find_map(|place| place.fault.clone()).map_or(Ok(()), Err)?;
        self.shape = Some(shape);
        (self.progress.problem, self.progress.is_absent) = (None, false);
        self.progress.read_at = read_at.or(self.progress.read_at);
        Ok(())
    }

    async fn prepare(&mut self) -> Result<Shape, Fault> {
        self.mended_at = Some(Instant::now());
        let shape = self.reader.shape(self.source, self.query).await?;
        if !self.progress.is_imported && self.query.relayed.is_none() {
            self.progress.expected = self.reader.estimate(&shape).await?;
        }
        Ok(shape)
    }

    /// Says whether it got through all that it had to.
    async fn take_turn(&mut self, look: Look, shape: &mut Shape, as_of: DateTime) -> Result<bool, Stop> {
        self.time_at_source = Duration::ZERO;
        let outcome = match look {
            Look::Sweep => self.sweep(shape).await,
            Look::Open => self.look_at_open(shape).await,
            Look::Recent => self.look_at_recent(shape, as_of).await,
            Look::Newest => self.look_at_newest(shape).await,
            Look::Watched => self.look_at_watched(shape).await,
            Look::Import => self.import(shape).await,
        };
        let rest = match look {
            // Waiting for a source that is down has cost it nothing.
            _ if matches!(outcome, Err(Stop::Source(Fault::Unreachable(_)))) => Duration::ZERO,
            Look::Sweep if self.progress.read_after.is_none() && !self.is_small => {
                SWEEP_REST.max(self.time_at_source * REST)
            }
            // The source rests anyway while its rows are being stored.
            Look::Import if outcome.is_ok() && self.time_at_source < TURN => Duration::ZERO,
            Look::Import => self.time_at_source,
            _ => self.time_at_source * REST,
        };
        let place = &mut self.places[look as usize];
        place.rests_until = Some(Instant::now() + rest);
        place.fault = match outcome {
            Err(Stop::Source(fault @ (Fault::Query(_) | Fault::NoTable(_)))) => Some(fault),
            outcome => outcome.map(|()| None)?,
        };
        Ok(place.fault.is_none() && (look != Look::Recent || self.recent_after.is_none()))
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Source(fault)
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Desk(problem)
    }
}

/// Only the desk's own database is used without a `Reader`.
impl From<sqlx::Error> for Stop {
    fn from(error: sqlx::Error) -> Self {
        Self::Desk(error.into())
    }
}
