//! Which dead letters or sagas a bulk action is for.

use super::Items;
use crate::db::Connection;
use crate::listing::{self, Filter};
use crate::message::MessageId;
use crate::money::{Currency, Money};
use crate::order::OrderId;
use crate::saga::SagaId;
use crate::time::Zone;
use crate::{DateTime, Problem, Result, words};
use std::collections::HashMap;
use url::form_urlencoded;
use uuid::Uuid;

pub const MOST_ITEMS: usize = 250_000;

/// As an action's target it is the query of a list's address, with `on` and `ids` added.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub on: Items,
    pub filter: Filter,
    pub ids: Option<Vec<Uuid>>,
}

pub struct Member {
    pub target: Uuid,
    pub version: i64,
    pub order_id: Option<OrderId>,
    /// What it has in common with those that have failed alike.
    pub likeness: String,
    /// Another bulk action has it.
    pub is_taken: bool,
    amount: Option<i64>,
    currency: Option<Currency>,
}

impl Member {
    pub fn order_total(&self) -> Option<Money> {
        Money::from_columns(self.amount, self.currency)
    }
}

impl Selection {
    pub fn to_target(&self) -> String {
        let ids = self.ids.iter().map(|ids| ("ids", Vec::from_iter(ids.iter().map(Uuid::to_string)).join(",")));
        let mut target = form_urlencoded::Serializer::new(String::new());
        target
            .append_pair("on", self.on.as_ref())
            .extend_pairs(self.filter.clone().into_pairs())
            .extend_pairs(ids)
            .finish()
    }

    /// A part of a filter that was passed over would widen the set, so any that cannot be applied is refused.
    pub(crate) fn from_target(target: &str) -> Result<Self> {
        let mut pairs: HashMap<_, _> = form_urlencoded::parse(target.as_bytes()).into_owned().collect();
        let on = listing::one_of("on", &pairs.remove("on"), Items::ALL)?.unwrap_or_default();
        let ids =
            pairs.remove("ids").map(|ids| ids.split(',').filter(|id| !id.is_empty()).map(Uuid::parse_str).collect());
        let ids = Option::<Result<_, _>>::transpose(ids)
            .map_err(|_| Problem::invalid("ids", "`ids` must be ids from the list."))?;
        let (state, keys) = (if on == Items::Sagas { "needs_attention" } else { "open" }, on.filter_keys());
        if pairs.remove("state").is_some_and(|given| !given.eq_ignore_ascii_case(state)) {
            return Err(Problem::invalid(
                "filter.state",
                format!("A bulk action takes only {}s that are {state}.", on.noun()),
            ));
        }
        for (key, value) in &pairs {
            let fault = match value.is_empty() {
                _ if !keys.contains(&key.as_str()) => format!("does not apply. Choose among {}", words::listed(keys)),
                true => "is empty. Leave it out to mean all".to_owned(),
                false => continue,
            };
            return Err(Problem::invalid(&format!("filter.{key}"), format!("`filter.{key}` {fault}.")));
        }
        Ok(Self { on, ids, filter: Filter::from_keys(|key| pairs.remove(key)) })
    }

    /// Those that were there at `as_of` and still are, oldest first. With `sagas_of_them`, dead letters give way to
    /// their sagas.
    pub(crate) async fn members(
        &self,
        db: &mut Connection,
        sagas_of_them: bool,
        as_of: DateTime,
        zone: &Zone,
    ) -> Result<Vec<Member>> {
        if self.on == Items::Sagas {
            return sagas(db, &self.filter, self.ids.as_deref(), as_of, zone).await;
        }
        let letters = self.dead_letters(db, as_of).await?;
        if !sagas_of_them || letters.len() > MOST_ITEMS {
            return Ok(letters);
        }
        let (lone, own): (Vec<_>, Vec<_>) = letters.iter().partition(|letter| MessageId(letter.target).is_lone());
        let attached = sqlx::query_scalar!(
            "select id from sagadesk.sagas where order_id = any($1) and progress -> 'attachment' is not null",
            Vec::from_iter(lone.iter().filter_map(|letter| letter.order_id.as_ref())) as _,
        );
        let mut ids = attached.fetch_all(&mut *db).await?;
        ids.extend(own.iter().map(|letter| SagaId::within(letter.target).0));
        sagas(db, &Filter::default(), Some(&ids), as_of, zone).await
    }

    async fn dead_letters(&self, db: &mut Connection, as_of: DateTime) -> Result<Vec<Member>> {
        let query = sqlx::query_as!(
            Member,
            r#"select message_id as target, version, order_id as "order_id: _", group_id as likeness,
                      exists (select from sagadesk.bulk_items where target = message_id and state in ('waiting', 'sent'))
                          as "is_taken!", amount as "amount?", currency as "currency?: _"
               from sagadesk.dead_letters left join sagadesk.orders on orders.id = order_id
               where state = 'open' and seen_at <= $1 and ($2::text is null or order_id = $2)
                 and ($3::text is null or group_id = $3) and ($6::uuid[] is null or message_id in (select unnest($6)))
                 and ($4::text is null or (select service from sagadesk.messages where id = message_id) = $4)
                 and ($5::text is null or (select route from sagadesk.messages where id = message_id) = $5)
               order by died_at, message_id limit $7"#,
            as_of,
            self.filter.order_id()? as _,
            listing::text("group", &self.filter.group)?,
            listing::text("service", &self.filter.service)?,
            listing::text("route", &self.filter.route)?,
            self.ids.as_deref(),
            MOST_ITEMS as i64 + 1,
        );
        Ok(query.fetch_all(db).await?)
    }
}

async fn sagas(
    db: &mut Connection,
    filter: &Filter,
    ids: Option<&[Uuid]>,
    as_of: DateTime,
    zone: &Zone,
) -> Result<Vec<Member>> {
    let (from, to) = filter.period(zone)?;
    let query = sqlx::query_as!(
        Member,
        r#"select sagas.id as target, version, order_id as "order_id?: _", concat_ws(' ', sagas.name, at_step) as "likeness!",
                  exists (select from sagadesk.bulk_items where target = sagas.id and state in ('waiting', 'sent'))
                      as "is_taken!", orders.amount as "amount?", orders.currency as "currency?: _"
           from sagadesk.sagas left join sagadesk.orders on orders.id = order_id
           where state = 'needs_attention' and not is_ledger and state_since <= $1 and ($2::text is null or order_id = $2)
             and ($3::text is null or sagas.name = $3) and ($4::text is null or at_step = $4)
             and (not $5 or not (select * from sagadesk.has_open_dead_letter(order_id)))
             and ($6::uuid[] is null or sagas.id in (select unnest($6)))
             and ($7::uuid is null or sagas.id >= $7) and ($8::uuid is null or sagas.id < $8)
           order by sagas.id limit $9"#,
        as_of,
        filter.order_id()? as _,
        listing::text("saga", &filter.saga)?,
        listing::text("step", &filter.step)?,
        listing::one_of("dead_letters", &filter.dead_letters, &["none"])?.is_some(),
        ids,
        from.map(SagaId::first_at) as _,
        to.map(SagaId::first_at) as _,
        MOST_ITEMS as i64 + 1,
    );
    Ok(query.fetch_all(db).await?)
}
