-- Wolverine's three envelope tables, keyed by id and endpoint, with a few orders.

create schema wolverine;

create table wolverine.wolverine_outgoing_envelopes (
    id uuid primary key,
    body bytea not null,
    message_type varchar not null,
    owner_id integer not null default 0,
    attempts integer default 0,
    destination varchar not null,
    deliver_by timestamptz
);

create table wolverine.wolverine_incoming_envelopes (
    id uuid,
    body bytea not null,
    message_type varchar not null,
    status varchar not null,
    owner_id integer not null default 0,
    attempts integer default 0,
    execution_time timestamptz,
    received_at varchar,
    keep_until timestamptz,
    primary key (id, received_at)
);

create table wolverine.wolverine_dead_letters (
    id uuid,
    body bytea not null,
    message_type varchar not null,
    execution_time timestamptz,
    received_at varchar,
    source varchar,
    exception_type varchar,
    exception_message varchar,
    sent_at timestamptz default now(),
    replayable boolean default false,
    primary key (id, received_at)
);

create function pg_temp.little_endian(number bigint, width integer) returns bytea language sql as $$
    select string_agg(substring(int8send(number) from 9 - place for 1), '' order by place)
    from generate_series(1, width) place
$$;

-- .NET's length prefix has seven bits to a byte. Two bytes are enough here.
create function pg_temp.dotnet_string(value text) returns bytea language sql as $$
    select case when size < 128 then pg_temp.little_endian(size, 1)
                else pg_temp.little_endian(size % 128 + 128 + size / 128 * 256, 2) end || convert_to(value, 'UTF8')
    from octet_length(value) size
$$;

create function pg_temp.message_id(number integer) returns uuid language sql as $$
    select ('00000000-0000-4000-8000-00000000' || number)::uuid
$$;

create function pg_temp.envelope(number integer, message_type text) returns bytea language sql as $$
    with header (name, value) as (values
        ('id', pg_temp.message_id(number)::text),
        ('message-type', message_type),
        ('content-type', 'application/json'),
        ('reply-uri', 'local://' || repeat('long-', 30)),
        ('correlation-id', 'correlation-' || number),
        ('parent-id', '00-0af7651916cd43dd8448eb211c80' || number || '-b7ad6b7169203331-01')),
    -- Ticks of 100 ns since the year 1, with the flag for UTC in bit 62.
    sent (ticks) as (select ((extract(epoch from now()) + 62135596800) * 10000000)::bigint | (1::bigint << 62))
    select pg_temp.little_endian(ticks, 8)
        || (select pg_temp.little_endian(count(*), 4)
                || string_agg(pg_temp.dotnet_string(name) || pg_temp.dotnet_string(value), '') from header)
        || pg_temp.little_endian(length(payload), 4) || payload
    from sent, convert_to('{"orderId":"ord-' || number || '"}', 'UTF8') payload
$$;

insert into wolverine.wolverine_outgoing_envelopes (id, body, message_type, destination) values
    (pg_temp.message_id(1001), pg_temp.envelope(1001, 'Shop.OrderPlaced'), 'Shop.OrderPlaced', 'local://orders/');

insert into wolverine.wolverine_dead_letters (id, body, message_type, received_at, exception_type, exception_message)
select pg_temp.message_id(number), pg_temp.envelope(number, 'Shop.ShipOrder'), 'Shop.ShipOrder', 'local://shipping/',
       'System.TimeoutException', 'the carrier is down'
from generate_series(1002, 1004) number;

-- The id of the last dead letter is in the inbox too. A handled row may have no body.
insert into wolverine.wolverine_incoming_envelopes (id, body, message_type, status, received_at, keep_until) values
    (pg_temp.message_id(1004), '', 'Shop.ShipOrder', 'Handled', 'local://shipping/', now() + interval '5 minutes');
