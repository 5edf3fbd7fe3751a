//! The columns of a table of charges, of refunds, or of both.

use super::Surroundings;
use super::money::{self, Denomination, Unit};
use crate::source::Kind;
use crate::source::survey::classify;
use crate::source::survey::database::literals;
use crate::source::survey::draft::{Draft, Origin};
use crate::source::survey::naming::ends_with_any;
use crate::source::survey::relation::Relation;
use crate::source::survey::table::{Class, Column, Table};
use crate::words::{flat, is_among, listed};

const CHARGE_TYPES: &str = "charge payment capture sale purchase";
const REFUND_TYPES: &str = "refund partialrefund fullrefund";
const PROVIDERS: &str = "provider psp gateway processor external stripe";

pub fn select<'a>(draft: &mut Draft<'a>, around: &Surroundings<'a>) {
    let table = draft.table;
    let is_of_refunds = table.noun.ends_with("refund");
    let charge = Relation::to("payment charge", table, around.tables);
    let charge = charge.filter(|charge| draft.may_read(charge.parent, charge.target, "what its payment says"));
    if is_of_refunds {
        draft.select("type", "'refund'::text");
        let to_key = charge.filter(|charge| charge.parent.key == [charge.target.name.clone()]);
        draft.select_found("charge", to_key.map(|charge| charge.column).or(table.find("chargeid", &[Class::Text])));
        draft.select_found("message_id", table.find("idempotencykey", &[Class::Text, Class::Uuid]));
    } else {
        select_type(draft);
    }
    if let Some(charge) = charge
        && let Some(order_id) = around.linker.link(charge.parent, Kind::Payments, Origin::Guess).expression
    {
        draft.select("order_id", charge.fetch(&order_id));
    }

    if let Some(amount) = classify::amount(table) {
        let order = Relation::to("order", table, around.tables).filter(|order| order.parent.is_readable);
        let currency = money::denomination(table, Some(amount))
            .or_else(|| [charge, order].into_iter().flatten().find_map(|parent| inherited(parent, around.tables)));
        select_money(draft, amount, currency, is_of_refunds);
    }
    draft.select_found(
        "reference",
        reference(table, if is_of_refunds { "refund" } else { "paymentintent payment charge" }),
    );
    draft.select_found("card_last4", table.find("cardlast4 last4 cardlastfour lastfour", &[Class::Text]));
}

/// The currency of a refund's payment, or of a payment's order.
fn inherited(relation: Relation, tables: &[Table]) -> Option<Denomination> {
    let parent = relation.parent;
    let of_order = || {
        let order = Relation::to("order", parent, tables).filter(|_| !parent.noun.ends_with("order"))?;
        inherited(order, tables).filter(|_| order.parent.is_readable)
    };
    let currency = money::denomination(parent, None).or_else(of_order)?;
    Some(Denomination { sql: relation.fetch(&currency.sql), ..currency })
}

fn select_money(draft: &mut Draft, column: &Column, currency: Option<Denomination>, is_of_refunds: bool) {
    let seen = currency.as_ref().map_or(&[][..], |currency| &currency.seen);
    let amount = money::amount(column, seen);
    let unit = amount.as_ref().map_or(Unit::Minor, |amount| amount.unit);
    let is_signed = column.texts().any(|value| value.starts_with('-'));
    let mut obstacles = Vec::new();
    obstacles.extend(amount.is_none().then(|| money::unclear_unit(column)));
    obstacles.extend(currency.is_none().then(|| money::NO_CURRENCY.to_owned()));
    if is_signed && !draft.has("type") {
        obstacles.push(format!("Some of {} are negative. Select a `type` that tells refunds apart.", column.sql));
    }
    let expression = money::expression(column);
    draft.select(
        unit.pick("amount", "decimal_amount"),
        if is_signed { format!("abs({expression})") } else { expression },
    );
    let refunded =
        ["refunded", "refundedamount", "amountrefunded"].iter().find_map(|sum| classify::sum_called(draft.table, sum));
    if let Some(refunded) = refunded.filter(|refunded| !is_of_refunds && refunded.type_name == column.type_name) {
        draft.select(unit.pick("refunded", "decimal_refunded"), money::expression(refunded));
    }
    if let Some(currency) = currency {
        draft.select("currency", currency.sql);
    }
    draft.query.doubts.extend(amount.and_then(|amount| amount.doubt));
    if !draft.has("order_id") {
        obstacles.push("No column names the order. Select one as `order_id`.".to_owned());
    }
    if !obstacles.is_empty() {
        draft.query.obstacle = Some(obstacles.join(" "));
    }
}

/// A column of payment methods is often called `type` too, so its values must say what it is.
fn select_type(draft: &mut Draft) {
    let is_listed = |label: &str, types| is_among(&flat(label), types);
    let is_known = |label: &str| is_listed(label, CHARGE_TYPES) || is_listed(label, REFUND_TYPES);
    let mut sorts = draft.table.columns.iter().filter(|column| ends_with_any(&column.names[0], "type kind operation"));
    let Some(sort) = sorts.find(|column| column.labels.iter().any(|label| is_known(label))) else { return };
    let lowered = format!("lower({}::text)", sort.sql);
    draft.select("type", format!("case when {lowered} like '%refund%' then 'refund' else 'charge' end"));
    let (known, others): (Vec<_>, Vec<_>) = sort.labels.iter().partition(|label| is_known(label));
    if !others.is_empty() {
        draft.filter = Some(format!("({} in ({}) or {lowered} = 'refund')", sort.sql, literals(known)));
        draft.doubt(format!("Rows whose {} is {} are left out.", sort.sql, listed(others)));
    }
}

/// The provider's id for the row itself, which is one of `things`.
fn reference<'a>(table: &'a Table, things: &str) -> Option<&'a Column> {
    let endings = things.split(' ').map(|thing| format!("{thing}id"));
    let endings: Vec<_> = endings.chain(["reference", "ref", "transactionid", "id"].map(str::to_owned)).collect();
    let prefixed =
        endings.iter().flat_map(|ending| PROVIDERS.split(' ').map(move |provider| format!("{provider}{ending}")));
    let bare = ["reference", "transactionid"]
        .into_iter()
        .chain(things.contains("charge").then_some("paymentintentid chargeid"));
    table.find(&prefixed.chain(bare.map(str::to_owned)).collect::<Vec<_>>().join(" "), &[Class::Text])
}
