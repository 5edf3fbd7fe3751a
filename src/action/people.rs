//! Adding people and changing what they may do.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use super::sign_in::link_path;
use crate::access::credentials::{self, NewCredential};
use crate::access::{CredentialKind, Person, Role, Verb, grants, people};
use crate::time::Zone;
use crate::view::{Choice, Choices, Done, Offer};
use crate::{Problem, Result, words};

pub(super) fn role_choices(field: &str, takes_several: bool, held: &[Role]) -> Choices {
    let options = Role::ALL.iter().map(|role| Choice {
        is_chosen: held.contains(role),
        ..Choice::new(role, role.to_string(), effects([role.purpose()]))
    });
    Choices { field: field.to_owned(), question: words::capitalised(field), takes_several, options: options.collect() }
}

impl Act<'_> {
    pub(super) fn chosen_roles(&self, field: &str) -> Result<Vec<Role>> {
        let is_chosen = |role: &&Role| self.request.choices.iter().any(|chosen| chosen == role.as_ref());
        let roles: Vec<Role> = Role::ALL.iter().filter(is_chosen).copied().collect();
        if roles.is_empty() { Err(Problem::invalid(field, "Choose a role.")) } else { Ok(roles) }
    }

    async fn lock_person(&mut self) -> Result<(Person, Vec<Person>)> {
        people::lock_all(&mut self.work.db).await?;
        let everyone = people::all(&mut self.work.db).await?;
        let person = people::named(&everyone, &self.request.target).cloned();
        Ok((person.ok_or_else(|| Problem::not_found("person", &self.request.target))?, everyone))
    }

    async fn with_password_link(&mut self, name: &str, summary: String) -> Acted {
        let (db, now) = (&mut self.work.db, self.work.now);
        credentials::revoke_all(db, Some(name), &[CredentialKind::PasswordLink], now).await?;
        let link = NewCredential::for_person(CredentialKind::PasswordLink, name, &self.caller.name);
        let (_, secret) = credentials::issue(db, link, now).await?;
        grants::note(db, name, self.request.verb, self.caller, now).await?;
        Ok(Done { id: name.to_owned(), secret: Some(link_path(&secret)), ..self.note(Place::default(), summary) })
    }
}

pub(super) async fn add(act: &mut Act<'_>) -> Acted {
    let effects = effects(["Gives you a one-time link, good for three days, with which they set their password."]);
    let offer = Offer::new(Verb::AddPerson, "", "Add person", effects).with_text("Name", "", true);
    act.confirm(Offer { choices: Some(role_choices("roles", true, &[])), ..offer })?;
    let (name, roles) = (act.request.text.trim(), act.chosen_roles("roles")?);
    people::lock_all(&mut act.work.db).await?;
    people::add(&mut act.work.db, name, &roles, act.work.now).await?;
    act.with_password_link(name, format!("Added {name} as {}", words::listed(&roles))).await
}

pub(super) async fn change(act: &mut Act<'_>) -> Acted {
    let (person, everyone) = act.lock_person().await?;
    let (verb, name) = (act.request.verb, &person.id);
    let offer = |label: &str, effects| Offer::new(verb, name, format!("{label} {name}"), effects).at(person.version);
    let (changed, summary) = match verb {
        Verb::SetRoles if person.uses_sso => {
            return Err(Problem::wrong_state(format!(
                "The roles of {name} come from their groups at the identity provider."
            ))
            .into());
        }
        Verb::SetRoles => {
            let offer = offer("Change roles of", effects(["Takes effect at once, for their tokens too."]));
            act.confirm(Offer { choices: Some(role_choices("roles", true, &person.roles)), ..offer })?;
            let roles = act.chosen_roles("roles")?;
            (Person { roles: roles.clone(), ..person.clone() }, format!("Made {name} {}", words::listed(roles)))
        }
        _ if person.disabled == (verb == Verb::DisablePerson) => {
            return Err(Problem::wrong_state(format!(
                "{name} is {} already.",
                if person.disabled { "disabled" } else { "enabled" }
            ))
            .into());
        }
        Verb::DisablePerson => {
            let mut offer =
                offer("Disable", effects(["Signs them out and stops their tokens at once. Their history stays."]));
            let others = credentials::made_for_others(&mut act.work.db, name).await?;
            if !others.is_empty() {
                let names = words::listed(others.iter().map(|token| format!("“{token}”")));
                offer.warnings.push(format!("They have also seen the secret of {names}. Revoke and replace each."));
            }
            act.confirm(offer)?;
            let kinds = [CredentialKind::SignIn, CredentialKind::PasswordLink];
            credentials::revoke_all(&mut act.work.db, Some(name), &kinds, act.work.now).await?;
            (Person { disabled: true, ..person.clone() }, format!("Disabled {name}"))
        }
        _ => {
            act.confirm(offer("Enable", effects(["Lets them sign in again, and their tokens work again."])))?;
            (Person { disabled: false, ..person.clone() }, format!("Enabled {name}"))
        }
    };
    if person.is_admin() && !changed.is_admin() && everyone.iter().filter(|other| other.is_admin()).count() == 1 {
        return Err(Problem::wrong_state(format!("{name} is the only admin. Make someone else one first.")).into());
    }
    if verb == Verb::EnablePerson || changed.roles.iter().any(|role| !person.roles.contains(role)) {
        grants::note(&mut act.work.db, name, verb, act.caller, act.work.now).await?;
    }
    people::update(&mut act.work.db, &changed).await?;
    Ok(act.note(Place::default(), summary))
}

pub(super) async fn reset_password(act: &mut Act<'_>) -> Acted {
    let (Person { id: name, version, disabled, uses_sso, .. }, _) = act.lock_person().await?;
    let effects = match disabled {
        _ if uses_sso => Err(Problem::wrong_state(format!("{name} uses single sign-on, and has no password here."))),
        true => Err(Problem::wrong_state(format!("{name} is disabled. Enable them first."))),
        false => effects(["Gives you a one-time link, good for three days. Their password works until it is used."]),
    };
    act.confirm(Offer::new(Verb::ResetPassword, &name, format!("Make password link for {name}"), effects).at(version))?;
    act.with_password_link(&name, format!("Made a password link for {name}")).await
}

pub(super) async fn set_time_zone(act: &mut Act<'_>) -> Acted {
    let effects = match act.caller.is_person {
        true => effects(["Every time that you see is then in this zone."]),
        false => Err(Problem::wrong_state("Only a person has a time zone.")),
    };
    let mut offer =
        Offer::new(Verb::SetTimeZone, "", "Set time zone", effects).with_text("Time zone", &act.caller.zone.name, true);
    offer.text.iter_mut().for_each(|field| field.suggestions = Zone::names().map(str::to_owned).collect());
    act.confirm(offer)?;
    let typed = act.request.text.trim().replace(' ', "_");
    let zone = Zone::names().find(|name| name.eq_ignore_ascii_case(&typed));
    let zone =
        zone.ok_or_else(|| Problem::invalid("time_zone", "Give a zone by its IANA name, such as Europe/Berlin."))?;
    people::set_time_zone(&mut act.work.db, &act.caller.name, zone).await?;
    Ok(Done { id: act.caller.name.clone(), ..act.note(Place::default(), format!("Set the time zone to {zone}")) })
}
