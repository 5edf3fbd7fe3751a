//! The reconciliation page's forms. A file is too large for a server function, so they are plain posts.

use axum::extract::{Multipart, Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use sagadesk_app::Notice;
use sagadesk_core::access::Caller;
use sagadesk_core::action::reconcile::{self, Statement, Wanted};
use sagadesk_core::engine::{Picking, Upload};
use sagadesk_core::problem::Code;
use sagadesk_core::reconciliation::RunId;
use sagadesk_core::statement::{Columns, Field};
use sagadesk_core::{Desk, Problem, Result, words};
use std::collections::HashMap;

const MOST_FIELD_BYTES: usize = 1000;

pub async fn start(State(desk): State<Desk>, Extension(caller): Extension<Caller>, form: Multipart) -> Response {
    let run = async {
        let (wanted, file) = read_form(form).await?;
        reconcile::start(&desk, &caller, wanted, file).await
    };
    answer(run.await, "/reconciliation")
}

async fn read_form(mut form: Multipart) -> Result<(Wanted, Option<Statement>)> {
    let broken = |_| Problem::new(Code::Malformed, "The upload broke off. Try again.");
    let (mut wanted, mut file, mut picking) = (Wanted::default(), None, Picking::Usual);
    while let Some(mut field) = form.next_field().await.map_err(broken)? {
        if let Some(name) = field.file_name().map(str::to_owned) {
            let mut upload = Upload::new()?;
            while let Some(chunk) = field.chunk().await.map_err(broken)? {
                upload.add(&chunk).await?;
            }
            file = Some((name, upload));
            continue;
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = field.chunk().await.map_err(broken)? {
            bytes.extend(chunk.iter().take(MOST_FIELD_BYTES.saturating_sub(bytes.len())));
        }
        let text = Some(String::from_utf8_lossy(&bytes).into_owned());
        match field.name() {
            Some("provider") => wanted.provider = text,
            Some("from") => wanted.from = text,
            Some("to") => wanted.to = text,
            Some("pick_columns") => picking = Picking::Afresh,
            _ => {}
        }
    }
    Ok((wanted, file.map(|(name, upload)| Statement { name, upload, picking })))
}

pub async fn pick_columns(
    State(desk): State<Desk>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<RunId>,
    Form(form): Form<HashMap<String, String>>,
) -> Response {
    let given = |name: &str| form.get(name).filter(|value| !value.is_empty());
    let run = async {
        let columns = Columns {
            by_field: Field::ALL.iter().filter_map(|field| Some((*field, given(field.as_ref())?.clone()))).collect(),
            currency: given("file_currency").map(|code| code.trim().parse()).transpose()?,
            in_minor_units: given("in_minor_units").is_some_and(|is| is == "true"),
            day_first: given("day_first").map(|is| is == "true"),
        };
        reconcile::pick_columns(&desk, &caller, &id.to_string(), columns).await
    };
    answer(run.await, &format!("/reconciliation/{id}"))
}

fn answer(run: Result<RunId>, back: &str) -> Response {
    match run {
        Ok(run) => Redirect::to(&format!("/reconciliation/{run}")).into_response(),
        Err(problem) if problem.code == Code::Forbidden => super::entrance::trouble(&problem),
        Err(problem) => {
            let (why, (reason, text)) = (words::shortened(&problem.detail, 400), Default::default());
            ([(header::SET_COOKIE, Notice::Refused { why, reason, text }.cookie())], Redirect::to(back)).into_response()
        }
    }
}
