create sequence sagadesk.payment_revisions;

create table sagadesk.payments (
    -- For a payment of ours, the MessageId that asks for it, which is its idempotency key.
    id             uuid primary key,
    order_id       text collate "C" not null,
    -- The saga whose lock guards it.
    saga_id        uuid not null,
    kind           text not null check (kind in ('hold', 'charge', 'refund', 'dispute')),
    -- The charge of a refund or dispute, or the hold that a charge captures.
    parent_id      uuid references sagadesk.payments,
    origin         text not null check (origin in ('desk', 'elsewhere', 'observed')),
    state          text not null check (state in (
                       'pending', 'unknown', 'succeeded', 'failed', 'cancelled', 'captured', 'queried')),
    -- The provider says that its state cannot change again.
    is_final       boolean not null default false,
    provider       text not null,
    reference      text collate "C",
    alias          text collate "C",
    amount         bigint not null check (amount > 0),
    currency       text not null,
    -- The part of a charge that should go back to the customer and is not known to have done so.
    owed           bigint not null default 0 check (owed >= 0),
    written_off    bigint not null default 0 check (written_off >= 0),
    card_last4     text, -- personal
    bank_reference text,
    expires_at     timestamptz,
    made_at        timestamptz,
    request_id     bigint,
    rule           text,
    evidence       text,
    created_at     timestamptz not null,
    settled_at     timestamptz,
    changed_at     timestamptz not null,
    -- Rises with each change of state or amount, so that an approval can be tied to what was seen.
    revision       bigint not null default nextval('sagadesk.payment_revisions'),
    unique (reference, provider, kind),
    check (kind not in ('refund', 'dispute') or parent_id is not null),
    check (state <> 'captured' or kind = 'hold'),
    check (state <> 'queried' or kind = 'dispute')
);
-- Without it, its foreign key would read the whole table for each payment that retention removes.
create index payments_by_parent on sagadesk.payments (parent_id) where parent_id is not null;
create index payments_by_order on sagadesk.payments (order_id);
create index payments_by_time on sagadesk.payments (kind, created_at, id);
create index payments_by_folded_reference on sagadesk.payments (lower(reference)) where reference is not null;
create index payments_by_folded_alias on sagadesk.payments (lower(alias)) where alias is not null;
create index payments_unsettled on sagadesk.payments (state) where state in ('pending', 'unknown') or owed > 0;
create index payments_by_card on sagadesk.payments (card_last4, created_at) where card_last4 is not null;

-- A provider goes on telling the card's digits after an order has been erased.
create function sagadesk.keep_card_erased() returns trigger language plpgsql as $$
begin
    if exists (select from sagadesk.erasures where order_id = new.order_id) then
        new.card_last4 := null;
    end if;
    return new;
end $$;
create trigger card_stays_erased before insert or update on sagadesk.payments
    for each row when (new.card_last4 is not null) execute function sagadesk.keep_card_erased();

-- The ceiling. It binds refunds that we decide on; money that we observe is recorded whatever it comes to.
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
    for each row when (new.kind = 'refund' and new.origin <> 'observed')
    execute function sagadesk.keep_refunds_within_charge();

-- Each change in what customers are owed, so that the sum at any past moment can be worked out.
create table sagadesk.owed_changes (
    at       timestamptz not null,
    currency text not null,
    change   bigint not null
);
create index owed_changes_by_time on sagadesk.owed_changes (at) include (currency, change);
create trigger append_only before update or delete or truncate on sagadesk.owed_changes
    for each statement execute function sagadesk.refuse_change();

create function sagadesk.note_owed_change() returns trigger language plpgsql as $$
begin
    insert into sagadesk.owed_changes (at, currency, change)
    values (new.changed_at, new.currency, new.owed - coalesce(old.owed, 0));
    return null;
end $$;

create trigger owed_at_first after insert on sagadesk.payments
    for each row when (new.owed <> 0) execute function sagadesk.note_owed_change();
create trigger owed_changes after update on sagadesk.payments
    for each row when (new.owed <> old.owed) execute function sagadesk.note_owed_change();

-- A refund, or another decision about money, that waits for a second person.
create table sagadesk.requests (
    id            bigint generated always as identity primary key,
    order_id      text collate "C" not null,
    saga_id       uuid not null,
    measure       jsonb not null,
    title         text not null,
    amount        bigint not null,
    currency      text not null,
    state         text not null check (state in (
                      'requested', 'withdrawn', 'rejected', 'approved', 'sent', 'succeeded', 'failed',
                      'paid_otherwise', 'written_off')),
    requested_at  timestamptz not null,
    requested_by  text not null,
    -- Whoever made the token that it was requested with.
    token_makers  text[] not null,
    reason        text not null, -- personal
    decided_at    timestamptz,
    decided_by    text,
    decision_note text, -- personal
    -- As it stood at the decision.
    evidence      jsonb,
    -- Where the approver and the requester could be one person: how.
    access_note   text,
    check ((state = 'requested') = (decided_by is null)),
    constraint second_person check (state in ('requested', 'withdrawn', 'rejected') or decided_by <> requested_by)
);
create index requests_by_state on sagadesk.requests (state, id);
create index requests_by_order on sagadesk.requests (order_id);
create index requests_by_requester on sagadesk.requests (requested_by, id);
