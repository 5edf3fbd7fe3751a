create table sagadesk.reconciliations (
    id          bigint generated always as identity primary key,
    provider    text not null,
    source      text not null check (source in ('schedule', 'provider', 'file')),
    file_name   text,
    -- As asked for. A file with none speaks for the stretch that its lines show.
    period_from timestamptz,
    period_to   timestamptz,
    state       text not null check (state in ('needs_columns', 'running', 'done', 'failed')),
    percent     smallint not null default 0,
    started_at  timestamptz not null,
    started_by  text,
    -- While it runs, its last sign of life. Afterwards, its end.
    seen_at     timestamptz not null,
    question    jsonb check ((question is not null) = (state = 'needs_columns')),
    report      jsonb check ((report is not null) = (state = 'done')),
    problem     text -- personal
);
create index reconciliations_by_schedule on sagadesk.reconciliations (provider, started_at) where source = 'schedule';
create index reconciliations_unfinished on sagadesk.reconciliations (state) where state in ('needs_columns', 'running');

-- A file, for as long as it waits for a person to pick its columns.
create table sagadesk.statement_parts (
    run_id bigint not null references sagadesk.reconciliations,
    part   integer not null,
    bytes  bytea not null, -- personal
    primary key (run_id, part)
);

create table sagadesk.statement_layouts (
    provider    text not null,
    fingerprint text not null,
    columns     jsonb not null,
    primary key (provider, fingerprint)
);

-- A run can add a million of these, so they have no foreign keys.
create table sagadesk.differences (
    id         bigint generated always as identity primary key,
    -- A digest of its provider, kind, subject and amounts. Until it is gone, no run adds it again.
    key        uuid not null,
    provider   text not null,
    kind       text not null check (kind in (
                   'no_order', 'no_charge', 'charged_twice', 'amount_differs', 'refund_only_theirs',
                   'refund_only_ours', 'money_kept')),
    payment_id uuid,
    reference  text collate "C",
    currency   text not null,
    began_at   timestamptz,
    settled_at timestamptz,
    -- It is in a charge's running total of refunds.
    is_in_total boolean not null,
    -- The latest moment that the record which showed it could know of.
    as_of      timestamptz,
    case_id    bigint not null,
    found_by   bigint not null,
    gone_by    bigint
);
create unique index differences_once on sagadesk.differences (key) where gone_by is null;

-- The differences that each run saw: a row for each that was known, and one for the span of those that it added.
create table sagadesk.run_differences (
    run_id   bigint not null,
    first_id bigint not null,
    last_id  bigint not null,
    primary key (run_id, last_id)
);
