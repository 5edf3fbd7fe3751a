create table sagadesk.alerts (
    id              bigint generated always as identity primary key,
    kind            text not null,
    subject         text not null,
    -- As last seen. It holds no personal data, since it is sent out.
    cause           jsonb not null,
    worst           jsonb not null, -- the cause when it touched the most orders
    -- Those that it counted at the last check.
    orders          text[] not null default '{}',
    version         bigint not null,
    fired_at        timestamptz not null,
    seen_at         timestamptz not null,
    acknowledged_by text,
    snoozed_until   timestamptz,
    resolved_at     timestamptz
);
create unique index alerts_open_once on sagadesk.alerts (kind, subject) where resolved_at is null;
create index alerts_snoozed on sagadesk.alerts (snoozed_until) where snoozed_until is not null;

-- What each receiver was last told of each alert, until it has been told of its end.
create table sagadesk.alert_notices (
    alert_id   bigint not null references sagadesk.alerts,
    receiver   text not null,
    version    bigint not null,
    message_id uuid not null,
    at         timestamptz not null,
    primary key (alert_id, receiver)
);

-- When alerts were last checked, so that their absence can be trusted.
create table sagadesk.alert_checks (
    is_only_row boolean primary key default true check (is_only_row),
    at          timestamptz not null
);
