//! Which line is about which of our payments.

use super::{Group, Ours, Theirs};
use crate::payment::{CLOCK_SLACK, PaymentKind, PaymentState};

type Test<'a> = dyn Fn(&Theirs, &Ours) -> bool + 'a;

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub theirs: Option<&'a Theirs>,
    pub ours: Option<&'a Ours>,
    /// No other payment could be meant.
    pub is_sure: bool,
}

/// Leaves one line for each payment. An export can repeat a row, and lists failed tries and reversals apart.
pub fn tidy(lines: &mut Vec<Theirs>) {
    if lines.len() < 2 && lines.iter().all(|line| line.money.amount >= 0) {
        return;
    }
    lines.sort_by(|one, other| {
        (one.kind, &one.reference, one.number).cmp(&(other.kind, &other.reference, other.number))
    });
    let namesakes = lines
        .chunk_by(|one, next| one.reference.is_some() && (one.kind, &one.reference) == (next.kind, &next.reference));
    *lines = namesakes.flat_map(merge).collect();
}

fn merge(namesakes: &[Theirs]) -> Vec<Theirs> {
    let uncaptured: i64 = namesakes.iter().map(|line| line.money.amount.min(0)).sum();
    let mut lines: Vec<_> = namesakes.iter().filter(|line| line.money.amount > 0).cloned().collect();
    // A line with no number comes from the provider's API, which has one object for each id.
    let alike = |line: &Theirs| (line.state, line.money, line.number.and(line.at), line.alias.clone());
    lines.dedup_by(|next, one| alike(next) == alike(one));
    let reverses = |failure: &Theirs, paid: &Theirs| {
        let is_later = failure.at > paid.at || failure.kind == PaymentKind::Refund;
        failure.state == PaymentState::Failed
            && (failure.money, &failure.alias) == (paid.money, &paid.alias)
            && is_later
    };
    let stands = |line: &&Theirs| line.is_paid() && !lines.iter().any(|failure| reverses(failure, line));
    let mut paid: Vec<_> = lines.iter().filter(stands).cloned().collect();
    match paid.first_mut() {
        Some(charge) => charge.money.amount += uncaptured,
        None => paid.extend(lines.into_iter().filter(|line| !line.is_paid()).min_by_key(|line| !line.state.is_open())),
    }
    paid
}

pub fn pair(group: &Group) -> Vec<Pair<'_>> {
    let mut free: Vec<&Ours> = group.ours.iter().collect();
    let mut pairs: Vec<_> =
        group.theirs.iter().map(|line| Pair { theirs: Some(line), ours: None, is_sure: false }).collect();
    let is_named = |line: &Theirs, own: &Ours| {
        line.message == Some(own.id) && (own.reference.is_none() || line.reference.is_none())
            || own.goes_by(&line.reference)
            || own.goes_by(&line.alias)
    };
    // Where a side has no reference of the payment's own, the order and the amount must do.
    let is_nameless = |line: &Theirs, own: &Ours| {
        let names_its_charge =
            group.ours.iter().any(|charge| Some(charge.id) == own.parent_id && charge.goes_by(&line.reference));
        let is_anothers = line.message.is_some_and(|message| Some(message) != own.parent_id);
        line.is_paid()
            && own.state.may_have_moved_money()
            && !is_anothers
            && (own.reference.is_none() || line.reference.is_none() || names_its_charge)
    };
    let is_alike = |line: &Theirs, own: &Ours| is_nameless(line, own) && line.money == own.money;
    let is_the_charge = |line: &Theirs, own: &Ours| is_nameless(line, own) && own.kind == PaymentKind::Charge;
    let tests: [&Test; 3] = [&is_named, &is_alike, &is_the_charge];

    for (round, test) in tests.into_iter().enumerate() {
        for pair in pairs.iter_mut().filter(|pair| pair.ours.is_none()) {
            let Some(line) = pair.theirs else { continue };
            let fits = |(_, own): &(usize, &&Ours)| own.kind == line.kind && test(line, own);
            let fitting = free.iter().enumerate().filter(fits);
            // A line is taken for a payment that is known to be made before it is taken for one in doubt.
            let (rivals, best) = (fitting.clone().count(), fitting.min_by_key(|(_, own)| !own.is_paid()));
            if let Some((place, _)) = best {
                let own = free.remove(place);
                // An order can have had an earlier refund of the same amount that we never heard of.
                let is_timely = own.kind == PaymentKind::Charge || line.at >= Some(own.began_at - CLOCK_SLACK);
                (pair.ours, pair.is_sure) = (Some(own), round == 0 || round == 1 && rivals == 1 && is_timely);
            }
        }
    }
    pairs.extend(free.into_iter().map(|own| Pair { theirs: None, ours: Some(own), is_sure: false }));
    pairs
}
