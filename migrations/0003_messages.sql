create table sagadesk.messages (
    id          uuid primary key,
    order_id    text collate "C",
    saga_id     uuid,
    type        text not null,
    -- The name under which the config holds its address, secrets and pacing.
    route       text collate "C" not null,
    service     text not null,
    caused_by   uuid,
    created_at  timestamptz not null,
    traceparent text not null,
    -- For one that was made elsewhere: its MessageId there or, failing that, its row's key.
    their_id    text,
    body        bytea, -- personal
    -- For one that was taken from a broker: its key and headers.
    wrapping    bytea  -- personal
);
create index lone_messages_by_order on sagadesk.messages (order_id) where saga_id is null and their_id is null;
create index messages_of_no_order on sagadesk.messages (created_at, id) where order_id is null;
-- A saga's messages differ from its own id only in the last six digits.
create function sagadesk.is_message_of(message uuid, saga uuid) returns boolean language sql immutable
    return message between saga and (left(saga::text, 30) || 'ffffff')::uuid;

-- A narrow queue beside the messages, so that vacuuming it costs the same however long history grows.
create table sagadesk.outbox (
    message_id    uuid primary key,
    route         text collate "C" not null,
    state         text not null check (state in ('queued', 'held', 'in_doubt', 'accepted', 'watching', 'attached')),
    -- The next attempt or, while leased, the end of the lease.
    due_at        timestamptz not null,
    -- The fencing token: only its holder may reschedule the row.
    lease         bigint,
    queued_at     timestamptz not null,
    first_sent_at timestamptz,
    last_sent_at  timestamptz,
    sends         integer not null,
    failures      integer not null,
    -- When an earlier step's hold lapses, after which the saga must renew it first.
    send_before   timestamptz,
    -- It is a bulk action's, and goes only when no live message is due.
    yields        boolean not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);
create index outbox_by_due on sagadesk.outbox (route, due_at);
-- A large backlog is of queued rows, and would hide the others.
create index outbox_by_state on sagadesk.outbox (state) where state <> 'queued';

-- The messages to destinations that are neither delivered nor discarded. Of those with one order and route, only the
-- first may be sent.
create table sagadesk.lines (
    message_id uuid primary key,
    order_id   text collate "C" not null,
    route      text collate "C" not null,
    place      bigint generated always as identity
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);
create index lines_in_turn on sagadesk.lines (order_id, route, place);

create table sagadesk.dead_letters (
    message_id uuid primary key references sagadesk.messages,
    order_id   text collate "C",
    state      text not null check (state in (
                   'open', 'retrying', 'archived', 'settled', 'withdrawn', 'discarded', 'gone')),
    cause      text not null, -- personal, where it is a source's
    -- A digest of its route, its service, its type and its error without the particulars.
    group_id   text collate "C" not null,
    attempts   integer not null,
    version    bigint not null default 1,
    died_at    timestamptz not null,
    -- When the desk learned of it, which for a source's can be much later.
    seen_at    timestamptz not null,
    detail     bytea -- personal
);
create index dead_letters_by_state on sagadesk.dead_letters (state, died_at, message_id);
create index dead_letters_by_time on sagadesk.dead_letters (died_at, message_id);
create index dead_letters_by_order on sagadesk.dead_letters (order_id);
create index dead_letters_by_group on sagadesk.dead_letters (state, group_id, died_at, message_id);
-- After an outage the planner's statistics are far off, so this asks in a way that only the index by order can answer.
-- It returns a set so that it is inlined.
create function sagadesk.has_open_dead_letter(of_order text) returns setof boolean language sql stable
begin atomic
    select bool_or(state = 'open') is true from sagadesk.dead_letters where order_id = of_order;
end;

-- A digest of each dead letter as a broker handed it over, since a broker may hand one over twice.
create table sagadesk.broker_receipts (
    digest uuid primary key
);

-- A group has a row once somebody has claimed it.
create table sagadesk.group_owners (
    group_id text collate "C" primary key,
    owner    text not null
);

-- What the instances last saw of each address. For display only: each instance paces itself.
create table sagadesk.destinations (
    address       text primary key,
    failing       text,
    failing_since timestamptz,
    down_since    timestamptz,
    latency_ms    integer,
    seen_at       timestamptz not null
);

-- Each address's calls by the minute, for the last hour.
create table sagadesk.destination_tallies (
    at         timestamptz not null,
    address    text not null,
    calls      bigint not null,
    failures   bigint not null,
    total_ms   bigint not null,
    slowest_ms bigint not null,
    primary key (at, address)
) with (fillfactor = 50);

create table sagadesk.pauses (
    address   text primary key,
    paused_by text not null,
    paused_at timestamptz not null
);
