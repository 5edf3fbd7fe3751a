//! The refund register: every refund of a period, with who or what decided it.

use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::approval::{Evidence, RequestId};
use crate::db::from_json;
use crate::export::{self, Cell, Tabular};
use crate::listing::{Filter, Page, TimeAnd};
use crate::message::MessageId;
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::payment::{Origin, PaymentState};
use crate::personal::{Personal, Sight};
use crate::view::{Register, RegisterEntry};
use crate::{DateTime, Desk, Problem, Result};
use chrono::Datelike;
use futures::Stream;

/// With no period, the present month.
pub async fn register(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Register> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let (from, to) = filter.period(&caller.zone)?;
    let to = to.unwrap_or(at.now + chrono::TimeDelta::milliseconds(1));
    let last_day = caller.zone.local(to - chrono::TimeDelta::milliseconds(1)).date();
    let from = from.or_else(|| caller.zone.start_of(last_day.with_day(1)?)).filter(|from| *from < to);
    let from =
        from.ok_or_else(|| Problem::invalid("from", "`from` must be before `to`, which is now unless you give it."))?;
    Ok(Register {
        from,
        to,
        owed_at_start: at.owed_at(from).await?,
        owed_at_end: at.owed_at(to).await?,
        refunded: at.refunded(from, to).await?,
        page: at.register_page(from, to, filter).await?,
    })
}

/// A name for the file, and in it what was owed at the period's start and end, and then each refund.
pub async fn register_csv(
    desk: Desk,
    caller: Caller,
    filter: Filter,
) -> Result<(String, impl Stream<Item = Result<Vec<u8>>> + use<>)> {
    let Register { from, to, owed_at_start, owed_at_end, .. } = register(&desk, &caller, &filter).await?;
    let [first, last] = [from, to - chrono::TimeDelta::milliseconds(1)].map(|time| caller.zone.local(time).date());
    let mut preamble = Vec::new();
    for (entry, time, owed) in [("owed at start", from, owed_at_start), ("owed at end", to, owed_at_end)] {
        let sums = owed.sums().iter().map(|sum| (sum.cell(), sum.currency.cell()));
        for (amount, currency) in sums.chain(owed.is_empty().then(|| (0.cell(), String::new()))) {
            let mut cells = vec![entry.cell(), time.cell(), String::new(), amount, currency];
            cells.resize(RegisterEntry::COLUMNS.len(), String::new());
            preamble.push(cells);
        }
    }
    let read = move |filter| {
        let (desk, caller) = (desk.clone(), caller.clone());
        async move { Snapshot::take(&desk, &caller, Permission::Read).await?.register_page(from, to, &filter).await }
    };
    Ok((format!("refund-register-{first}-to-{last}.csv"), export::csv(filter, preamble, read).await?))
}

impl Snapshot<'_> {
    /// Worked back from what is owed now, so that a recent period costs the same however long history is.
    async fn owed_at(&mut self, time: DateTime) -> Result<Totals> {
        let sums = sqlx::query_as!(
            Money,
            r#"select currency as "currency!: _", sum(owed)::bigint as "amount!" from (
                   select currency, owed from sagadesk.payments where owed > 0
                   union all
                   select currency, -change from sagadesk.owed_changes where at >= $1
               ) parts group by currency"#,
            time,
        );
        Ok(sums.fetch_all(&mut *self.db).await?.into_iter().collect())
    }

    async fn refunded(&mut self, from: DateTime, to: DateTime) -> Result<Totals> {
        let sums = sqlx::query_as!(
            Money,
            r#"select currency as "currency: _", sum(amount)::bigint as "amount!" from sagadesk.payments
               where kind = 'refund' and created_at >= $1 and created_at < $2 and state = 'succeeded'
               group by currency"#,
            from,
            to,
        );
        Ok(sums.fetch_all(&mut *self.db).await?.into_iter().collect())
    }

    /// Oldest first.
    async fn register_page(&mut self, from: DateTime, to: DateTime, filter: &Filter) -> Result<Page<RegisterEntry>> {
        let after = filter.after::<TimeAnd<MessageId>>()?;
        let rows = sqlx::query!(
            r#"select refund.id as "id!: MessageId", refund.order_id as "order_id!: OrderId",
                      refund.created_at as "created_at!", refund.settled_at, refund.amount as "amount!",
                      refund.currency as "currency!: Currency", refund.state as "state!: PaymentState",
                      refund.origin as "origin!: Origin", refund.provider as "provider!",
                      coalesce(refund.reference, refund.alias) as reference, refund.bank_reference,
                      (select reference from sagadesk.payments where id = refund.parent_id) as charge_reference,
                      refund.request_id as "request_id: RequestId", refund.rule, refund.evidence,
                      -- Whoever compensated a saga before its point of no return needed no request.
                      coalesce(requested_by, (
                          select actor from sagadesk.audit
                          where refund.rule is not null and order_id = refund.order_id
                            and action = 'compensate' and target = refund.saga_id::text limit 1)) as requested_by,
                      reason as "reason?: Personal", decided_by, decided_at, access_note,
                      requests.evidence::text as approved_on
               from sagadesk.payments refund left join sagadesk.requests on requests.id = refund.request_id
               where kind = 'refund' and created_at >= $1 and created_at < $2
                 and ($3::text is null or refund.order_id = $3)
                 and ($4::timestamptz is null or (created_at, refund.id) > ($4, $5))
               order by created_at, refund.id limit $6"#,
            from,
            to,
            filter.order_id()? as _,
            after.as_ref().map(|after| after.0),
            after.as_ref().map(|after| after.1) as _,
            filter.rows()?,
        );
        let entries = rows.fetch_all(&mut *self.db).await?.into_iter().map(|row| {
            let approved_on = row.approved_on.as_deref().map(from_json::<Evidence>).transpose()?;
            Ok(RegisterEntry {
                id: row.id,
                order_id: row.order_id,
                created_at: row.created_at,
                settled_at: row.settled_at,
                money: Money { amount: row.amount, currency: row.currency },
                state: row.state,
                origin: row.origin,
                rule:
                    row.rule
                        .or((row.origin == Origin::Observed)
                            .then(|| format!("Made at {}, outside the desk", row.provider))),
                provider: row.provider,
                reference: row.reference,
                bank_reference: row.bank_reference,
                charge_reference: row.charge_reference,
                request_id: row.request_id,
                requested_by: row.requested_by,
                reason: row.reason.map(|reason| reason.show(Sight::Masked)),
                approved_by: row.decided_by,
                approved_at: row.decided_at,
                access_note: row.access_note,
                evidence: approved_on.map(|evidence| evidence.to_string()).or(row.evidence).unwrap_or_default(),
            })
        });
        filter.page(entries.collect::<Result<_>>()?, |entry| TimeAnd(entry.created_at, entry.id))
    }
}
