//! Where a request comes from. A proxy's word for that counts only if the proxy is trusted.

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use ipnet::IpNet;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

/// What stands in front of the desk.
pub struct Front {
    pub public_origin: Option<String>,
    pub trusted_proxies: Vec<IpNet>,
}

#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    /// The scheme and host by which the browser reached the desk.
    pub origin: String,
}

pub async fn greet(
    State(front): State<Arc<Front>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let visitor = front.visitor(peer.ip().to_canonical(), request.headers());
    // A browser names the page that a form was on, which tells of TLS even where no proxy is trusted.
    let is_over_tls = [&visitor.origin, text(request.headers(), "origin").unwrap_or_default()]
        .iter()
        .any(|own| own.starts_with("https://"));
    request.extensions_mut().insert(visitor);
    let mut response = next.run(request).await;
    let cookies = response.headers_mut().iter_mut().filter(|(name, _)| is_over_tls && *name == header::SET_COOKIE);
    for (_, cookie) in cookies {
        if let Ok(secure) = HeaderValue::from_bytes(&[cookie.as_bytes(), b"; Secure"].concat()) {
            *cookie = secure;
        }
    }
    response
}

impl Front {
    fn trusts(&self, address: &IpAddr) -> bool {
        self.trusted_proxies.iter().any(|proxies| proxies.contains(address))
    }

    fn visitor(&self, peer: IpAddr, headers: &HeaderMap) -> Visitor {
        let forwarded = |name| {
            let lines = headers.get_all(name).iter().filter(|_| self.trusts(&peer));
            Vec::from_iter(lines.flat_map(|line| line.to_str().unwrap_or_default().split(',')).map(str::trim))
        };
        // Each proxy adds whom it heard from, so all before the last trusted one's word is the client's own.
        let hops = forwarded("x-forwarded-for").into_iter().rev().map_while(address_in);
        let address = hops.fold(peer, |last, earlier| if self.trusts(&last) { earlier } else { last });
        let origin = self.public_origin.clone().unwrap_or_else(|| {
            let scheme = if forwarded("x-forwarded-proto").first() == Some(&"https") { "https" } else { "http" };
            let host = forwarded("x-forwarded-host").pop().or(text(headers, "host"));
            format!("{scheme}://{}", host.unwrap_or_default())
        });
        Visitor { address, origin }
    }
}

/// Some proxies add the port.
fn address_in(hop: &str) -> Option<IpAddr> {
    let address = hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))?;
    Some(IpAddr::to_canonical(&address))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
