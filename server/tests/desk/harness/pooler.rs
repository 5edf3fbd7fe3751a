//! A real PgBouncer in transaction mode, with fewer connections than the desk has.

use super::{Program, Wire, eventually, free_port};
use sagadesk::postgres::PrivatePostgres;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

pub struct Pooler {
    pub url: String,
    _parts: (Program, Wire, tempfile::NamedTempFile),
}

impl Pooler {
    pub async fn before(postgres: &PrivatePostgres, program: &OsStr) -> Self {
        let (wire, port, file) =
            (Wire::to_postgres(postgres).await, free_port(), tempfile::NamedTempFile::new().unwrap());
        let password = url::Url::parse(&postgres.url()).unwrap().password().unwrap().to_owned();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=sagadesk password={password}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = transaction\ndefault_pool_size = 12\nserver_round_robin = 1\nserver_login_retry = 0\n",
            wire.port,
        );
        std::fs::write(&file, settings).unwrap();
        file.as_file().set_permissions(PermissionsExt::from_mode(0o644)).unwrap();
        let as_another = rustix::process::geteuid().is_root().then_some("--user=nobody");
        let running = Program::start(Command::new(program).args(as_another).arg(file.path()).stderr(Stdio::null()));
        eventually("PgBouncer listens", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        Self { url: format!("postgres://sagadesk@127.0.0.1:{port}/postgres"), _parts: (running, wire, file) }
    }
}
