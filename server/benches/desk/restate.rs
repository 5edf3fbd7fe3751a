//! The peer in the race. `scripts/bench` names its server and its service, if it is wanted.

use crate::harness::{Client, Program, eventually, free_port, json};
use crate::usage::Family;
use reqwest::Method;
use std::process::Command;

pub struct Restate {
    pub server: Program,
    pub service: Program,
    ingress: Client,
    _folder: tempfile::TempDir,
}

impl Restate {
    /// At its quickest: few partitions, no metrics, and no journal kept once a saga has ended.
    pub async fn start(track: &str) -> Option<Self> {
        let (server, service) = std::env::var_os("RESTATE_SERVER").zip(std::env::var_os("RESTATE_SERVICE"))?;
        let [node, admin, ingress, endpoint] = [(); 4].map(|()| format!("127.0.0.1:{}", free_port()));
        let (folder, partitions) = (tempfile::tempdir().unwrap(), crate::setting("PARTITIONS", 4));
        let config = format!(
            "bind-address = '{node}'\nadvertised-address = 'http://{node}'\nlisten-mode = 'tcp'\n\
             disable-telemetry = true\ndisable-prometheus = true\nlog-filter = 'error'\n\
             default-num-partitions = {partitions}\ndefault-journal-retention = '0s'\n\
             admin.bind-address = '{admin}'\ningress.bind-address = '{ingress}'"
        );
        std::fs::write(folder.path().join("restate.toml"), config).unwrap();
        let server = Program::start(Command::new(server).args(["-c", "restate.toml"]).current_dir(folder.path()));
        let service = Program::start(Command::new(service).args([&endpoint, track]));

        let [admin, ingress] = [admin, ingress].map(|address| Client::new(&format!("http://{address}"), ""));
        let deployment = json!({"uri": format!("http://{endpoint}")});
        for (client, path, body) in [(&admin, "/deployments", deployment), (&ingress, "/Checkout/run", json!({}))] {
            let post = || client.anonymous(Method::POST, path).json(&body).send();
            eventually("Restate is ready", async || post().await.ok()?.error_for_status().ok()).await;
        }
        Some(Self { server, service, ingress, _folder: folder })
    }

    pub fn processes(&self) -> [Family; 2] {
        [&self.server, &self.service].map(|program| Family(program.process.id()))
    }

    pub fn start_request(&self) -> reqwest::RequestBuilder {
        self.ingress.anonymous(Method::POST, "/Checkout/run/send")
    }
}
