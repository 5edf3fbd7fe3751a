-- A shop with plural snake_case tables. Foreign keys hold an order's `id`, and payloads hold its number.
--
-- SO-1001  45.99 EUR, first@example.com. Saga completed. Charged (pi_1001). Its message was sent.
-- SO-1002  120.00 EUR, second@example.com. Saga waiting for payment for two hours. Charge pending. Message unsent.
-- SO-1003  18.50 EUR, first@example.com. Saga failed at `ship`. Charged (pi_1003). A dead letter, ShipOrder.
-- SO-1004  60.00 EUR, second@example.com. Saga compensated. Charged (pi_1004) and refunded in full (re_1004).

create table schema_migrations (version text primary key);
create table users (id serial primary key, email text, status text, created_at timestamptz);
create table products (id serial primary key, name text, price_cents int, sort_order int);
create table payment_methods (id serial primary key, type text, amount int);

create table customers (id serial primary key, email text not null, first_name text, last_name text);
insert into customers values
    (1, 'first@example.com', 'First', 'Customer'), (2, 'second@example.com', 'Second', 'Customer');

create table orders (
    id bigserial primary key, order_number text not null unique, customer_id int not null references customers,
    status text not null, total_cents int not null, tax_cents int not null default 0, currency char(3) not null,
    created_at timestamptz not null default now() - interval '2 hours');
insert into orders (id, order_number, customer_id, status, total_cents, currency) values
    (1, 'SO-1001', 1, 'confirmed', 4599, 'EUR'), (2, 'SO-1002', 2, 'placed', 12000, 'EUR'),
    (3, 'SO-1003', 1, 'placed', 1850, 'EUR'), (4, 'SO-1004', 2, 'cancelled', 6000, 'EUR');

create table order_items (id serial primary key, order_id bigint not null references orders, sku text, quantity int);
insert into order_items (order_id, sku, quantity) values (1, 'LAMP', 1), (1, 'BULB', 2), (2, 'DESK', 1), (3, 'MUG', 1);

create table checkout_sagas (
    id uuid primary key default gen_random_uuid(), order_id bigint not null references orders, state text not null,
    current_step text, last_error text, created_at timestamptz not null default now() - interval '2 hours',
    updated_at timestamptz not null default now() - interval '2 hours');
insert into checkout_sagas (order_id, state, current_step, last_error) values
    (1, 'completed', null, null), (2, 'awaiting_payment', 'charge', null),
    (3, 'failed', 'ship', 'carrier refused the address'), (4, 'compensated', null, null);
create table checkout_saga_steps (id serial primary key, saga_id uuid, status text, payload jsonb);

create table outbox_events (
    id bigserial primary key, event_id uuid not null default gen_random_uuid(), event_type text not null,
    topic text not null default 'orders', payload jsonb not null, attempts int not null default 0,
    created_at timestamptz not null default now() - interval '2 hours', sent_at timestamptz);
insert into outbox_events (event_type, payload, sent_at) values
    ('OrderConfirmed', '{"quantity": 1, "data": {"purchase": "SO-1001"}}', now() - interval '119 minutes'),
    ('ChargeRequested', '{"quantity": 2, "data": {"purchase": "SO-1002"}}', null);

create table processed_messages (
    consumer text, message_id uuid, processed_at timestamptz not null default now() - interval '118 minutes',
    primary key (consumer, message_id));
insert into processed_messages (consumer, message_id) select 'mailer', event_id from outbox_events where id = 1;

create table dead_letters (
    id bigserial primary key, message_id uuid not null default gen_random_uuid(), message_type text, body text,
    error_message text, retry_count int, failed_at timestamptz not null default now() - interval '1 hour');
insert into dead_letters (message_type, body, error_message, retry_count)
values ('ShipOrder', '{"orderNumber": "SO-1003"}', 'carrier refused the address', 5);

create table payments (
    id bigserial primary key, order_id bigint not null references orders, status text not null,
    amount_cents int not null, currency char(3) not null, stripe_payment_intent_id text, card_last4 text,
    created_at timestamptz not null default now() - interval '2 hours');
insert into payments (id, order_id, status, amount_cents, currency, stripe_payment_intent_id, card_last4) values
    (11, 1, 'captured', 4599, 'EUR', 'pi_1001', '4242'), (12, 2, 'pending', 12000, 'EUR', 'pi_1002', '4242'),
    (13, 3, 'captured', 1850, 'EUR', 'pi_1003', '4444'), (14, 4, 'captured', 6000, 'EUR', 'pi_1004', '4242');

create table refunds (
    id bigserial primary key, payment_id bigint not null references payments, status text not null,
    amount_cents int not null, stripe_refund_id text,
    created_at timestamptz not null default now() - interval '1 hour');
insert into refunds (payment_id, status, amount_cents, stripe_refund_id) values (14, 'succeeded', 6000, 're_1004');
