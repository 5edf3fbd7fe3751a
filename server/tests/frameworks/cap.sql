-- CAP's two tables, with a few orders, as written by a server whose clock is in Tokyo.

create schema cap;

create table cap.published (
    "Id" bigint primary key,
    "Version" varchar(20) not null default 'v1',
    "Name" varchar(200) not null,
    "Content" text,
    "Retries" integer not null,
    "Added" timestamp not null default (now() at time zone 'Asia/Tokyo'),
    "ExpiresAt" timestamp,
    "StatusName" varchar(50) not null
);

create table cap.received (like cap.published including all, "Group" varchar(200));

-- The ids are too large for a float. .NET's JSON writer escapes the `>` in CAP's `-->`.
create function pg_temp.content(number integer, has_failed boolean) returns text language sql as $$
    select format(
        '{"Headers":{"cap-msg-id":"%1$s","cap-corr-id":"%1$s"%2$s},"Value":{"OrderId":"ord-%3$s","Note":"a\u0000b"}}',
        7300000000000000000 + number,
        case when has_failed then ',"cap-exception":"SubscriberFailedException--\u003Ethe carrier is down"' end,
        number)
$$;

insert into cap.published ("Id", "Name", "Content", "Retries", "StatusName")
select 7300000000000000000 + number, 'order.placed', pg_temp.content(number, retries > 0), retries, status
from (values (1001, 0, 'Succeeded'), (1002, 0, 'Succeeded'), (1003, 3, 'Failed')) message (number, retries, status);

-- One succeeded after failing, one is at the retry limit, and one is still being retried.
insert into cap.received ("Id", "Name", "Group", "Content", "Retries", "StatusName")
select 7400000000000000000 + number, 'order.placed', 'shipping.v1', pg_temp.content(number, true), retries, status
from (values (1001, 2, 'Succeeded'), (1002, 50, 'Failed'), (1004, 49, 'Failed')) message (number, retries, status);
