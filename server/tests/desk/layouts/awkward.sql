-- Prefixes, reserved words, camelCase, a two-part key, partitions, epoch times, and names that need quoting.
-- No column says what currency or unit the money is in, so neither totals nor payments can be read.
--
-- 501  Saga DONE. Its message was published.
-- 502  Saga in a state whose name has quotes and a line break. Its message is unpublished.
-- 503  Saga BROKEN. A dead letter whose payload is PHP-serialised.

create table "order" (id int primary key, "userId" int, "user" text, total int not null, "orderDate" date not null);
insert into "order" values
    (501, 7, 'x', 45, current_date), (502, 8, 'y', 120, current_date), (503, 7, 'x', 9, current_date);

create type saga_state as enum ('DONE', 'BROKEN', 'ROLLING_BACK', E'it''s "odd"\n[sources.x]');
create table tbl_saga (
    tenant text, saga_no int, saga_state saga_state not null, "orderId" text, "updatedAt" bigint not null,
    primary key (tenant, saga_no));
insert into tbl_saga
select 'eu', id - 500, state::saga_state, id, extract(epoch from now() - interval '1 hour') * 1000
from (values (501, 'DONE'), (502, E'it''s "odd"\n[sources.x]'), (503, 'BROKEN')) sagas (id, state);

create table tbl_outbox (
    id bigint, aggregate_type text not null, aggregate_id text not null, "type" text, "data" json,
    "isPublished" boolean not null, "createdAt" timestamptz not null default now() - interval '1 hour',
    primary key (id, "createdAt")) partition by range ("createdAt");
create table tbl_outbox_old partition of tbl_outbox for values from (minvalue) to ('2020-01-01');
create table tbl_outbox_new partition of tbl_outbox default;
insert into tbl_outbox values
    (1, 'Order', '501', 'placed', '{"count": 502}', true), (2, 'Order', '502', 'placed', '{"count": 501}', false),
    (3, 'Customer', '503', 'moved', '{}', true);

create table U&"dead \0022letters\0022\000A'''" (id serial primary key, payload text, reason text);
insert into U&"dead \0022letters\0022\000A'''" (payload, reason)
values ('O:4:"Ship":1:{s:7:"orderId";i:503;}', 'timeout');

create table tbl_payment (pay_id int primary key, pay_order_id int, pay_amount int not null, pay_status text);
insert into tbl_payment values (1, 501, 45, 'PAID');
