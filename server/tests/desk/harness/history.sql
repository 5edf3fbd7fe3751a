-- What the copies lack: the counts by state, and one very long timeline.
drop table copies;

delete from sagadesk.saga_tallies;
insert into sagadesk.saga_tallies
select span, case span when 'ever' then 'epoch' else hour end, state, 0, sum(sagas), 0
from (select date_trunc('hour', state_since) as hour, state, count(*) as sagas from sagadesk.sagas group by 1, 2) hourly,
     unnest(array['hour', 'ever']) span
where span = 'ever' or hour > now() - interval '31 days'
group by 1, 2, 3;

insert into sagadesk.timeline (order_id, id, at, saga_id, message_id, event)
select order_id, nextval('sagadesk.timeline_ids'), at, saga_id, message_id, event
from (select * from sagadesk.timeline where order_id = '{order}' and event ->> 'kind' = 'attempt' limit 1) attempt,
     generate_series(1, {entries});
