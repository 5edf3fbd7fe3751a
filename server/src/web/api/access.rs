//! People and tokens.

use super::endpoint::prelude::*;
use sagadesk_core::access::{Caller, Person, Role, Token};
use sagadesk_core::{Desk, Problem, Result};

endpoints! {
    Manage => list_people, add_person, get_person, set_roles, disable_person, enable_person, reset_password,
        list_tokens, create_token, get_token, revoke_token;
    Read => set_time_zone;
}

pub async fn people(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<Person>> {
    filter.page_of_all(read::people(desk, caller).await?)
}

async fn person(desk: &Desk, caller: &Caller, id: &str) -> Result<Person> {
    read::people(desk, caller)
        .await?
        .into_iter()
        .find(|person| person.id == id)
        .ok_or_else(|| Problem::not_found("person", id))
}

pub async fn tokens(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<Token>> {
    filter.page_of_all(read::tokens(desk, caller).await?)
}

async fn token(desk: &Desk, caller: &Caller, id: &str) -> Result<Token> {
    let tokens = read::tokens(desk, caller).await?;
    tokens.into_iter().find(|token| token.id.to_string() == id).ok_or_else(|| Problem::not_found("token", id))
}

list! {
    /// List people
    list_people, "/people", Person, people
}

item! {
    /// Get a person by name
    get_person, "/people/{id}", Person, person
}

/// Add a person. `secret` is the path of their one-time link
#[utoipa::path(
    post, path = "/people", request_body = NewPerson,
    responses((status = 201, description = "Added", body = Done)),
)]
async fn add_person(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
    Ok((StatusCode::CREATED, client.perform::<NewPerson>(Request::new(Verb::AddPerson, ""), &body).await?))
}

action! {
    /// Replace a person's roles
    set_roles, "/people/{id}/roles", SetRoles, Roles
}

action! {
    /// Sign a person out and stop their tokens
    disable_person, "/people/{id}/disable", DisablePerson, Reasoned
}

action! {
    /// Let a disabled person in again
    enable_person, "/people/{id}/enable", EnablePerson, Reasoned
}

action! {
    /// Make a one-time link with which a person sets a new password. `secret` is its path
    reset_password, "/people/{id}/password-link", ResetPassword, Reasoned
}

/// Set the time zone of the person whom this token acts as
#[utoipa::path(
    post, path = "/me/time-zone", request_body = TimeZone,
    responses((status = 200, description = "Set", body = Done)),
)]
async fn set_time_zone(client: Client, body: Bytes) -> Answer<Json<Done>> {
    client.perform::<TimeZone>(Request::new(Verb::SetTimeZone, ""), &body).await
}

list! {
    /// List API tokens
    list_tokens, "/tokens", Token, tokens
}

item! {
    /// Get an API token, without its secret
    get_token, "/tokens/{id}", Token, token
}

/// Create an API token. `secret` is the token, and is given only this once
#[utoipa::path(
    post, path = "/tokens", request_body = NewToken,
    responses((status = 201, description = "Created", body = Done)),
)]
async fn create_token(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
    Ok((StatusCode::CREATED, client.perform::<NewToken>(Request::new(Verb::CreateToken, ""), &body).await?))
}

action! {
    /// Revoke an API token
    revoke_token, "/tokens/{id}/revoke", RevokeToken, Reasoned
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPerson {
    name: String,
    roles: Vec<Role>,
}

impl ActionBody for NewPerson {
    fn fill(self, request: Request) -> Request {
        Request { text: self.name, ..request }.choosing(&self.roles)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Roles {
    roles: Vec<Role>,
    version: Option<i64>,
}

impl ActionBody for Roles {
    fn fill(self, request: Request) -> Request {
        Request { version: self.version, ..request }.choosing(&self.roles)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    name: String,
    role: Role,
}

impl ActionBody for NewToken {
    fn fill(self, request: Request) -> Request {
        Request { text: self.name, ..request }.choosing(&[self.role])
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TimeZone {
    /// An IANA name, such as `Europe/Berlin`.
    time_zone: String,
}

impl ActionBody for TimeZone {
    fn fill(self, request: Request) -> Request {
        Request { text: self.time_zone, ..request }
    }
}
