create table sagadesk.bulk_actions (
    id         bigint generated always as identity primary key,
    action     text not null check (action in ('retry', 'archive', 'compensate')),
    items      text not null check (items in ('dead_letters', 'sagas')),
    title      text not null,
    state      text not null check (state in ('trial', 'running', 'paused', 'stopped', 'failed', 'cancelled', 'done')),
    -- Its counts and its pace.
    course     jsonb not null,
    -- It has items to send, or outcomes to wait for.
    is_busy    boolean not null,
    -- As they were when they confirmed it. Each item is acted on in their name.
    caller     jsonb not null,
    reason     text not null,
    started_at timestamptz not null,
    ended_at   timestamptz
) with (fillfactor = 50);
create index bulk_actions_busy on sagadesk.bulk_actions (id) where is_busy;

-- The set, frozen at the confirmation.
create table sagadesk.bulk_items (
    bulk_id     bigint not null,
    place       integer not null,
    -- A dead letter or a saga, and its version at the time.
    target      uuid not null,
    version     bigint not null,
    order_id    text collate "C",
    state       text not null check (state in (
                    'waiting', 'sent', 'succeeded', 'accepted', 'requested', 'refused', 'failed', 'skipped', 'freed')),
    why         text,
    sent_at     timestamptz,
    -- How its saga stood once it was sent, to tell whether it has advanced since.
    mark        bigint not null default 0,
    was_forward boolean not null default false,
    primary key (bulk_id, state, place)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
create unique index bulk_items_taken_once on sagadesk.bulk_items (target) where state in ('waiting', 'sent');
