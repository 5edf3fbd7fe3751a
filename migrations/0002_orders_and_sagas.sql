-- The tables that every saga writes have no foreign keys: each would cost a lookup and a lock per row,
-- and one transaction writes both ends. Columns marked "personal" may be erased.

create table sagadesk.orders (
    id          text collate "C" primary key,
    -- The id as it is searched for: trimmed, in lower case, without a leading '#'.
    folded_id   text collate "C" not null,
    placed_at   timestamptz not null,
    amount      bigint check (amount >= 0),
    currency    text,
    customer_id text collate "C",
    email       text collate "C", -- personal, in lower case
    name        text,             -- personal
    items       bytea,            -- personal
    -- For an order that began in a source: the one whose `orders` query has it, or else the first to name it.
    source      text,
    is_listed   boolean not null default false, -- by an `orders` query
    their_state text,
    check ((amount is null) = (currency is null))
);
create index orders_by_folded_id on sagadesk.orders (folded_id);
create index orders_by_id_ending on sagadesk.orders (reverse(folded_id));
create index orders_by_time on sagadesk.orders (placed_at, id);
create index orders_by_day_and_total on sagadesk.orders (date_bin('1 day', placed_at, 'epoch'), currency, amount, placed_at)
    include (id) where currency is not null;
create index orders_by_email on sagadesk.orders (email, placed_at) where email is not null;
create index orders_by_customer on sagadesk.orders (lower(customer_id), placed_at) where customer_id is not null;

-- The orders whose personal data is erased, and must not come back from a source.
create table sagadesk.erasures (
    order_id     text collate "C" primary key,
    at           timestamptz not null,
    -- By which the customer's earlier orders are known, if a source lists them only later.
    email_digest bigint
);
create index erasures_by_email on sagadesk.erasures (email_digest);
create function sagadesk.email_digest(email text) returns bigint language sql stable strict
    return ('x' || left(encode(sha256(convert_to(email, 'utf8')), 'hex'), 16))::bit(64)::bigint;

-- The steps that a saga started with, keyed by their hash, so that editing the config reinterprets nothing.
create table sagadesk.definitions (
    id         bigint primary key,
    definition jsonb not null
);

create table sagadesk.sagas (
    id              uuid primary key, -- sorts by start time
    order_id        text collate "C" not null,
    name            text collate "C" not null,
    definition_id   bigint not null,
    state           text not null check (state in (
                        'running', 'waiting', 'compensating', 'needs_attention',
                        'completed', 'compensated', 'resolved')),
    progress        json not null,
    version         bigint not null,
    amount          bigint,
    currency        text,
    started_at      timestamptz not null,
    state_since     timestamptz not null,
    -- The message that it waits on, by its type and its route. A source's saga has only the first.
    -- An index on either would make every step write to all the indexes.
    at_step         text,
    at_route        text collate "C",
    -- No later than the next deadline. It seldom moves, so most updates touch no index.
    wake_at         timestamptz,
    idempotency_key text collate "C",
    fingerprint     bigint not null, -- of the start request, to tell a repeat from a reused key
    traceparent     text collate "C", -- the caller's; without one, the saga's id is the trace id
    adopts          text collate "C", -- a payment that the shop's own checkout began
    is_ledger       boolean not null, -- it only guards the money of a charge that a source has made
    payment_method  text,  -- personal
    input           bytea, -- personal
    results         bytea, -- personal
    -- `step_label(at_step)` once it has been seen to rest there, and empty until then. This one has an index.
    filed_under     text collate "C" not null default ''
) with (fillfactor = 80);
create unique index sagas_by_order on sagadesk.sagas (order_id, name, idempotency_key) nulls not distinct;
-- A saga that did not start here has a key that begins with a control character, and is never looked up by it.
create unique index sagas_by_key on sagadesk.sagas (idempotency_key) where idempotency_key >= ' ';
create unique index sagas_by_adopted_payment on sagadesk.sagas (adopts) where adopts is not null;
create index sagas_by_state on sagadesk.sagas (state, id);
create index sagas_by_name on sagadesk.sagas (name, id) where not is_ledger;
-- Its collation and its predicate keep `sagas_by_state` from standing in for it, which the planner would often prefer.
create index sagas_by_step on sagadesk.sagas (filed_under, state collate "C", id, name)
    where state not in ('completed', 'compensated', 'resolved');
create function sagadesk.step_label(step text) returns text language sql immutable
    return 'at ' || left(coalesce(step, ''), 400);
-- After an outage, this holds all that the sums need.
create index stuck_sagas on sagadesk.sagas (order_id) include (amount, currency, state_since)
    where state = 'needs_attention';
create index sagas_by_wake on sagadesk.sagas (wake_at) where wake_at is not null;
create index sagas_by_trace on sagadesk.sagas (substr(traceparent, 4, 32)) where traceparent is not null;

-- How many sagas entered and left each state, so that no page counts the sagas table.
create table sagadesk.saga_tallies (
    span    text not null check (span in ('minute', 'hour', 'ever')),
    at      timestamptz not null,
    state   text not null,
    shard   smallint not null, -- lets concurrent commits update different rows
    entered bigint not null,
    exited  bigint not null,
    primary key (span, at, state, shard)
) with (fillfactor = 50);

create table sagadesk.timeline (
    order_id   text collate "C" not null,
    id         bigint not null,
    at         timestamptz not null,
    saga_id    uuid,
    message_id uuid,
    event      json not null,
    primary key (order_id, id)
);
create sequence sagadesk.timeline_ids owned by sagadesk.timeline.id;
create trigger append_only before update or truncate on sagadesk.timeline
    for each statement execute function sagadesk.refuse_change();
create trigger removed_only_by_retention before delete on sagadesk.timeline
    for each statement when (current_setting('sagadesk.retention', true) is distinct from 'on')
    execute function sagadesk.refuse_change();
create trigger kept_for_a_week before delete on sagadesk.timeline
    for each row when (old.at > now() - interval '7 days') execute function sagadesk.refuse_change();

-- An entry's reply, error text or note, apart from the entry so that it can be erased.
create table sagadesk.timeline_details (
    order_id text collate "C" not null,
    entry_id bigint not null,
    detail   bytea not null, -- personal
    primary key (order_id, entry_id)
);
