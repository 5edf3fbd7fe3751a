-- Spring Modulith 1's table, with one completed publication and two that are outstanding.

create table event_publication (
    id uuid primary key default gen_random_uuid(),
    listener_id text not null,
    event_type text not null,
    serialized_event text not null,
    publication_date timestamptz not null default now(),
    completion_date timestamptz
);

insert into event_publication (listener_id, event_type, serialized_event, completion_date)
select 'shop.Shipping.on(shop.OrderPlaced)', 'shop.OrderPlaced',
       '{"orderId":"ord-' || number || '","note":"a\u0000b"}', case when number = 1001 then now() end
from generate_series(1001, 1003) number;
