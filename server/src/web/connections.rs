//! Accepts connections, and ends those that have gone quiet. axum's own server sets no timeout.

use super::admission::overloaded;
use super::problem::ProblemDetails;
use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sagadesk_core::Desk;
use std::io::Write;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::TaskTracker;
use tower_http::add_extension::AddExtension;

const MOST_CONNECTIONS: usize = 8192;
const MOST_HEADER_BYTES: usize = 64 * 1024;
/// For a request's headers, and for a client to take what it is sent. Proxies keep an idle connection for a minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(65);

/// Until the desk stops, and then until the requests under way are answered.
pub async fn serve(mut listener: TcpListener, router: Router, desk: Desk) {
    // The usual limit of 1,024 files would let clients take those that the engine needs.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
    let most =
        getrlimit(Resource::Nofile).current.map_or(MOST_CONNECTIONS, |files| MOST_CONNECTIONS.min(files as usize / 2));

    let (mut http, open) = (http1::Builder::new(), TaskTracker::new());
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE).max_buf_size(MOST_HEADER_BYTES);
    loop {
        let (stream, peer) = tokio::select! {
            accepted = axum::serve::Listener::accept(&mut listener) => accepted,
            () = desk.stopped() => break,
        };
        if open.len() >= most {
            let _ = turn_away(stream);
            continue;
        }
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, LONGEST_SILENCE.as_millis() as u32);
        let service = TowerToHyperService::new(AddExtension::new(router.clone(), ConnectInfo(peer)));
        let (connection, desk) = (http.serve_connection(TokioIo::new(stream), service), desk.clone());
        open.spawn(async move {
            let mut connection = std::pin::pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                () = desk.stopped() => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        });
    }
    drop(listener);
    open.close();
    open.wait().await;
}

fn turn_away(stream: TcpStream) -> std::io::Result<()> {
    let body = serde_json::to_string(&ProblemDetails::from(overloaded()))?;
    let head = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 2\r\ncontent-type: application/problem+json";
    stream
        .into_std()?
        .write_all(format!("{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
