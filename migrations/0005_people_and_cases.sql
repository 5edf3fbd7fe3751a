create table sagadesk.people (
    name          text primary key,
    roles         text[] not null check (cardinality(roles) > 0 or sso_subject is not null),
    password_hash text check (password_hash is null or sso_subject is null),
    -- Who they are to the identity provider, which then decides their roles.
    sso_issuer    text,
    sso_subject   text check ((sso_subject is null) = (sso_issuer is null)),
    vouched_at    timestamptz, -- their last single sign-on
    time_zone     text not null default 'UTC',
    disabled      boolean not null default false,
    version       bigint not null default 1,
    created_at    timestamptz not null
);
create unique index people_by_folded_name on sagadesk.people (lower(name));
create unique index people_by_subject on sagadesk.people (sso_issuer, sso_subject);

-- Each time that someone let a person in, or let them do more.
create table sagadesk.grants (
    person   text not null references sagadesk.people,
    action   text not null,
    at       timestamptz not null,
    given_by text not null,
    -- Everyone who could have been behind it: the giver, their token's makers, and whoever let those in.
    givers   text[] not null
);
create index grants_by_person on sagadesk.grants (person, at);
create trigger append_only before update or delete or truncate on sagadesk.grants
    for each statement execute function sagadesk.refuse_change();

-- Every secret that lets its bearer in. Only its SHA-256 is kept.
create table sagadesk.credentials (
    id          uuid primary key,
    kind        text not null check (kind in ('token', 'sign_in', 'password_link', 'first_admin_link')),
    secret_hash bytea not null unique,
    name        text not null,
    person      text references sagadesk.people,
    role        text check ((role is not null) = (kind = 'token')),
    created_at  timestamptz not null,
    created_by  text not null,
    -- Everyone who has seen a token's secret: its maker, and the makers of the token that they made it with.
    makers      text[] not null,
    expires_at  timestamptz,
    revoked_at  timestamptz
);
create index credentials_by_person on sagadesk.credentials (person);

create table sagadesk.cases (
    id          bigint generated always as identity primary key,
    order_id    text collate "C",
    saga_id     uuid,
    step        smallint,
    kind        text not null check (kind in (
                    'undo_failed', 'refund_failed', 'refused_past_no_return', 'charge_unknown',
                    'hold_keeps_lapsing', 'hold_expiring', 'over_refunded', 'conflict', 'difference', 'reported',
                    'question', 'stranded')),
    title       text not null, -- personal, where a person or a service wrote it
    owner       text,
    ticket_url  text,
    version     bigint not null default 1,
    opened_at   timestamptz not null,
    opened_by   text,
    resolution  text check (resolution in ('done', 'not_done', 'not_needed', 'mended', 'overtaken', 'gone')),
    resolved_at timestamptz,
    resolved_by text,
    check ((resolution is null) = (resolved_at is null))
);
create unique index cases_open_once on sagadesk.cases (saga_id, step, kind) where resolution is null and saga_id is not null;
create index cases_open on sagadesk.cases (id) where resolution is null;
create index cases_by_order on sagadesk.cases (order_id) where order_id is not null;
create index cases_by_owner on sagadesk.cases (owner, id) where owner is not null;
create index cases_by_opener on sagadesk.cases (opened_by, id) where opened_by is not null;

create table sagadesk.audit (
    id       bigint generated always as identity primary key,
    at       timestamptz not null,
    actor    text not null,
    action   text not null,
    target   text not null,
    order_id text collate "C",
    summary  text not null,
    -- Names one submission of a form, so that a double click acts once.
    once     text,
    -- Of what was asked for, to tell a repeat from a reused key.
    fingerprint bigint not null,
    -- It made a request, and did nothing more.
    needed_approval boolean not null default false
);
create unique index audit_once on sagadesk.audit (actor, once) where once is not null;
create index audit_by_order on sagadesk.audit (order_id, id) where order_id is not null;
create index audit_by_time on sagadesk.audit (at, id);
create index audit_by_actor on sagadesk.audit (actor, id);
create index audit_by_action on sagadesk.audit (action, id);
create trigger append_only before update or truncate on sagadesk.audit
    for each statement execute function sagadesk.refuse_change();
create trigger removed_only_by_retention before delete on sagadesk.audit
    for each statement when (current_setting('sagadesk.retention', true) is distinct from 'on')
    execute function sagadesk.refuse_change();
create trigger kept_for_a_year before delete on sagadesk.audit
    for each row when (old.at > now() - interval '365 days') execute function sagadesk.refuse_change();

create table sagadesk.audit_reasons (
    audit_id bigint primary key references sagadesk.audit,
    reason   text not null -- personal
);
-- Such a reason is the action's whole content, and goes with its order.
create function sagadesk.is_free_text(action text) returns boolean language sql immutable
    return action in ('note', 'note_case', 'open_case', 'ask_on_call');
