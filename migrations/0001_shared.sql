-- What belongs to no one subject.

create function sagadesk.refuse_change() returns trigger language plpgsql as $$
begin
    raise exception '% is append-only', tg_table_name;
end $$;

create function sagadesk.digest(variadic parts text[]) returns uuid language sql stable
    return left(encode(sha256(convert_to(array_to_string(parts, chr(1)), 'utf8')), 'hex'), 32)::uuid;

-- For work that one instance does for all.
create table sagadesk.leases (
    name    text primary key,
    holder  bigint not null,
    ends_at timestamptz not null
);
