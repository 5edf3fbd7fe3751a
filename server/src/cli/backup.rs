//! `backup` and `restore`, by way of Postgres's own programs.

use super::Options;
use super::database::{Database, USUAL_DATA_DIR};
use anyhow::{Context, Result, ensure};
use sagadesk_core::Desk;
use sagadesk_core::action::restore_backup;
use sagadesk_core::config::Document;
use sqlx::{ConnectOptions, Row};
use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;

pub async fn write(options: &Options, file: &Path) -> Result<()> {
    ensure!(!file.exists(), "{} exists already. Choose another name", file.display());
    // Opening it would make an empty one.
    let data_dir = options.data_dir.as_deref().unwrap_or(Path::new(USUAL_DATA_DIR));
    ensure!(
        Database::given_url().is_some() || data_dir.exists(),
        "there is no desk in {}. Set DATABASE_URL or --data-dir as for `serve`",
        data_dir.display(),
    );
    let database = Database::open(Some(data_dir))?;
    ensure!(has_schema(&database).await?, "this database has no desk in it. Check DATABASE_URL");

    // Under another name until it is whole, and readable by its owner alone.
    let folder = std::path::absolute(file)?.parent().context("this is no file's name")?.to_owned();
    let draft =
        tempfile::NamedTempFile::new_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    run("pg_dump", &database, &["--format=custom", "--schema=sagadesk", "--file"], draft.path().as_os_str())?;
    let written = draft.persist_noclobber(file)?;
    written.sync_all()?;
    File::open(folder)?.sync_all()?;
    eprintln!("Wrote {} ({} kB). It holds personal data.", file.display(), written.metadata()?.len().div_ceil(1000));
    Ok(())
}

pub async fn restore(options: &Options, file: Option<&Path>, mut document: Document) -> Result<()> {
    let (config, database) = (document.load()?, Database::open(options.data_dir.as_deref())?);
    match (file, has_schema(&database).await?) {
        (Some(file), has_desk) => {
            ensure!(
                !has_desk,
                "this database has a desk in it already. Restore into an empty one, or a new --data-dir"
            );
            run("pg_restore", &database, &["--single-transaction", "--no-owner", "--no-privileges"], file.as_os_str())?;
        }
        (None, has_desk) => ensure!(has_desk, "this database has no desk in it. Name the backup to load"),
    }
    let hold = async {
        let desk = Desk::open(database.connect_options(), config).await?;
        let summary = restore_backup::hold_everything(&desk).await;
        desk.close().await;
        anyhow::Ok(summary?)
    };
    let summary = hold
        .await
        .context("the data is there, but is not safe to serve until `sagadesk restore`, with no file, succeeds")?;
    eprintln!("{summary}. Everyone is signed out.");
    eprintln!("The desk does not know what it did after the backup. Before you resume anything in Services:");
    eprintln!("  1. Reconcile each provider from the time of the backup, and record the refunds that it shows.");
    eprintln!("  2. Compensate again whatever was cancelled since, and check with each service.");
    eprintln!("  3. Revoke, disable and erase again whatever was since.");
    Ok(())
}

async fn has_schema(database: &Database) -> Result<bool> {
    let mut db =
        database.connect_options().extra_float_digits(None).connect().await.context("cannot reach the database")?;
    Ok(sqlx::raw_sql("select to_regnamespace('sagadesk') is not null").fetch_one(&mut db).await?.try_get(0)?)
}

fn run(program: &'static str, database: &Database, arguments: &[&str], file: &OsStr) -> Result<()> {
    let _spinner = super::progress::spinner(program);
    // A command line is visible to other users, so the password goes by the environment.
    let (url, password) = without_password(&database.url())?;
    let mut command = crate::postgres::client(program);
    command.envs(password.map(|password| ("PGPASSWORD", password)));
    let output = command.args(["--no-password", "--dbname", url.as_str()]).args(arguments).arg(file).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

fn without_password(address: &str) -> Result<(url::Url, Option<String>)> {
    let mut url = url::Url::parse(address)?;
    let in_query = url.query_pairs().find(|(key, _)| key == "password").map(|(_, password)| password.into_owned());
    let in_front = url.password().map(|own| percent_encoding::percent_decode_str(own).decode_utf8()).transpose()?;
    let password = in_query.or(in_front.map(String::from));
    let _ = url.set_password(None);
    let others = url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("password="));
    url.set_query(Some(Vec::from_iter(others).join("&")).filter(|query| !query.is_empty()).as_deref());
    Ok((url, password))
}

#[test]
fn a_password_leaves_the_address_wherever_it_stands() {
    for address in
        ["postgres://me:p%40ss@db/shop?sslmode=require", "postgres://me@db/shop?password=p%40ss&sslmode=require"]
    {
        let (url, password) = without_password(address).unwrap();
        assert_eq!((url.as_str(), password.as_deref()), ("postgres://me@db/shop?sslmode=require", Some("p@ss")));
    }
}
