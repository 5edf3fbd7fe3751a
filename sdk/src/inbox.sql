create table if not exists sagadesk_inbox (
    handler    text not null,
    message_id text not null,
    handled_at timestamptz not null default now(),
    primary key (handler, message_id)
);
