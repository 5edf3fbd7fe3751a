-- Runs after spring-modulith-1.sql. It adds version 2's columns and archive, and one publication turns out failed.

alter table event_publication
    add status text,
    add completion_attempts integer,
    add last_resubmission_date timestamptz;

update event_publication set status = 'FAILED', completion_attempts = 2 where serialized_event like '%ord-1002%';

create table event_publication_archive (like event_publication including all);

with completed as (delete from event_publication where completion_date is not null returning *)
insert into event_publication_archive select * from completed;
