-- Each table as JSON. A partitioned table stands for its partitions.
select json_build_object(
    'schema', n.nspname,
    'name', t.relname,
    'sql', format('%I.%I', n.nspname, t.relname),
    'schema_sql', quote_ident(n.nspname),
    'name_sql', quote_ident(t.relname),
    'is_readable', has_schema_privilege(n.oid, 'usage') and has_table_privilege(t.oid, 'select'),
    'hides_rows', row_security_active(t.oid),
    'is_replicated', exists (select from pg_publication where puballtables)
        or exists (select from pg_publication_rel where prrelid = t.oid),
    'is_partitioned', t.relkind = 'p',
    'rows', coalesce(stored.rows, 0),
    'partitions', coalesce(stored.partitions, '{}'),
    'columns', (
        select coalesce(json_agg(json_build_object(
            'name', a.attname,
            'sql', quote_ident(a.attname),
            'type_name', base.typname,
            'is_enum', base.typtype = 'e',
            'is_nullable', not a.attnotnull,
            'has_decimals', format_type(a.atttypid, a.atttypmod) ~ '^numeric\(\d+,[1-9]',
            'remarks', lower(concat_ws(' ', col_description(t.oid, a.attnum), pg_get_expr(d.adbin, t.oid))),
            'labels', array(
                select enumlabel::text from pg_enum where enumtypid = base.oid
                union
                select replace((regexp_matches(pg_get_constraintdef(c.oid), '''((?:[^'']|'''')+)''', 'g'))[1],
                               '''''', '''')
                from pg_constraint c
                where c.conrelid = t.oid and c.contype = 'c' and c.conkey = array[a.attnum]
                  and pg_get_constraintdef(c.oid) like '% = ANY %')
        ) order by a.attnum), '[]')
        from pg_attribute a
        join pg_type declared on declared.oid = a.atttypid
        join pg_type base on base.oid = coalesce(nullif(declared.typbasetype, 0), declared.oid)
        left join pg_attrdef d on d.adrelid = t.oid and d.adnum = a.attnum
        where a.attrelid = t.oid and a.attnum > 0 and not a.attisdropped),
    -- The primary key, or else the shortest unique index whose columns are never null.
    'key', coalesce((
        select array_agg(a.attname order by part.position)
        from pg_index i
        cross join unnest(i.indkey::int2[]) with ordinality part (attnum, position)
        left join pg_attribute a on a.attrelid = t.oid and a.attnum = part.attnum
        where i.indrelid = t.oid and i.indisunique and i.indisvalid and i.indpred is null
          and part.position <= i.indnkeyatts
        group by i.indexrelid, i.indisprimary
        having bool_and(coalesce(a.attnotnull, false))
        order by i.indisprimary desc, count(*), i.indexrelid
        limit 1), '{}'),
    'indexes', (
        select coalesce(json_agg(json_build_object(
            'leading', pg_get_indexdef(i.indexrelid, 1, true),
            'predicate', pg_get_expr(i.indpred, t.oid, true))), '[]')
        from pg_index i
        join pg_class index on index.oid = i.indexrelid
        join pg_am method on method.oid = index.relam
        where i.indrelid = t.oid and i.indisvalid and method.amname = 'btree'),
    'references', (
        select coalesce(json_agg(json_build_object(
            'column', a.attname,
            'table', format('%I.%I', parent_schema.nspname, parent.relname),
            'target', target.attname)), '[]')
        from pg_constraint c
        join pg_class parent on parent.oid = c.confrelid and not parent.relispartition
        join pg_namespace parent_schema on parent_schema.oid = parent.relnamespace
        join pg_attribute a on a.attrelid = t.oid and a.attnum = c.conkey[1]
        join pg_attribute target on target.attrelid = parent.oid and target.attnum = c.confkey[1]
        where c.conrelid = t.oid and c.contype = 'f' and cardinality(c.conkey) = 1)
)::text
from pg_class t
join pg_namespace n on n.oid = t.relnamespace
cross join lateral (
    -- A table that has never been analysed is judged by its size on disk.
    select sum(greatest(pg_stat_get_live_tuples(part.oid),
               case when part.reltuples > 0 then part.reltuples else pg_relation_size(part.oid) / 100 end))::bigint
               as rows,
           array_agg(format('%I.%I', part_schema.nspname, part.relname) order by part.relname)
               filter (where part.relispartition) as partitions
    from (select t.oid union select relid from pg_partition_tree(t.oid) where t.relkind = 'p') tree (oid)
    join pg_class part on part.oid = tree.oid and part.relkind = 'r'
    join pg_namespace part_schema on part_schema.oid = part.relnamespace) stored
where t.relkind in ('r', 'p') and not t.relispartition
  and n.nspname !~ '^pg_' and n.nspname not in ('information_schema', 'sagadesk')
order by n.nspname, t.relname
