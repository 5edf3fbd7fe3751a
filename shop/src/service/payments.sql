-- Nothing here is unique by order, so that a second charge under another key shows in the books.
CREATE TABLE IF NOT EXISTS charges (
    reference text PRIMARY KEY,
    key       text NOT NULL UNIQUE,
    order_id  text NOT NULL,
    amount    bigint NOT NULL CHECK (amount > 0),
    currency  text NOT NULL,
    state     text NOT NULL CHECK (state IN ('pending', 'succeeded', 'cancelled')),
    refunded  bigint NOT NULL DEFAULT 0 CHECK (refunded BETWEEN 0 AND amount)
);

CREATE TABLE IF NOT EXISTS refunds (
    reference text PRIMARY KEY,
    charge    text NOT NULL REFERENCES charges,
    amount    bigint NOT NULL CHECK (amount > 0)
);

CREATE INDEX IF NOT EXISTS charges_by_order ON charges (order_id);
CREATE INDEX IF NOT EXISTS refunds_by_charge ON refunds (charge);
