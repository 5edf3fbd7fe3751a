CREATE TABLE IF NOT EXISTS products (
    sku     text PRIMARY KEY,
    on_hand bigint NOT NULL CHECK (on_hand >= 0)
);

CREATE TABLE IF NOT EXISTS reservations (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key      text NOT NULL,
    order_id text NOT NULL,
    sku      text NOT NULL,
    quantity bigint NOT NULL CHECK (quantity > 0),
    released boolean NOT NULL DEFAULT false
);

CREATE INDEX IF NOT EXISTS reservations_by_key ON reservations (key);
CREATE INDEX IF NOT EXISTS reservations_by_order ON reservations (order_id);
