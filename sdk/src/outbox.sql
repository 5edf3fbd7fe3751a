-- Insert a row in the transaction that makes your change, and sagadesk delivers it. Its config needs:
--
--   [sources.NAME]
--   url = "postgres://USER@HOST/DATABASE"    # may select from this table and delete from it
--   preset = "sagadesk"
--   writes = true
--
--   [destinations.DESTINATION]
--   url = "https://HOST/PATH"
create table if not exists sagadesk_outbox (
    id          bigint generated always as identity primary key,
    message_id  text not null default gen_random_uuid() check (length(message_id) between 1 and 200),
    order_id    text check (octet_length(order_id) between 1 and 200),
    destination text not null,
    type        text not null,
    -- Unlike jsonb, it keeps the text as it was written.
    payload     json not null,
    traceparent text,
    created_at  timestamptz not null default clock_timestamp()
);
