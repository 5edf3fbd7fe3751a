//! Who let whom in. An admin can make a second person, so an approval tells when its two could be one.

use super::{Caller, Verb, people};
use crate::db::Connection;
use crate::{DateTime, Result};
use chrono::TimeDelta;

/// In time, one admin has let in everybody, which then tells nothing.
const RECENT: TimeDelta = TimeDelta::days(7);

struct Grant {
    person: String,
    action: Verb,
    at: DateTime,
    given_by: String,
    givers: Vec<String>,
}

pub async fn note(db: &mut Connection, person: &str, action: Verb, by: &Caller, now: DateTime) -> Result<()> {
    let query = sqlx::query!(
        "insert into sagadesk.grants (person, action, at, given_by, givers) select $1, $2, $3, $4, array(
             select unnest($5::text[]) union select unnest(givers) from sagadesk.grants where person = any($5))",
        person,
        action as _,
        now,
        by.name,
        &people_behind(&by.name, &by.token_makers),
    );
    query.execute(db).await?;
    Ok(())
}

/// Whoever has the command line has the database, and no record would bind them.
pub fn people_behind(name: &str, token_makers: &[String]) -> Vec<String> {
    let (all, nobody) = (token_makers.iter().map(String::as_str).chain([name]), Caller::command_line().name);
    all.filter(|name| *name != nobody).map(str::to_owned).collect()
}

/// How one side's access came from the other, or both from a third, or why else they could be one.
pub async fn tie(
    db: &mut Connection,
    requesters: &[String],
    approvers: &[String],
    now: DateTime,
) -> Result<Option<String>> {
    let query = sqlx::query_as!(
        Grant,
        r#"select person, action as "action: _", at, given_by, givers from sagadesk.grants
           where (person = any($1) or person = any($2)) and cardinality(givers) > 0 order by at desc"#,
        requesters,
        approvers,
    );
    let grants = query.fetch_all(&mut *db).await?;
    let (to_approver, to_requester): (Vec<_>, Vec<_>) = grants.iter().partition(|own| approvers.contains(&own.person));
    let from = |grants: &[&Grant], givers: &[String]| grants.iter().find_map(|grant| grant.told_of(givers));
    let is_recent_key =
        |grant: &&&Grant| matches!(grant.action, Verb::AddPerson | Verb::ResetPassword) && now - grant.at < RECENT;
    let from_a_third = || {
        let behind = |grants: &[&Grant]| {
            Vec::from_iter(grants.iter().filter(is_recent_key).flat_map(|grant| grant.givers.clone()))
        };
        let of_requester = behind(&to_requester);
        let giver = behind(&to_approver).into_iter().find(|giver| of_requester.contains(giver))?;
        Some(format!(
            "{giver} was behind the password links of both the requester and the approver in the week before."
        ))
    };
    let everyone = people::all(db).await?;
    let has =
        |names: &[String], uses_sso| everyone.iter().any(|own| own.uses_sso == uses_sso && names.contains(&own.id));
    let is_mixed = [true, false].into_iter().any(|uses_sso| has(requesters, uses_sso) && has(approvers, !uses_sso));
    let mixed = "Only one of the two uses single sign-on, so the desk cannot tell that they are different people.";
    Ok(from(&to_approver, requesters)
        .map(|how| format!("The approver's access came from the requester: {how}."))
        .or_else(|| {
            from(&to_requester, approvers).map(|how| format!("The requester's access came from the approver: {how}."))
        })
        .or_else(from_a_third)
        .or_else(|| is_mixed.then(|| mixed.to_owned())))
}

impl Grant {
    /// `None` unless it came from one of these.
    fn told_of(&self, givers: &[String]) -> Option<String> {
        let (Self { person, given_by, .. }, day) = (self, self.at.date_naive());
        let giver = givers.iter().find(|giver| self.givers.contains(giver))?;
        let did = match self.action {
            Verb::AddPerson => "added",
            Verb::ResetPassword => "made a password link for",
            Verb::EnablePerson => "enabled",
            _ => "gave a role to",
        };
        Some(match givers.contains(given_by) {
            true => format!("{given_by} {did} {person} on {day}"),
            false => format!("{giver} let in {given_by}, who {did} {person} on {day}"),
        })
    }
}
