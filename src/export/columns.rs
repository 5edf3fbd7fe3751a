//! Each list's columns.

use super::{Cell, Tabular};
use crate::access::{Person, Token};
use crate::audit::AuditRecord;
use crate::dead_letter::Group;
use crate::money::Money;
use crate::reconciliation::{DifferenceView, Run};
use crate::view::*;
use crate::words::listed;

/// A column is its name, then `:` and a value that is a `Cell`, `=` and one that is text, or `?` and one that may be.
macro_rules! columns {
    (@cell : $value:expr) => { $value.cell() };
    (@cell = $value:expr) => { $value.to_string().cell() };
    (@cell ? $value:expr) => { $value.as_ref().map(ToString::to_string).cell() };
    ($($item:ty, |$row:ident| { $($name:ident $how:tt $value:expr),* $(,)? })*) => {$(
        impl Tabular for $item {
            const COLUMNS: &[&str] = &[$(stringify!($name)),*];

            fn cells(&self) -> Vec<String> {
                let $row = self;
                vec![$(columns!(@cell $how $value)),*]
            }
        }
    )*};
}

fn currency(money: Option<Money>) -> Option<crate::money::Currency> {
    money.map(|money| money.currency)
}

impl Tabular for Hit {
    const COLUMNS: &[&str] = OrderView::COLUMNS;

    fn cells(&self) -> Vec<String> {
        self.order.cells()
    }
}

columns! {
    OrderView, |row| {
        order_id = row.id, placed_utc: row.placed_at, total: row.total, currency: currency(row.total), state ? row.state,
        charged: Money::from_columns(row.money.captured, row.money.currency),
        refunded: Money::from_columns(row.money.refunded, row.money.currency),
        owed: Money::from_columns(row.money.owed, row.money.currency),
        paid_in: row.money.currency, summary: row.summary,
    }
    Entry, |row| {
        time_utc: row.at, kind: row.kind, service: row.service, text: row.text, detail ? row.detail, remark: row.remark,
        message_id: row.message_id, saga_id ? row.saga_id,
    }
    SagaView, |row| {
        saga_id = row.id, order_id = row.order_id, saga: row.saga, source: row.source, state = row.state, at_step: row.at_step,
        total: row.total, currency: currency(row.total), started_utc: row.started_at, state_since_utc: row.state_since,
    }
    StuckStep, |row| { saga: row.saga, step: row.step, sagas: row.sagas, worth = row.worth, since_utc: row.since }
    OutboxItem, |row| {
        message_id: row.message_id, order_id ? row.envelope.order_id, message_type: row.envelope.message_type,
        service: row.envelope.service, state = row.state, attempts = row.attempts, queued_utc: row.queued_at, due_utc: row.due_at,
    }
    DeadLetter, |row| {
        message_id: row.message_id, order_id ? row.envelope.order_id, message_type: row.envelope.message_type,
        service: row.envelope.service, state = row.state, cause: row.cause, detail ? row.detail, attempts = row.attempts,
        total: row.order_total, currency: currency(row.order_total), died_utc: row.died_at,
    }
    Group, |row| {
        group: row.id, message_type: row.message_type, service: row.service, cause: row.cause, error: row.error,
        dead_letters: row.dead_letters, orders: row.orders, worth = row.worth, first_utc: row.since, last_utc: row.last_at,
        owner: row.owner,
    }
    CaseView, |row| {
        case = row.id, order_id ? row.order_id, kind = row.kind, state = row.state, title = row.title, owner: row.owner,
        ticket_url: row.ticket_url, opened_utc: row.opened_at, opened_by: row.opened_by, resolution ? row.resolution,
        resolved_utc: row.resolved_at, resolved_by: row.resolved_by,
    }
    RequestView, |row| {
        request = row.id, order_id = row.order_id, kind: row.kind, amount: row.money, currency: row.money.currency,
        state = row.state, requested_utc: row.requested_at, requested_by: row.requested_by, reason = row.reason,
        decided_utc: row.decided_at, decided_by: row.decided_by, decision_note ? row.decision_note, reference: row.reference,
        access_note: row.access_note,
    }
    RegisterEntry, |row| {
        entry: "refund", time_utc: row.created_at, order_id = row.order_id, amount: row.money, currency: row.money.currency,
        state = row.state, settled_utc: row.settled_at, origin = row.origin, provider: row.provider, reference: row.reference,
        bank_reference: row.bank_reference, charge_reference: row.charge_reference, request ? row.request_id,
        requested_by: row.requested_by, reason ? row.reason, approved_by: row.approved_by, approved_utc: row.approved_at,
        rule: row.rule, evidence: row.evidence, payment_id = row.id, access_note: row.access_note,
    }
    AlertView, |row| {
        alert = row.id, kind = row.kind, severity = row.cause.severity, state = row.state, summary: row.summary,
        orders: row.cause.orders, fired_utc: row.fired_at, acknowledged_by: row.acknowledged_by, resolved_utc: row.resolved_at,
    }
    BulkView, |row| {
        bulk_action = row.id, title: row.title, state = row.state, items: row.total, summary: row.summary,
        started_by: row.started_by, reason = row.reason, started_utc: row.started_at, ended_utc: row.ended_at,
    }
    BulkItem, |row| {
        place = row.place, id = row.id, order_id ? row.order_id, state = row.state, why: row.why, since: row.since,
        sent_utc: row.sent_at,
    }
    DestinationView, |row| {
        service: row.service, address: row.condition.address, calls: row.traffic.calls, failures: row.traffic.failures,
        mean_ms: row.traffic.total_ms.checked_div(row.traffic.calls), slowest_ms: row.traffic.slowest_ms, backlog: row.backlog,
        down_since_utc: row.condition.down_since, paused_by: row.condition.paused_by,
    }
    SourceView, |row| { source: row.id, state = row.state, writes = row.writes, warning: row.warning }
    Run, |row| {
        reconciliation = row.id, provider: row.provider, source = row.source, file: row.file_name, state = row.state,
        started_utc: row.started_at, started_by: row.started_by, summary: row.report.as_ref().map(|report| report.summary()),
    }
    DifferenceView, |row| {
        kind = row.kind, title = row.title, order_id ? row.order_id, reference: row.reference, case = row.case_id,
        case_state = row.case_state,
    }
    AuditRecord, |row| {
        id: row.id, time_utc: row.at, actor: row.actor, action = row.action, target: row.target, order_id ? row.order_id,
        summary: row.summary, reason ? row.reason,
    }
    Person, |row| { name: row.id, roles: listed(&row.roles), disabled = row.disabled, created_utc: row.created_at }
    Token, |row| {
        id = row.id, name: row.name, person: row.person, role = row.role, created_utc: row.created_at,
        created_by: row.created_by, revoked_utc: row.revoked_at,
    }
}
