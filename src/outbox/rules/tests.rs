use super::*;
use OutboxState::{InDoubt, Watching};

const NOW: DateTime = DateTime::UNIX_EPOCH;

fn row(state: OutboxState, failures: i32) -> Queued {
    Queued { state, failures, ..Queued::new(MessageId(uuid::Uuid::nil()), String::new(), NOW) }
}

fn facts(has_check: bool) -> Circumstances {
    Circumstances { pacing: Pacing::default(), has_check, retry_after: None, is_spared: false, jitter: 0.5, now: NOW }
}

#[test]
fn a_message_in_doubt_is_checked_before_it_is_sent_again() {
    let cases = [
        (OutboxState::Queued, true, Errand::Send),
        (InDoubt, false, Errand::Send),
        (InDoubt, true, Errand::Ask),
        (OutboxState::Accepted, true, Errand::Ask),
        (Watching, false, Errand::Ask),
    ];
    for (state, has_check, errand) in cases {
        let mut row = row(state, 0);
        assert_eq!(
            (row.lease(1, NOW, has_check, NOW), row.sends),
            (errand, i32::from(errand == Errand::Send)),
            "{state}"
        );
    }
    assert_eq!(Queued { send_before: Some(NOW), ..row(InDoubt, 0) }.lease(1, NOW, false, NOW), Errand::Return);
}

#[test]
fn each_outcome_leaves_the_row_and_tells_the_saga_as_it_should() {
    let cases = [
        (InDoubt, 0, false, Outcome::Done, None, None),
        (InDoubt, 0, true, Outcome::Refused, None, None),
        (InDoubt, 0, false, Outcome::Accepted, None, Some(News::Accepted)),
        (InDoubt, 0, true, Outcome::Accepted, Some(OutboxState::Accepted), Some(News::Accepted)),
        (InDoubt, 6, false, Outcome::Unknown, Some(InDoubt), Some(News::Doubted)),
        (InDoubt, 7, false, Outcome::Unknown, None, Some(News::GaveUp)),
        (InDoubt, 7, true, Outcome::Unknown, Some(Watching), Some(News::GaveUp)),
        (InDoubt, 0, false, Outcome::Mistake, None, Some(News::GaveUp)),
        (InDoubt, 7, true, Outcome::NotFound, Some(OutboxState::Queued), Some(News::NotFound)),
        (OutboxState::Accepted, 7, true, Outcome::NotFound, None, Some(News::GaveUp)),
        (Watching, 0, true, Outcome::NotFound, Some(Watching), Some(News::NotFound)),
        (Watching, 99, true, Outcome::Unknown, Some(Watching), None),
        (Watching, 0, false, Outcome::Unknown, None, Some(News::NobodyToAsk)),
        (Watching, 0, false, Outcome::Accepted, None, None),
    ];
    for (state, failures, has_check, outcome, stays_as, news) in cases {
        let (next, told) = row(state, failures).after(Errand::Send, Some(outcome), facts(has_check));
        assert_eq!((next.map(|row| row.state), told), (stays_as, news), "{state} {failures} {has_check} {outcome}");
    }
}

#[test]
fn the_wait_doubles_give_or_take_a_quarter_and_heeds_retry_after() {
    let wait_ms = |failures, facts| {
        let (row, _) = row(InDoubt, failures).after(Errand::Send, Some(Outcome::Unknown), facts);
        (row.unwrap().due_at - NOW).num_milliseconds()
    };
    assert_eq!([0, 1, 2, 6].map(|failures| wait_ms(failures, facts(false))), [1000, 2000, 4000, 64_000]);
    assert_eq!([0.0, 1.0].map(|jitter| wait_ms(2, Circumstances { jitter, ..facts(false) })), [3000, 5000]);
    assert_eq!(wait_ms(0, Circumstances { retry_after: Some(Duration::from_secs(90)), ..facts(false) }), 90_000);
    assert_eq!(wait_ms(0, Circumstances { retry_after: Some(Duration::MAX), ..facts(false) }), 24 * 3_600_000);
    let patient = Pacing { attempts: 1000, ..Pacing::default() };
    assert_eq!(wait_ms(500, Circumstances { pacing: patient, ..facts(false) }), 3_600_000);
}

#[test]
fn a_destination_that_is_down_costs_no_attempt() {
    let (next, _) =
        row(InDoubt, 7).after(Errand::Send, Some(Outcome::Unknown), Circumstances { is_spared: true, ..facts(false) });
    assert_eq!(next.unwrap().failures, 7);
}

#[test]
fn a_check_that_found_nothing_counts_only_within_its_lease() {
    let leased = Queued { lease: Some(1), ..row(Watching, 0) };
    let after = |seconds| {
        let facts = Circumstances { now: NOW + Duration::from_secs(seconds), ..facts(true) };
        leased.clone().after(Errand::Ask, Some(Outcome::NotFound), facts).1
    };
    assert_eq!((after(0), after(1)), (Some(News::NotFound), None));
}

#[test]
fn a_lease_that_is_given_back_leaves_no_doubt_unless_the_saga_has_acted_on_it() {
    let before = row(OutboxState::Queued, 0);
    let mut leased = before.clone();
    leased.lease(1, NOW + Duration::from_secs(10), true, NOW);
    assert_eq!(leased.clone().given_back(&before), before);

    leased.redirect(Watching, NOW);
    assert_eq!(leased.clone().given_back(&before), Queued { lease: None, due_at: NOW, ..leased });
}
