-- Frameworks that have presets, side by side, cut down to the columns that the presets read. There is no orders table.
--
-- M-1  MassTransit in snake_case with no SQL transport: a saga in AwaitingPayment, and a message in the outbox.
-- M-2  A MassTransit saga in Final.
-- W-1  A Wolverine saga, beside an empty outbox.
-- C-1  CAP in a schema of another name, with local times in Tokyo: a message that has failed for good.
-- A-1  A DBOS 2 workflow in ERROR, whose first argument is the order id.

create table outbox_message (
    sequence_number bigserial primary key, message_id uuid, correlation_id uuid, message_type text, body text,
    headers text, sent_time timestamptz, destination_address text, inbox_message_id uuid, outbox_id uuid);
insert into outbox_message (message_id, message_type, body, sent_time)
values (gen_random_uuid(), 'urn:message:Shop:Charge', '{"message": {"orderId": "M-1"}}', now());
create table outbox_state (outbox_id uuid primary key, lock_id uuid, created timestamptz, delivered timestamptz);
create table inbox_state (
    id bigserial primary key, message_id uuid, consumer_id uuid, received timestamptz, receive_count int,
    consumed timestamptz);
create table order_state (correlation_id uuid primary key, current_state text, order_id text);
insert into order_state values (gen_random_uuid(), 'AwaitingPayment', 'M-1'), (gen_random_uuid(), 'Final', 'M-2');

create schema wolverine;
create table wolverine.wolverine_outgoing_envelopes (
    id uuid primary key, body bytea, message_type text, owner_id int, attempts int, destination text,
    deliver_by timestamptz);
create table wolverine.wolverine_control_messages (id uuid primary key, body bytea, status text, queue text);
create table wolverine.shipment_saga (
    id uuid primary key, body jsonb, version int, created timestamptz, last_modified timestamptz);
insert into wolverine.shipment_saga values (gen_random_uuid(), '{"OrderId": "W-1"}', 1, now(), now());

create schema bus;
create table bus.published (
    "Id" bigint primary key, "Version" text, "Name" text, "Content" text, "Retries" int, "Added" timestamp,
    "ExpiresAt" timestamp, "StatusName" text);
create table bus.received (like bus.published including all, "Group" text);
create table bus.sent_last_year (like bus.published);
insert into bus.published
values (1, 'v1', 'order.placed', '{"Value": {"OrderId": "C-1"}}', 50, now() at time zone 'Asia/Tokyo', null, 'Failed');
do $$ begin execute format('alter database %I set timezone = %L', current_database(), 'Asia/Tokyo'); end $$;

create schema dbos;
create table dbos.workflow_status (
    workflow_uuid text primary key, status text, name text, queue_name text, inputs text, error text,
    recovery_attempts bigint, parent_workflow_id text, workflow_deadline_epoch_ms bigint, created_at bigint,
    updated_at bigint);
create table dbos.operation_outputs (
    workflow_uuid text, function_id int, function_name text, error text, started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint, primary key (workflow_uuid, function_id));
create table dbos.workflow_events (workflow_uuid text primary key, message text, topic text, status text);
-- The pickle is {"args": ("A-1",), "kwargs": {}}.
insert into dbos.workflow_status (workflow_uuid, status, name, inputs, created_at, updated_at)
values (gen_random_uuid(), 'ERROR', 'checkout', 'gASVHwAAAAAAAAB9lCiMBGFyZ3OUjANBLTGUhZSMBmt3YXJnc5R9lHUu',
        1767225600000, 1767225600000);
