//! Runs a reconciliation: gathers the provider's lines, compares, opens and closes cases, and mends.

mod fetch;
mod file;
mod schedule;

pub use file::{Picking, Upload};
pub(crate) use schedule::OVERLAP;
pub(crate) use schedule::run as run_schedule;

use super::observe::Sighting;
use crate::payment::{Observation, PaymentKind};
use crate::reconciliation::compare::{Findings, Scope, compare};
use crate::reconciliation::spool::Spool;
use crate::reconciliation::store::{self, Ending, NewRun};
use crate::reconciliation::workbench::Workbench;
use crate::reconciliation::{Report, RunId, differences};
use crate::saga::SagaId;
use crate::statement::Coverage;
use crate::{DateTime, Desk, Problem, Result};
use futures::{StreamExt, TryStreamExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicI16, Ordering::Relaxed};
use std::time::Duration;

const PROGRESS_GAP: Duration = Duration::from_millis(400);
const MOST_MENDS_AT_ONCE: usize = 16;

pub enum Material {
    /// The provider is asked for the run's period.
    Provider,
    File(Box<Upload>, Picking),
    /// The file that the run has kept.
    KeptFile(crate::statement::Columns),
}

struct Runner {
    desk: Desk,
    id: RunId,
    run: NewRun,
    percent: Arc<AtomicI16>,
}

/// A provider's record, ready to be compared.
struct Gathered {
    spool: Spool,
    coverage: Coverage,
    is_live: bool,
}

impl Desk {
    pub(crate) fn set_off_reconciliation(&self, id: RunId, run: NewRun, material: Material) {
        let runner = Runner { desk: self.clone(), id, run, percent: Arc::default() };
        tokio::spawn(async move {
            let ending = tokio::select! {
                ending = runner.desk.unless_cut_off(runner.work(material)) => {
                    ending.flatten().unwrap_or_else(|problem| Ending::Failed(problem.detail))
                }
                never = runner.show_progress() => never,
            };
            if let Ending::Failed(problem) = &ending {
                // A file's fault may quote its contents.
                let problem = runner.run.file_name.is_none().then_some(problem);
                tracing::warn!(provider = runner.run.provider, reconciliation = %id, problem, "reconciliation failed");
            }
            // If this fails too, the run falls silent and is ended for that.
            let _ = runner.note_end(&ending).await;
            runner.desk.live.note_all();
        });
    }
}

impl Runner {
    async fn show_progress(&self) -> Ending {
        loop {
            tokio::time::sleep(PROGRESS_GAP).await;
            let _ = self.note_progress().await;
            self.desk.live.note([0].into_iter());
        }
    }

    async fn note_progress(&self) -> Result<()> {
        let mut db = self.desk.db.write().await?;
        store::note_progress(&mut db, self.id, self.percent.load(Relaxed), self.desk.clock.now()).await?;
        Ok(db.commit().await?)
    }

    async fn note_end(&self, ending: &Ending) -> Result<()> {
        let mut db = self.desk.db.write().await?;
        store::end(&mut db, self.id, ending, self.desk.clock.now()).await?;
        Ok(db.commit().await?)
    }

    async fn work(&self, material: Material) -> Result<Ending> {
        // One at a time on each instance, which bounds the memory that they take.
        let _turn = self.desk.reconciling.lock().await;
        let gathered = match material {
            Material::Provider => Ok(self.fetch().await?),
            Material::File(upload, picking) => self.read_file(*upload, picking).await?,
            Material::KeptFile(columns) => self.read_file(self.kept_file().await?, Picking::Given(columns)).await?,
        };
        match gathered {
            Ok(gathered) => self.compare(gathered).await.map(Ending::Done),
            Err(question) => Ok(question),
        }
    }

    async fn compare(&self, Gathered { spool, coverage, is_live }: Gathered) -> Result<Report> {
        let (provider, contents) = (&self.run.provider, spool.contents.clone());
        let mut bench = Workbench::load(self.desk.db.bulk().await?, spool.finish()?, provider).await?;
        let is_asked = self.run.file_name.is_none();
        let (first, last) = if is_asked { (None, None) } else { bench.matched_stretch().await? };
        let from = self.run.from.filter(|_| !is_asked).or([first, coverage.sure_from].into_iter().flatten().min());
        let to = self.run.to.filter(|_| !is_asked).or(last.max(coverage.sure_to));
        let listed = [(PaymentKind::Charge, contents.has_charges), (PaymentKind::Refund, coverage.has_refund_lines)];
        let scope = Scope {
            provider: provider.clone(),
            is_live,
            covered: from.zip(to).filter(|(from, to)| from <= to),
            is_whole: self.run.from.is_some() && self.run.to.is_some(),
            kinds: listed.into_iter().filter_map(|(kind, is_listed)| (is_listed || is_asked).then_some(kind)).collect(),
            has_refund_totals: contents.has_refund_totals,
            currencies: (!is_asked).then_some(contents.currencies),
            as_of: coverage.exported_after.max(to).max(last),
        };
        differences::begin(&mut bench.db, provider).await?;
        bench.open(&scope).await?;

        let (mut findings, mut report, mut compared) = (Findings::default(), Report::default(), 0);
        self.percent.store(45, Relaxed);
        while let Some(groups) = bench.next_groups().await? {
            for group in groups {
                compared += group.theirs.len() as u64;
                compare(group, &scope, &mut findings);
            }
            differences::note(&mut bench.db, provider, &findings.differences).await?;
            findings
                .differences
                .drain(..)
                .filter(|found| !found.is_old)
                .for_each(|found| *report.differences.entry(found.kind).or_default() += 1);
            self.percent.store((55 + 35 * compared / contents.lines.max(1)) as i16, Relaxed);
        }
        let (cases_opened, cases_closed) =
            differences::settle(&mut bench.db, self.id, &scope, self.desk.clock.now()).await?;
        bench.db.commit().await?;

        let (mended, (covered_from, covered_to)) = (findings.mends.len() as u64, scope.covered.unzip());
        let mends = futures::stream::iter(findings.mends).map(|(saga, seen)| self.mend(saga, seen, is_live));
        mends.buffer_unordered(MOST_MENDS_AT_ONCE).try_collect::<()>().await?;
        let (lines, skipped, sums) = (coverage.lines, coverage.skipped, findings.sums);
        let report = Report { ambiguous_dates: coverage.ambiguous_dates, ..report };
        Ok(Report { lines, skipped, covered_from, covered_to, sums, mended, cases_opened, cases_closed, ..report })
    }

    /// Stripe is asked once more, since the list may be minutes old by now.
    async fn mend(&self, saga: SagaId, seen: Observation, is_live: bool) -> Result<()> {
        let account = self.desk.config.load().stripe(&self.run.provider).filter(|_| is_live).cloned();
        let observations = match account {
            Some(account) => {
                let intent = account.intent(seen.charge_reference.as_ref().unwrap_or(&seen.reference)).await;
                let story = account
                    .story(&intent.map_err(|fault| self.unanswered(&fault.cause()))?, seen.kind.returns_money())
                    .await;
                story.map_err(|fault| self.unanswered(&fault.cause()))?
            }
            None => vec![seen],
        };
        self.desk.observe(Sighting { saga, observations, webhook: None }).await
    }

    fn unanswered(&self, cause: &str) -> Problem {
        Problem::wrong_state(format!("{} did not give its record: {cause}.", self.run.provider))
    }

    fn period(&self) -> Result<(DateTime, DateTime)> {
        self.run.from.zip(self.run.to).ok_or_else(|| Problem::internal("a provider is asked for no period"))
    }
}
