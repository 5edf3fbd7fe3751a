CREATE TABLE IF NOT EXISTS sales (
    id          text PRIMARY KEY,
    amount      bigint NOT NULL,
    is_declined boolean NOT NULL,
    is_reserved boolean NOT NULL DEFAULT false
);
