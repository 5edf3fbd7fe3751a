create table if not exists sagadesk_replies (
    key         text primary key,
    -- Null where an undo came first, and left a refusal for its action, whatever that turns out to hold.
    fingerprint bytea,
    -- Null only inside the transaction that has claimed the key.
    status      integer,
    body        json,
    created_at  timestamptz not null default now(),
    check ((status is null) = (body is null))
);
