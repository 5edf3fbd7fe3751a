//! Asks a provider for its record of a period.

use super::{Gathered, Runner, Upload};
use crate::config::Target;
use crate::destination::{describe_loss, describe_status};
use crate::payment::{CLOCK_SLACK, Observation};
use crate::reconciliation::compare::Theirs;
use crate::reconciliation::spool::Spool;
use crate::reconciliation::{RunSource, differences};
use crate::statement::Coverage;
use crate::stripe::{self, Account, Dispute, Fault, Intent, Listed, Refund, Window};
use crate::{DateTime, Problem, Result};
use chrono::TimeDelta;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// A bank can send a refund back for 30 days.
const LATE_FAILURES: TimeDelta = TimeDelta::days(35);
/// Disputes stay open for months.
const LATE_DISPUTES: TimeDelta = TimeDelta::days(120);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(600);
const TRIES_PER_PAGE: u32 = 6;
const MOST_LOOKED_AT_AGAIN: i64 = 100;

impl Runner {
    pub(super) async fn fetch(&self) -> Result<Gathered> {
        let config = self.desk.config.load_full();
        let provider = config.providers.get(&self.run.provider);
        let ((from, to), began_at) = (self.period()?, self.desk.clock.now());
        // What we had settled before asking is there, whatever the provider's clock says.
        let is_up_to_now = began_at - to < CLOCK_SLACK;
        let (window, sure_to) = match is_up_to_now {
            true => (Window { from, to: to + CLOCK_SLACK }, to),
            false => (Window { from, to: to - TimeDelta::seconds(1) }, to - CLOCK_SLACK),
        };
        let mut gathered = match provider.map(|provider| (&provider.stripe, &provider.statement)) {
            Some((Some(account), _)) => self.fetch_from_stripe(account, window).await?,
            Some((_, Some(target))) => self.download(target, window).await?,
            _ => return Err(self.unanswered("the config has no address to ask")),
        };
        let Coverage { sure_from: first, sure_to: last, exported_after, .. } = &mut gathered.coverage;
        (*first, *last, *exported_after) = (Some(from + CLOCK_SLACK), Some(sure_to), Some(began_at));
        Ok(gathered)
    }

    async fn fetch_from_stripe(&self, account: &Account, window: Window) -> Result<Gathered> {
        if self.desk.config.load_full().accounts_to_mirror().any(|(name, _)| *name == self.run.provider) {
            crate::engine::mirror::mirror_window(&self.desk, &self.run.provider, account, window).await?;
        }
        let mut spool = Spool::new()?;
        let reaching_back = |span| match self.run.source {
            RunSource::Schedule => Window { from: window.from.min(window.to - span), ..window },
            _ => window,
        };
        let at = |second| DateTime::from_timestamp(second, 0);
        let length = (window.to - window.from).num_seconds().max(1);
        let (mut lines, mut unseen) = (0, self.earlier_differences().await?);
        self.each_of(account, window, |intent: Intent| {
            self.percent.store((30 * (window.to.timestamp() - intent.created) / length).clamp(0, 30) as i16, Relaxed);
            lines += 1;
            unseen.retain(|id| *id != intent.id);
            add_all(&mut spool, &intent, intent.observations())
        })
        .await?;
        for id in unseen {
            let story = async {
                let intent = account.intent(&id).await?;
                Ok::<_, Fault>((account.story(&intent, false).await?, intent))
            };
            match story.await {
                Ok((story, intent)) => add_all(&mut spool, &intent, story)?,
                Err(fault) if fault.has_status(404) => {}
                Err(fault) => return Err(self.unanswered(&fault.cause())),
            }
        }
        self.each_of(account, reaching_back(LATE_FAILURES), |refund: Refund| {
            lines += 1;
            spool.add(&Theirs::observed(refund.observation(), refund.metadata.order_id(), at(refund.created)))
        })
        .await?;
        self.each_of(account, reaching_back(LATE_DISPUTES), |dispute: Dispute| {
            lines += 1;
            spool.add(&Theirs::observed(dispute.observation(), None, None))
        })
        .await?;
        Ok(Gathered { spool, coverage: Coverage { lines, ..Coverage::default() }, is_live: true })
    }

    /// A scheduled run looks at them again however old they are, so that it can find them gone.
    async fn earlier_differences(&self) -> Result<Vec<String>> {
        let most = if self.run.source == RunSource::Schedule { MOST_LOOKED_AT_AGAIN } else { 0 };
        let references =
            differences::open_references(&mut *self.desk.db.read().await?, &self.run.provider, most).await?;
        Ok(references.into_iter().filter(|reference| stripe::is_intent(reference)).collect())
    }

    async fn each_of<T: Listed>(
        &self,
        account: &Account,
        window: Window,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let (mut after, mut failures) = (None, 0);
        loop {
            match account.page::<T>(&window.filter(), after.as_deref()).await {
                Ok((page, next)) => {
                    page.into_iter().try_for_each(&mut take)?;
                    if next.is_none() {
                        return Ok(());
                    }
                    (after, failures) = (next, 0);
                }
                Err(fault) if fault.is_passing() && failures + 1 < TRIES_PER_PAGE => {
                    tokio::time::sleep(Duration::from_millis(250 << failures).mul_f64(rand::random_range(0.75..1.25)))
                        .await;
                    failures += 1;
                }
                Err(fault) => return Err(self.unanswered(&fault.cause())),
            }
        }
    }

    async fn download(&self, target: &Target, window: Window) -> Result<Gathered> {
        let lost = |error| self.unanswered(&describe_loss(&error, LONGEST_DOWNLOAD));
        let question = serde_json::json!({"from": window.from, "to": window.to}).to_string();
        let key = uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
        let request = crate::engine::delivery::call::signed_post(target, &key, question.into(), self.desk.clock.now());
        let request = request.header("content-type", "application/json").timeout(LONGEST_DOWNLOAD);
        let mut reply = request.send().await.map_err(lost)?;
        let mut file = Upload::new()?;
        match reply.status().as_u16() {
            204 => return Ok(Gathered { spool: Spool::new()?, coverage: Coverage::default(), is_live: false }),
            200 => {}
            _ => return Err(self.unanswered(&describe_status(reply.status()))),
        }
        while let Some(chunk) = reply.chunk().await.map_err(lost)? {
            file.add(&chunk).await?;
        }
        let not_ours = |problem: Problem| {
            self.unanswered(&format!("its `statement` cannot be read. {}", problem.detail.trim_end_matches('.')))
        };
        self.parse(file.path().await?, None).await.map_err(not_ours)
    }
}

fn add_all(spool: &mut Spool, intent: &Intent, story: Vec<Observation>) -> Result<()> {
    let (order, at) = (intent.metadata.order_id(), DateTime::from_timestamp(intent.created, 0));
    story.into_iter().try_for_each(|seen| spool.add(&Theirs::observed(seen, order.clone(), at)))
}
