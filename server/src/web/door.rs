//! What stands before every handler: who is asking, whether they may, and whether there is room.

use super::admission::{self, Place};
use super::credentials::{authorise, identify};
use super::problem::ProblemDetails;
use super::routes::Access;
use super::{Gate, Site, entrance};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use futures::{StreamExt, TryStreamExt};
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, Result};

/// How a refusal is put.
enum Reader {
    Program,
    Person { came_for: Option<Uri> },
}

pub async fn admit(State((site, access, gate)): State<(Site, Access, Gate)>, request: Request, next: Next) -> Response {
    let (mut head, mut body) = request.into_parts();
    let reader = Reader::of(&head, gate);
    let entered = async {
        match access {
            Access::Open => {}
            Access::AnyRole => drop(head.extensions.insert(identify(&site.desk, &head.headers).await?)),
            Access::Needs(needs) => drop(head.extensions.insert(authorise(&site.desk, &head.headers, needs).await?)),
        }
        site.shared.gates.enter(gate, &mut body).await
    };
    let place = match entered.await {
        Ok(place) => place,
        Err(problem) => {
            admission::discard(body).await;
            return reader.refusal(problem);
        }
    };
    let headers = (gate == Gate::Download).then(|| head.headers.clone());
    let answer = next.run(Request::from_parts(head, body));
    match gate {
        Gate::Static => answer.await,
        _ => match site.desk.unless_cut_off(answer).await {
            Ok(response) if matches!(gate, Gate::Download | Gate::Stream) => {
                response.map(|body| watched(site, access, headers, place, body))
            }
            Ok(response) => response,
            Err(problem) => reader.refusal(problem),
        },
    }
}

/// It keeps its place until it ends. With `headers`, it breaks off once they no longer let the caller in.
fn watched(site: Site, access: Access, headers: Option<HeaderMap>, place: Place, body: Body) -> Body {
    let parts = body.into_data_stream().map_err(Problem::internal);
    let allowed = futures::stream::try_unfold(
        (parts, site, headers, place),
        move |(mut parts, site, headers, place)| async move {
            let Some(part) = parts.next().await.transpose()? else { return Ok(None) };
            if let (Access::Needs(needs), Some(headers)) = (access, &headers) {
                authorise(&site.desk, headers, needs).await?;
            }
            Result::<_>::Ok(Some((part, (parts, site, headers, place))))
        },
    );
    Body::from_stream(allowed)
}

impl Reader {
    fn of(head: &Parts, gate: Gate) -> Self {
        let wants_html =
            head.headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
        match gate {
            Gate::Page | Gate::Entrance if head.method == Method::GET => {
                Self::Person { came_for: Some(head.uri.clone()) }
            }
            Gate::Page | Gate::Entrance | Gate::Upload if wants_html => Self::Person { came_for: None },
            _ => Self::Program,
        }
    }

    fn refusal(self, problem: Problem) -> Response {
        match self {
            Self::Program => ProblemDetails::from(problem).into_response(),
            Self::Person { came_for } if problem.code == Code::Unauthenticated => {
                let next = came_for.as_ref().and_then(Uri::path_and_query).map_or("/", |here| here.as_str());
                Redirect::to(&entrance::leading_on("/sign-in", next)).into_response()
            }
            Self::Person { .. } => entrance::trouble(&problem),
        }
    }
}
