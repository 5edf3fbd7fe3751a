CREATE SEQUENCE IF NOT EXISTS order_numbers START 7001;

CREATE TABLE IF NOT EXISTS wholesale_order (
    order_no     text PRIMARY KEY DEFAULT 'W-' || nextval('order_numbers'),
    account      integer NOT NULL,
    total        numeric(10, 2) NOT NULL,
    lines        jsonb NOT NULL,
    placed_at    timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS fulfilment (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    order_no   text NOT NULL REFERENCES wholesale_order,
    phase      text NOT NULL,
    started_at timestamptz NOT NULL,
    moved_at   timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS outgoing (
    seq        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id   uuid NOT NULL DEFAULT gen_random_uuid(),
    topic      text NOT NULL,
    body       jsonb NOT NULL,
    status     text NOT NULL DEFAULT 'NEW',
    tries      integer NOT NULL DEFAULT 0,
    last_error text,
    queued_at  timestamptz NOT NULL,
    touched_at timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS money_move (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_no text NOT NULL REFERENCES wholesale_order,
    kind     text NOT NULL,
    cents    bigint NOT NULL,
    key      text UNIQUE,
    made_at  timestamptz NOT NULL
);

-- An order is paid when it is placed. Its pallet is then picked, and its freight booked.
CREATE OR REPLACE FUNCTION place_order(at timestamptz) RETURNS text LANGUAGE sql AS $$
    WITH basket AS (SELECT 12 * (1 + floor(random() * 8))::integer AS quantity),
    placed AS (
        INSERT INTO wholesale_order (account, total, lines, placed_at)
        SELECT 1 + floor(random() * 40), quantity * 10.80,
               jsonb_build_array(jsonb_build_object('sku', 'MUG-STONEWARE', 'quantity', quantity)), at
        FROM basket RETURNING *
    ),
    paid AS (
        INSERT INTO money_move (order_no, kind, cents, made_at)
        SELECT order_no, 'charge', total * 100, at + interval '1 s' FROM placed
    ),
    begun AS (
        INSERT INTO fulfilment (order_no, phase, started_at, moved_at) SELECT order_no, 'PICKING', at, at FROM placed
    )
    INSERT INTO outgoing (topic, body, queued_at, touched_at)
    SELECT 'PickPallet', jsonb_build_object('order', jsonb_build_object('id', order_no)), at, at FROM placed
    RETURNING body #>> '{order,id}'
$$;

-- Sends what is waiting, and moves each order on. While the freight carrier is down, its bookings fail for good.
CREATE OR REPLACE FUNCTION work(at timestamptz, is_carrier_down boolean) RETURNS void LANGUAGE sql AS $$
    WITH tried AS (
        UPDATE outgoing SET
            status = CASE WHEN is_carrier_down AND topic = 'BookFreight' THEN 'FAILED' ELSE 'SENT' END,
            last_error = CASE WHEN is_carrier_down AND topic = 'BookFreight'
                              THEN 'Freight carrier answered 503 for ' || (body #>> '{order,id}') END,
            tries = tries + CASE WHEN is_carrier_down AND topic = 'BookFreight' THEN 5 ELSE 1 END,
            touched_at = at
        WHERE status = 'NEW' RETURNING *
    ),
    moved AS (
        UPDATE fulfilment SET phase = CASE topic WHEN 'PickPallet' THEN 'AWAITING_FREIGHT' ELSE 'DONE' END, moved_at = at
        FROM tried WHERE status = 'SENT' AND order_no = body #>> '{order,id}'
    )
    INSERT INTO outgoing (topic, body, queued_at, touched_at)
    SELECT 'BookFreight', body, at, at FROM tried WHERE topic = 'PickPallet'
$$;

-- A morning's trade, with a short outage of the carrier near its end.
CREATE OR REPLACE FUNCTION make_history() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    at timestamptz;
BEGIN
    FOR at IN SELECT now() - minutes * interval '1 min' FROM generate_series(650, 10, -16) minutes LOOP
        PERFORM place_order(at);
        PERFORM work(at + interval '40 s', false);
        PERFORM work(at + interval '95 s', now() - at BETWEEN interval '20 min' AND interval '50 min');
    END LOOP;
END $$;
