-- Every service has this table in its own database.
CREATE TABLE IF NOT EXISTS replies (
    key         text PRIMARY KEY,
    -- Null where an undo came first and left a refusal for its action, whatever that turns out to hold.
    fingerprint bytea,
    -- Null only inside the transaction that claimed the key.
    status      integer,
    body        jsonb,
    CHECK ((status IS NULL) = (body IS NULL))
);
