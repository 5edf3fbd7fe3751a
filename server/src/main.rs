use futures::FutureExt;
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As a shell reports a program that SIGPIPE has ended.
const READER_HAS_LEFT: u8 = 141;

#[tokio::main]
async fn main() -> ExitCode {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !is_broken_pipe(panic.payload()) {
            report(panic);
        }
    }));
    // Unwinding stops a private Postgres.
    match AssertUnwindSafe(sagadesk::cli::run()).catch_unwind().await {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        Err(panic) if is_broken_pipe(&*panic) => READER_HAS_LEFT.into(),
        Err(panic) => panic::resume_unwind(panic),
    }
}

/// `println!` panics once its reader has left, as `head` does.
fn is_broken_pipe(panic: &(dyn Any + Send)) -> bool {
    panic.downcast_ref::<String>().is_some_and(|message| message.starts_with("failed printing to stdout: Broken pipe"))
}
