-- The tables of frameworks that have no preset, cut down to the columns that matter. There is no orders table.
--
-- D-1  Debezium's example saga, ABORTING, and an event in a published outbox.
-- E-1  An Eventuate saga that has ended while compensating, and a published message.
-- R-1  A River job that was discarded.
-- N-1  An NServiceBus saga, and a message in the error queue.
-- S-1  A Symfony message in the failed queue.

create table outboxevent (id uuid primary key, aggregatetype text, aggregateid text, type text, payload jsonb);
create publication debezium for table outboxevent;
insert into outboxevent values (gen_random_uuid(), 'payment', gen_random_uuid(), 'REQUEST', '{"order-id": "D-1"}');
create table sagastate (
    id uuid primary key, type text, payload jsonb, currentstep text, stepstatus jsonb, sagastatus text);
insert into sagastate values (gen_random_uuid(), 'order-placement', '{"order-id": "D-1"}', 'payment', '{}', 'ABORTING');
create table consumedmessage (eventid uuid primary key, timeofreceiving timestamptz);

create schema eventuate;
create table eventuate.message (
    id text primary key, destination text, headers text, payload text, published smallint default 0,
    creation_time bigint);
insert into eventuate.message
values ('0001-ab', 'stock', '{"command_type": "Reserve", "x": "\u0000"}', '{"orderId": "E-1"}', 1, 1767225600000);
create table eventuate.received_messages (
    consumer_id text, message_id text, creation_time bigint, published smallint default 0,
    primary key (consumer_id, message_id));
create table eventuate.saga_instance (
    saga_type text, saga_id text, state_name text, end_state boolean, compensating boolean, failed boolean,
    saga_data_json text, primary key (saga_type, saga_id));
insert into eventuate.saga_instance
values ('CreateOrder', '0002-ab', '{"currentlyExecuting": -1}', true, true, false, '{"orderId": "E-1"}');
create table eventuate.saga_lock_table (target text primary key, saga_type text, saga_id text);
create table eventuate.saga_stash_table (message_id text primary key, saga_id text, message_payload text);

create type river_job_state as enum ('available', 'running', 'retryable', 'completed', 'cancelled', 'discarded');
create table river_job (
    id bigserial primary key, kind text, queue text, args jsonb, state river_job_state, attempt smallint,
    errors jsonb[], created_at timestamptz, scheduled_at timestamptz, finalized_at timestamptz);
insert into river_job
values (1, 'ship', 'default', '{"order_id": "R-1"}', 'discarded', 25,
        array['{"error": "no"}'::jsonb], now(), now(), now());

create table "Sales_ShippingPolicy" (
    "Id" uuid primary key, "Metadata" text, "Data" jsonb, "SagaTypeVersion" text, "Correlation_OrderId" text);
insert into "Sales_ShippingPolicy" values (gen_random_uuid(), '{}', '{"IsBilled": true}', '1.0', 'N-1');
create table error (id uuid primary key, headers text, body bytea, seq serial unique);
insert into error values (
    gen_random_uuid(), '{"NServiceBus.MessageId": "n-7", "NServiceBus.ExceptionInfo.Message": "boom"}',
    '{"OrderId": "N-1"}');

create table messenger_messages (
    id bigserial primary key, body text, headers text, queue_name text, created_at timestamp, available_at timestamp,
    delivered_at timestamp);
insert into messenger_messages (body, headers, queue_name, created_at, available_at)
values ('O:4:\"Ship\":1:{s:13:\"\0Ship\0orderId\";s:3:\"S-1\";}', '[]', 'failed', '2026-01-01', '2026-01-01');
