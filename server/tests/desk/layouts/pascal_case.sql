-- A shop with quoted PascalCase tables in a schema of their own, UUID keys, decimal money and zoneless UTC times.
--
-- aaaaaaaa-0000-4000-8000-000000000001  19.90 USD. Saga completed. Charged. Its message was processed.
-- aaaaaaaa-0000-4000-8000-000000000002  250.00 USD. Saga waiting for payment for an hour. Message not processed.
-- aaaaaaaa-0000-4000-8000-000000000003  75.25 USD. Saga failed. Charged, and 25.25 refunded. A dead inbox message.

create schema "Sales";
create table "__EFMigrationsHistory" ("MigrationId" text primary key);

create table "Sales"."Order" (
    "Id" uuid primary key, "CustomerEmail" text, "CustomerName" text, "TotalAmount" numeric(18, 2) not null,
    "CurrencyCode" varchar(3) not null default 'USD', "Items" jsonb default '[{"sku": "LAMP", "quantity": 1}]',
    "CreatedOnUtc" timestamp not null default timezone('utc', now() - interval '1 hour'));
insert into "Sales"."Order" ("Id", "CustomerEmail", "CustomerName", "TotalAmount") values
    ('aaaaaaaa-0000-4000-8000-000000000001', 'first@example.com', 'First Customer', 19.90),
    ('aaaaaaaa-0000-4000-8000-000000000002', 'second@example.com', 'Second Customer', 250),
    ('aaaaaaaa-0000-4000-8000-000000000003', 'third@example.com', 'Third Customer', 75.25);

create table "Sales"."SagaStatuses" ("Id" int primary key, "Name" text not null);
insert into "Sales"."SagaStatuses" values (10, 'AwaitingPayment'), (20, 'Completed'), (30, 'Faulted');

-- The saga shares its order's id, and no name says so.
create table "Sales"."OrderSagas" (
    "Id" uuid primary key, "StatusId" int not null references "Sales"."SagaStatuses",
    "UpdatedOnUtc" timestamp not null default timezone('utc', now() - interval '1 hour'));
insert into "Sales"."OrderSagas" ("Id", "StatusId") values
    ('aaaaaaaa-0000-4000-8000-000000000001', 20), ('aaaaaaaa-0000-4000-8000-000000000002', 10),
    ('aaaaaaaa-0000-4000-8000-000000000003', 30);

create table "Sales"."OutboxMessages" (
    "Id" uuid primary key default gen_random_uuid(), "Type" text not null, "Content" text not null, "Error" text,
    "OccurredOnUtc" timestamp not null default timezone('utc', now() - interval '1 hour'),
    "ProcessedOnUtc" timestamp);
insert into "Sales"."OutboxMessages" ("Type", "Content", "ProcessedOnUtc") values
    ('OrderPlaced', '{"Order": {"Id": "aaaaaaaa-0000-4000-8000-000000000001"}}', now() at time zone 'utc'),
    ('OrderPlaced', '{"Order": {"Id": "aaaaaaaa-0000-4000-8000-000000000002"}}', null);

create table "Sales"."InboxMessages" (
    "MessageId" uuid primary key default gen_random_uuid(), "Type" text, "Payload" bytea, "Status" smallint not null,
    "Error" text, "ReceivedOnUtc" timestamp not null default timezone('utc', now() - interval '1 hour'),
    "ProcessedOnUtc" timestamp);
insert into "Sales"."InboxMessages" ("Type", "Payload", "Status", "Error", "ProcessedOnUtc") values
    ('StockReserved', '{"OrderId": "aaaaaaaa-0000-4000-8000-000000000001"}', 1, null, now() at time zone 'utc'),
    ('StockReserved', '{"OrderId": "aaaaaaaa-0000-4000-8000-000000000002"}', 0, null, null),
    ('ShipmentFailed', '{"OrderId": "aaaaaaaa-0000-4000-8000-000000000003"}', 2, 'no handler', null);

create table "Sales"."PaymentTransactions" (
    "Id" int primary key, "OrderId" uuid not null, "Kind" text not null, "Status" text not null,
    "Amount" numeric(18, 2) not null, "ProviderReference" text,
    "CreatedOnUtc" timestamp not null default timezone('utc', now() - interval '1 hour'));
insert into "Sales"."PaymentTransactions" values
    (1, 'aaaaaaaa-0000-4000-8000-000000000001', 'Authorization', 'Succeeded', 19.90, 'auth-1'),
    (2, 'aaaaaaaa-0000-4000-8000-000000000001', 'Capture', 'Succeeded', 19.90, 'psp-1'),
    (3, 'aaaaaaaa-0000-4000-8000-000000000003', 'Capture', 'Succeeded', 75.25, 'psp-3'),
    (4, 'aaaaaaaa-0000-4000-8000-000000000003', 'Refund', 'Succeeded', -25.25, 'psp-4');
