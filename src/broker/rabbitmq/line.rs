//! A connection that is made again whenever it is needed and has been lost.

use crate::broker::{Fault, PROBE_TIMEOUT, Tls};
use crate::destination::{describe_connecting, describe_timeout};
use futures::FutureExt;
use lapin::tcp::{AMQPUriTcpExt, OwnedIdentity, OwnedTLSConfig};
use lapin::types::ShortString;
use lapin::uri::AMQPUri;
use lapin::{AsyncTcpStream, Channel, Connection, ConnectionProperties, ErrorKind};
use std::sync::Arc;
use tokio::sync::Mutex;

pub struct Line {
    uri: AMQPUri,
    tls: Arc<Tls>,
    is_for_reading: bool,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Line {
    pub fn new(uri: AMQPUri, tls: Arc<Tls>) -> Self {
        Self { uri, tls, is_for_reading: false, connection: Mutex::default() }
    }

    pub fn another_for_reading(&self) -> Self {
        Self { is_for_reading: true, ..Self::new(self.uri.clone(), self.tls.clone()) }
    }

    pub async fn channel(&self) -> Result<Channel, Fault> {
        let mut current = self.connection.lock().await;
        let connection = match current.as_ref().filter(|own| own.status().connected()) {
            Some(connection) => connection.clone(),
            None => current.insert(Arc::new(self.connect().await?)).clone(),
        };
        drop(current);
        connection.create_channel().await.map_err(fault)
    }

    pub async fn is_blocked(&self) -> bool {
        self.connection.lock().await.as_ref().is_some_and(|own| own.status().connected() && own.status().blocked())
    }

    async fn connect(&self) -> Result<Connection, Fault> {
        let identity =
            self.tls.identity.clone().map(|(pem, key)| OwnedIdentity::PKCS8 { pem: pem.into(), key: key.into() });
        let tls = OwnedTLSConfig { identity, cert_chain: self.tls.authorities.clone() };
        let (options, runtime) = (
            ConnectionProperties::default().with_connection_name("sagadesk".into()),
            lapin::runtime::default_runtime(),
        );
        let (uri, runtime) = (self.uri.clone(), runtime.map_err(fault)?);
        let connecting = match self.is_for_reading {
            false => Connection::connect_uri_with_config(uri, options, tls, runtime).boxed(),
            true => {
                let connect = async move |uri: AMQPUri, runtime| {
                    let broker = uri.connect_with_config_async(tls.as_ref(), &runtime).await?;
                    Ok(AsyncTcpStream::Plain(super::sieve::before(broker)?))
                };
                Connection::connector(uri, runtime, connect, options).boxed()
            }
        };
        match tokio::time::timeout(PROBE_TIMEOUT, connecting).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(error)) => Err(Fault::Down(match error.kind() {
                ErrorKind::IOError(cause) => describe_connecting(&cause.to_string()),
                _ => fault(error).to_string(),
            })),
            Err(_) => Err(Fault::Down(describe_connecting(&describe_timeout(PROBE_TIMEOUT)))),
        }
    }
}

pub fn fault(error: lapin::Error) -> Fault {
    let ErrorKind::ProtocolError(refusal) = error.kind() else {
        return match error.kind() {
            ErrorKind::SerialisationError(_) => Fault::Mistake("its headers are too large to send".to_owned()),
            ErrorKind::InvalidChannelState(..) | ErrorKind::InvalidChannel(_) => {
                Fault::Silent("the channel was closed".to_owned())
            }
            _ => Fault::Down("the connection was lost".to_owned()),
        };
    };
    // Such as "NOT_FOUND - no queue 'a' in vhost '/'".
    let said = refusal.get_message().as_str();
    let why = said.split_once(" - ").map_or(said, |(_, why)| why);
    let why = crate::words::one_line(why.trim_end_matches(" in vhost '/'"));
    if error.is_amqp_soft_error() { Fault::Declined(why) } else { Fault::Down(why) }
}

pub fn short(name: &str) -> Result<ShortString, Fault> {
    ShortString::try_new(name)
        .map_err(|_| Fault::Mistake("a name or key is longer than RabbitMQ's 255 bytes".to_owned()))
}
