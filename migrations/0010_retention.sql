-- What retention leaves of what it removes, so that nothing is done or counted a second time.

create function sagadesk.start_key(order_id text, name text, key text) returns uuid language sql stable
    return case when key is null then sagadesk.digest(order_id, name) else sagadesk.digest(key) end;

create table sagadesk.spent_keys (
    digest      uuid primary key, -- its start_key
    saga_id     uuid not null,
    state       text not null,
    fingerprint bigint not null
);

-- An event's id, digest('order', id), or digest('payment', provider, reference).
create table sagadesk.removed_ids (
    id uuid primary key
);
