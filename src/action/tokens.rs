//! API tokens.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use super::people::role_choices;
use crate::Problem;
use crate::access::credentials::{self, NewCredential};
use crate::access::{CredentialKind, Verb, people};
use crate::view::{Done, Offer};

pub(super) async fn create(act: &mut Act<'_>) -> Acted {
    let effects =
        effects(["Shows you the token once. Given a person's name, it acts as that person, within their roles."]);
    let offer = Offer::new(Verb::CreateToken, "", "Create token", effects).with_text("Name", "", true);
    act.confirm(Offer { choices: Some(role_choices("role", false, &[])), ..offer })?;
    let (name, role) = (act.request.text.trim(), act.chosen_roles("role")?[0]);
    people::check_name(name)?;
    let everyone = people::all(&mut act.work.db).await?;
    let person = people::named(&everyone, name).map(|person| person.id.as_str());
    let created_by = &act.caller.name;
    let makers = &[&act.caller.token_makers[..], std::slice::from_ref(created_by)].concat();
    let token = NewCredential { kind: CredentialKind::Token, name, person, role: Some(role), created_by, makers };
    let (id, secret) = credentials::issue(&mut act.work.db, token, act.work.now).await?;
    let acting = person.map(|person| format!(", acting as {person}")).unwrap_or_default();
    let done = act.note(Place::default(), format!("Created the {role} token “{name}”{acting}"));
    Ok(Done { id: id.to_string(), secret: Some(secret), ..done })
}

pub(super) async fn revoke(act: &mut Act<'_>) -> Acted {
    people::lock_all(&mut act.work.db).await?;
    let id = &act.request.target;
    let token = credentials::tokens(&mut act.work.db).await?.into_iter().find(|token| token.id.to_string() == *id);
    let token = token.ok_or_else(|| Problem::not_found("token", id))?;
    let effects = match token.revoked_at {
        Some(_) => Err(Problem::wrong_state("It is revoked already.")),
        None => effects(["The token stops working at once, for good."]),
    };
    act.confirm(Offer::new(Verb::RevokeToken, id, format!("Revoke {}", token.name), effects))?;
    credentials::revoke(&mut act.work.db, token.id, act.work.now).await?;
    Ok(act.note(Place::default(), format!("Revoked the token “{}”", token.name)))
}
