//! A TCP proxy that can be cut, silenced and led elsewhere.

use sagadesk::postgres::PrivatePostgres;
use std::sync::Arc;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::{Notify, watch};

pub struct Wire {
    pub port: u16,
    /// Sockets' paths or TCP addresses, which take turns.
    ends: watch::Sender<Vec<String>>,
    cuts: Arc<Notify>,
    silences: Arc<Notify>,
}

fn socket_of(postgres: &PrivatePostgres) -> String {
    format!("{}/.s.PGSQL.5432", postgres.connect_options().get_socket().unwrap().display())
}

impl Wire {
    pub async fn to(ends: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (cuts, silences)) = (listener.local_addr().unwrap().port(), Default::default());
        let wire = Self { port, ends: watch::channel(ends).0, cuts, silences };
        let (ends, cuts, silences) = (wire.ends.subscribe(), wire.cuts.clone(), wire.silences.clone());
        tokio::spawn(async move {
            for turn in 0..usize::MAX {
                let (mut client, _) = listener.accept().await.unwrap();
                let mut ends = ends.borrow().clone();
                let first = turn % ends.len();
                ends.rotate_left(first);
                let (cut, silence) = (cuts.clone().notified_owned(), silences.clone().notified_owned());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = silence => std::future::pending().await,
                        () = cut => {}
                        () = carry(&mut client, ends) => {}
                    }
                });
            }
        });
        wire
    }

    pub async fn to_postgres(postgres: &PrivatePostgres) -> Self {
        Self::to(vec![socket_of(postgres)]).await
    }

    /// Of the database behind it, with that one's user and password.
    pub fn url_like(&self, postgres: &PrivatePostgres) -> String {
        format!("{}@127.0.0.1:{}/postgres", postgres.url().split_once('@').unwrap().0, self.port)
    }

    /// For connections from now on.
    pub fn lead_to(&self, postgres: &PrivatePostgres) {
        self.ends.send_replace(vec![socket_of(postgres)]);
    }

    pub fn cut(&self) {
        self.cuts.notify_waiters();
    }

    /// As when a host vanishes: what is open stays open to the client, and carries nothing more.
    pub fn silence(&self) {
        self.silences.notify_waiters();
    }
}

async fn carry(client: &mut TcpStream, ends: Vec<String>) {
    let _ = client.set_nodelay(true);
    for end in ends {
        if let Ok(mut server) = UnixStream::connect(&end).await {
            return drop(copy_bidirectional(client, &mut server).await);
        } else if let Ok(mut server) = TcpStream::connect(&end).await {
            let _ = server.set_nodelay(true);
            return drop(copy_bidirectional(client, &mut server).await);
        }
    }
}
