//! Takes the address to listen on, and that of the service whose three steps it calls.

use restate_sdk::prelude::*;
use serde_json::value::RawValue;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Checkout {
    http: reqwest::Client,
    service: String,
}

#[service]
impl Checkout {
    #[handler]
    async fn run(&self, context: Context<'_>, start: Json<Box<RawValue>>) -> Result<(), HandlerError> {
        let start = start.into_inner();
        for step in ["first", "second", "last"] {
            let request = self.http.post(format!("{}/{step}", self.service)).body(start.to_string());
            context.run(|| async { Ok(request.send().await?.error_for_status()?.text().await?) }).await?;
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, listen, service] = Vec::from_iter(std::env::args()).try_into().map_err(|_| "give two addresses")?;
    let checkout = Checkout { http: reqwest::Client::builder().no_proxy().build()?, service };
    HttpServer::new(Endpoint::builder().bind(checkout).build()).listen_and_serve(listen.parse()?).await;
    Ok(())
}
