use crate::{Problem, Result};
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use tokio::sync::Semaphore;

const SHORTEST: usize = 12;
const LONGEST: usize = 256;

/// A hash takes 19 MB and a core, so a flood of sign-ins must queue.
static TURNS: Semaphore = Semaphore::const_new(1);

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = TURNS.acquire().await.map_err(Problem::internal)?;
    let holding_the_turn = move || (work(), turn).0;
    tokio::task::spawn_blocking(holding_the_turn).await.map_err(Problem::internal)
}

pub async fn hash(password: String) -> Result<String> {
    if !(SHORTEST..=LONGEST).contains(&password.chars().count()) {
        return Err(Problem::invalid("password", format!("A password has {SHORTEST} to {LONGEST} characters.")));
    }
    let hashed = in_turn(move || Argon2::default().hash_password(password.as_bytes())).await?;
    hashed.map(|hash| hash.to_string()).map_err(Problem::internal)
}

/// Takes as long with no hash as with one, so that the wait does not tell which names exist.
pub async fn matches(password: String, hash: Option<String>) -> Result<bool> {
    in_turn(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
            false
        }
    })
    .await
}
