fn main() {
    // A builder's own DATABASE_URL must not be mistaken for the database that queries are checked against.
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE");
    println!("cargo::rerun-if-changed=migrations");
}
