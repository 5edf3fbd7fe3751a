CREATE TABLE IF NOT EXISTS bookings (
    parcel    bigint GENERATED ALWAYS AS IDENTITY (START WITH 730100001) PRIMARY KEY,
    key       text NOT NULL UNIQUE,
    order_id  text NOT NULL,
    postcode  text NOT NULL,
    cancelled boolean NOT NULL DEFAULT false
);

CREATE INDEX IF NOT EXISTS bookings_by_order ON bookings (order_id);
