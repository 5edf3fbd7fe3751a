//! `user` and `token`. Standard output gets the link or the token and nothing else.

use super::Options;
use super::database::Database;
use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sagadesk_core::Desk;
use sagadesk_core::access::{Caller, Role, Verb};
use sagadesk_core::action::{Request, perform};
use sagadesk_core::config::Config;

pub fn roles() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_ref())).try_map(|name| name.parse::<Role>())
}

pub fn with_roles(verb: Verb, name: String, roles: &[Role]) -> Request {
    Request { text: name, ..Request::new(verb, "") }.choosing(roles)
}

pub async fn add_person(options: &Options, name: String, roles: &[Role]) -> Result<()> {
    print_secret(options, with_roles(Verb::AddPerson, name, roles), &options.origin(options.listen)).await
}

pub async fn reset_password(options: &Options, name: String) -> Result<()> {
    print_secret(options, Request::new(Verb::ResetPassword, name), &options.origin(options.listen)).await
}

pub async fn create_token(options: &Options, name: String, role: Role) -> Result<()> {
    print_secret(options, with_roles(Verb::CreateToken, name, &[role]), "").await
}

async fn print_secret(options: &Options, request: Request, prefix: &str) -> Result<()> {
    let database = Database::open(options.data_dir.as_deref())?;
    let desk = Desk::open(database.connect_options(), Config::default()).await?;
    let done = perform(&desk, &Caller::command_line(), &request).await;
    desk.close().await;
    let done = done?;
    eprintln!("{}.", done.summary);
    println!("{prefix}{}", done.secret.context("no secret was made")?);
    Ok(())
}
