create table sagadesk.source_queries (
    id           integer generated always as identity primary key,
    source       text not null,
    name         text not null,
    kind         text not null check (kind in ('orders', 'sagas', 'outbox', 'inbox', 'dead_letters', 'payments')),
    -- Of all that decides how a row is understood. When it changes, the import starts again.
    fingerprint  bigint not null,
    -- The last key that the import has stored or, after that, the sweep has seen.
    read_after   text,
    imported     bigint not null default 0,
    expected     bigint,
    is_imported  boolean not null default false,
    -- It is a preset's, and the source does not have its table.
    is_absent    boolean not null default false,
    -- The moment up to which the source's changes have been looked for.
    read_at      timestamptz,
    -- When an instance last had it in its config.
    tried_at     timestamptz not null,
    problem      text, -- personal
    row_problem  text, -- personal
    -- The digests of relayed rows that the desk has, and that the source may not have let go of.
    taken_over   bigint[] not null default '{}',
    unique (source, name, kind)
) with (fillfactor = 30);

-- What was last seen of each row of each query.
create table sagadesk.source_rows (
    query_id   integer not null,
    key        text collate "C" not null,
    -- The message or saga that stands for it.
    id         uuid,
    digest     bigint not null,
    -- Of the parts whose change is worth a timeline entry.
    mark       bigint not null,
    state      text not null,
    is_open    boolean not null,
    is_gone    boolean not null,
    order_id   text collate "C",
    message_id text collate "C",
    primary key (query_id, key)
);
create unique index source_rows_by_id on sagadesk.source_rows (id) where id is not null;
create index source_rows_open on sagadesk.source_rows (query_id, key) where is_open;
create index source_rows_open_by_order on sagadesk.source_rows (order_id) where is_open;
create index source_rows_open_by_message on sagadesk.source_rows (message_id) where is_open;

-- The orders beside which a source's message, correlation and trace ids have been seen.
create table sagadesk.order_clues (
    -- A digest, which keeps an index of random ids small.
    digest   bigint not null,
    kind     text not null check (kind in ('message_id', 'correlation_id', 'trace_id', 'order_number', 'charge')),
    order_id text collate "C" not null,
    primary key (digest, order_id)
);

-- The clues of rows whose order is not known yet.
create table sagadesk.stray_clues (
    clue     text collate "C" not null,
    kind     text not null,
    query_id integer not null,
    key      text collate "C" not null,
    primary key (query_id, key, clue)
);
create index stray_clues_by_clue on sagadesk.stray_clues (clue);

-- What a person has asked of a source. It commits with its audit record, before the source is touched.
create table sagadesk.source_writes (
    id         bigint generated always as identity primary key,
    query_id   integer not null references sagadesk.source_queries,
    key        text collate "C" not null,
    action     text not null check (action in ('retry', 'discard', 'compensate')),
    state      text not null check (state in ('asked', 'committing', 'followed', 'ended')),
    -- Of the row as the person saw it.
    digest     bigint not null,
    mark       bigint not null,
    -- The message that carries it, where it goes to an address.
    call_id    uuid,
    -- The source's transaction, noted before its commit, so that after a crash the source can say what became of it.
    their_xid  bigint,
    row_before text, -- personal
    has_failed boolean not null default false,
    since      timestamptz not null
);
create unique index source_writes_one_at_a_time on sagadesk.source_writes (query_id, key)
    where state in ('asked', 'committing');
create index source_writes_by_row on sagadesk.source_writes (query_id, key, id);
create index source_writes_unended on sagadesk.source_writes (query_id) where state <> 'ended';
