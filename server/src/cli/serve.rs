use super::Options;
use super::database::Database;
use crate::web::{self, Front, Site};
use anyhow::{Context, Result};
use sagadesk_core::Desk;
use sagadesk_core::action::sign_in;
use sagadesk_core::config::Document;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// For requests under way at shutdown.
const LONGEST_FAREWELL: Duration = Duration::from_secs(10);

pub async fn run(options: &Options, mut document: Document) -> Result<()> {
    let config = document.load()?;
    let server = Server::bind(options).await?;
    let database = Database::open(options.data_dir.as_deref())?;
    database.keep_running();
    let desk = Desk::open(database.connect_options(), config).await?;

    let origin = options.origin(server.address);
    let behind = options.public_origin().map(|_| format!(", and listens on {}", super::local_origin(server.address)));
    println!("sagadesk is at {origin}{}", behind.unwrap_or_default());
    if let Some(link) = sign_in::first_admin_link(&desk).await? {
        println!("Create the first admin with this one-time link: {origin}{link}");
    }
    desk.run_engine(document);
    desk.run_alerts(&origin);
    server.run(Site::new(desk, None)).await
}

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
    front: Front,
    /// Caught from the start, so that an early one still stops a private Postgres.
    signals: [Signal; 2],
}

impl Server {
    pub async fn bind(options: &Options) -> Result<Self> {
        let listener = listen(options.listen)
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", options.listen))?;
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let front = Front { public_origin: options.public_origin(), trusted_proxies: options.trusted_proxy.clone() };
        Ok(Self { address: listener.local_addr()?, listener, front, signals })
    }

    /// Until SIGTERM or Ctrl-C, and then until the work under way is recorded, or a second signal comes.
    pub async fn run(self, site: Site) -> Result<()> {
        let Self { listener, front, signals: [mut terminate, mut interrupt], .. } = self;
        let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        let desk = site.desk.clone();
        let requests = tokio::spawn(web::connections::serve(listener, web::router(site, front)?, desk.clone()));

        signalled().await;
        tracing::info!("stopping: finishing the calls under way");
        desk.stop();
        tokio::select! {
            _ = async { tokio::join!(tokio::time::timeout(LONGEST_FAREWELL, requests), desk.drain()) } => {}
            () = signalled() => {}
        }
        desk.close().await;
        Ok(())
    }
}

/// With the usual backlog, most of a burst of new connections would wait a second or more to try again.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}
