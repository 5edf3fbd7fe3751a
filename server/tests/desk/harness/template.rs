//! An empty Postgres. `initdb` costs as much as many a test, so it runs once and its folder is copied.

use sagadesk::postgres::PrivatePostgres;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

pub fn copy_into(folder: &Path) {
    let template = Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres-template");
    fs::create_dir_all(&template).unwrap();
    let turn = File::create(template.join("turn.lock")).unwrap();
    turn.lock().unwrap();
    // Another run may have other programs or settings.
    let run = std::env::var("NEXTEST_RUN_ID").unwrap_or_else(|_| std::process::id().to_string());
    if fs::read_to_string(template.join("run")).ok().as_ref() != Some(&run) {
        let _ = fs::remove_dir_all(template.join("postgres"));
        drop(PrivatePostgres::start(&template).unwrap());
        fs::write(template.join("run"), run).unwrap();
    }
    copy_server(&template, folder);
}

/// With its owner and modes, which Postgres insists on.
pub fn copy_server(from: &Path, into: &Path) {
    assert!(Command::new("cp").arg("-a").arg(from.join("postgres")).arg(into).status().unwrap().success());
}
