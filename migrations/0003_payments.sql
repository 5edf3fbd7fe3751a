create table sagadesk.payments (
    -- For a payment of ours, the MessageId that asks for it, which is its idempotency key.
    id         uuid primary key,
    order_id   text collate "C" not null,
    saga_id    uuid,
    kind       text not null check (kind in ('hold', 'charge', 'refund')),
    -- A refund's charge, or the hold that a charge captures.
    parent_id  uuid references sagadesk.payments,
    origin     text not null default 'desk' check (origin in ('desk', 'observed')),
    state      text not null check (state in ('pending', 'unknown', 'succeeded', 'failed', 'cancelled', 'captured')),
    provider   text not null,
    reference  text collate "C",
    amount     bigint not null check (amount > 0),
    currency   text not null,
    -- The part of a charge that should go back to the customer and is not known to have done so.
    owed       bigint not null default 0 check (owed >= 0),
    created_at timestamptz not null,
    unique (reference, provider, kind),
    check (kind <> 'refund' or parent_id is not null),
    check (state <> 'captured' or kind = 'hold')
);
create index payments_by_order on sagadesk.payments (order_id);
create index payments_by_folded_reference on sagadesk.payments (lower(reference)) where reference is not null;
create index payments_unsettled on sagadesk.payments (state) where state = 'unknown' or owed > 0;

-- The ceiling. It binds refunds that we are about to send; money that we observe is recorded whatever it comes to.
create function sagadesk.keep_refunds_within_charge() returns trigger language plpgsql as $$
declare
    captured bigint;
    claimed  bigint;
begin
    -- The lock makes racing refunds take turns, and the next statement then sees the winner.
    select amount into captured from sagadesk.payments
    where id = new.parent_id and kind = 'charge' and state = 'succeeded' and currency = new.currency
    for no key update;

    select sum(amount) into claimed from sagadesk.payments
    where order_id = new.order_id and parent_id = new.parent_id and state in ('pending', 'unknown', 'succeeded');

    if claimed > coalesce(captured, 0) then
        raise check_violation using
            message = format('refunds of %s would exceed the %s captured', claimed, coalesce(captured, 0)),
            constraint = 'refund_ceiling';
    end if;
    return null;
end $$;

create trigger refund_ceiling after insert on sagadesk.payments
    for each row when (new.kind = 'refund' and new.origin = 'desk')
    execute function sagadesk.keep_refunds_within_charge();
