CREATE SEQUENCE IF NOT EXISTS order_numbers START WITH 10001;

CREATE TABLE IF NOT EXISTS orders (
    id          text PRIMARY KEY DEFAULT 'A-' || nextval('order_numbers'),
    customer_id text NOT NULL,
    sku         text NOT NULL,
    quantity    integer NOT NULL CHECK (quantity > 0),
    amount      bigint NOT NULL CHECK (amount > 0),
    currency    text NOT NULL,
    placed_at   timestamptz NOT NULL DEFAULT now()
);

-- No foreign key: a checkout can also be started at the desk, under an order id that the shop never issued.
CREATE TABLE IF NOT EXISTS confirmations (
    key      text PRIMARY KEY,
    order_id text NOT NULL
);

CREATE INDEX IF NOT EXISTS confirmations_by_order ON confirmations (order_id);
