-- The simulator works from memory, and reads this only when it starts.
CREATE TABLE IF NOT EXISTS objects (
    kind text NOT NULL,
    id   text NOT NULL,
    -- JSON, but not jsonb, which cannot hold a NUL that came in someone's metadata.
    body text NOT NULL,
    PRIMARY KEY (kind, id)
);
