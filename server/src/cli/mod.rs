mod access;
mod attach;
mod backup;
mod check;
mod database;
mod demo;
mod logging;
mod progress;
mod reconcile;
mod serve;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use ipnet::IpNet;
use sagadesk_core::access::Role;
use sagadesk_core::config::Document;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// An operator dashboard and durable engine for order sagas.
#[derive(Parser)]
#[command(name = "sagadesk", version)]
#[command(after_help = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 `reconcile` found differences.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Options {
    /// The address to listen on
    #[arg(long, global = true, env = "SAGADESK_LISTEN", default_value = "127.0.0.1:3000", value_name = "ADDRESS")]
    pub listen: SocketAddr,
    /// The address at which people reach the desk, for the links that it makes
    #[arg(long, global = true, env = "SAGADESK_PUBLIC_URL", value_parser = web_origin, value_name = "URL")]
    public_url: Option<url::Url>,
    /// A proxy, or a range of them, whose X-Forwarded-* headers are believed. May be given several times
    #[arg(long, global = true, env = "SAGADESK_TRUSTED_PROXY", value_delimiter = ',', value_parser = network, value_name = "CIDR")]
    pub trusted_proxy: Vec<IpNet>,
    /// Where the private Postgres lives when DATABASE_URL is not set [default: sagadesk-data]
    #[arg(long, global = true, env = "SAGADESK_DATA_DIR", value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Args)]
struct ConfigFile {
    /// The config file [default: sagadesk.toml]
    #[arg(long, env = "SAGADESK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the desk with a demo shop trading through it
    #[command(after_help = "Example: sagadesk demo --orders 500")]
    Demo {
        /// How many orders of history to make
        #[arg(long, default_value_t = 3000, value_name = "N")]
        orders: u32,
    },
    /// Run the desk
    #[command(after_help = "Example: DATABASE_URL=postgres://desk@localhost/desk sagadesk serve --config shop.toml")]
    Serve(ConfigFile),
    /// Look at a database of yours, and print the config that mirrors it
    #[command(after_help = "Example: sagadesk attach postgres://reader@localhost/shop >> sagadesk.toml")]
    Attach(attach::Arguments),
    /// Print the SQL of an outbox table, whose rows the desk relays
    #[command(after_help = "Example: sagadesk outbox | psql postgres://localhost/shop")]
    Outbox,
    /// Check a config file, run each source's queries, and try each broker
    #[command(after_help = "Example: sagadesk check --config shop.toml")]
    Check {
        #[command(flatten)]
        file: ConfigFile,
        /// Print what it finds as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Check a provider's CSV export against the payments on record
    #[command(after_help = "Example: sagadesk reconcile payments.csv --provider stripe")]
    Reconcile(reconcile::Arguments),
    /// Bring the schema up to this release's, as `serve` does. For a desk whose own user may not
    #[command(after_help = "Example: DATABASE_URL=postgres://owner@localhost/desk sagadesk migrate")]
    Migrate,
    /// Write a consistent copy of the desk's database to a new file. The desk may be running
    #[command(after_help = "Example: sagadesk backup desk-2027-01-31.dump")]
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Load a backup into an empty database, and pause every destination until a person resumes it
    #[command(after_help = "Example: sagadesk restore desk-2027-01-31.dump --config shop.toml")]
    Restore {
        /// Leave it out if the database has been restored by other means
        file: Option<PathBuf>,
        #[command(flatten)]
        config: ConfigFile,
    },
    /// Manage people
    #[command(subcommand)]
    User(UserCommand),
    /// Manage API tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Print the script that completes these commands in a shell
    #[command(after_help = "Example: source <(sagadesk completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum UserCommand {
    /// Add a person, and print a one-time link with which they set their password
    #[command(after_help = "Example: sagadesk user add night-shift --role oncall --role approver")]
    Add {
        name: String,
        /// May be given several times
        #[arg(long, required = true, value_delimiter = ',', value_parser = access::roles())]
        role: Vec<Role>,
    },
    /// Print a new one-time link for a person who has lost their password
    #[command(after_help = "Example: sagadesk user reset night-shift")]
    Reset { name: String },
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new API token. Given a person's name, it acts as that person, within their roles
    #[command(after_help = "Example: TOKEN=$(sagadesk token create shop --role service)")]
    Create {
        name: String,
        #[arg(long, value_parser = access::roles())]
        role: Role,
    },
}

impl ConfigFile {
    /// The usual file may be absent, and one that was asked for may not.
    fn document(&self) -> Result<Document> {
        match self.config.as_deref().or(Some(Path::new(check::USUAL_FILE)).filter(|usual| usual.exists())) {
            Some(file) => Ok(Document::read(file)?),
            None => Ok(Document::default()),
        }
    }
}

impl Options {
    pub fn public_origin(&self) -> Option<String> {
        self.public_url.as_ref().map(|url| url.origin().ascii_serialization())
    }

    /// Where a browser on this machine, or anyone given `--public-url`, finds a desk that listens on `address`.
    pub fn origin(&self, address: SocketAddr) -> String {
        self.public_origin().unwrap_or_else(|| local_origin(address))
    }
}

fn web_origin(text: &str) -> Result<url::Url, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or("write it like https://desk.example.com, with no path")
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let single = text.trim().parse::<IpAddr>().map(IpNet::from);
    single.or_else(|_| text.trim().parse()).map_err(|_| "write an address or a range, like 10.0.0.0/8")
}

pub(crate) fn local_origin(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://127.0.0.1:{}", address.port())
    } else {
        format!("http://{address}")
    }
}

pub async fn run() -> Result<ExitCode> {
    let Cli { command, options } = Cli::parse();
    logging::start(if matches!(command, Command::Serve(_)) { "warn,sagadesk=info" } else { "error" });
    let outcome = match command {
        Command::Demo { orders } => demo::run(&options, orders).await,
        Command::Serve(file) => serve::run(&options, file.document()?).await,
        Command::Reconcile(arguments) => return reconcile::run(&options, arguments).await,
        Command::Attach(arguments) => attach::run(arguments).await,
        Command::Outbox => {
            print!("{}", sagadesk_sdk::outbox::SCHEMA);
            Ok(())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sagadesk", &mut script);
            print!("{}", String::from_utf8(script)?);
            Ok(())
        }
        Command::Migrate => database::migrate(&options).await,
        Command::Backup { file } => backup::write(&options, &file).await,
        Command::Restore { file, config } => {
            let document = Document::read(config.config.as_deref().unwrap_or(Path::new(check::USUAL_FILE)))?;
            backup::restore(&options, file.as_deref(), document).await
        }
        Command::Check { file, json } => check::run(file.config.as_deref(), json).await,
        Command::User(UserCommand::Add { name, role }) => access::add_person(&options, name, &role).await,
        Command::User(UserCommand::Reset { name }) => access::reset_password(&options, name).await,
        Command::Token(TokenCommand::Create { name, role }) => access::create_token(&options, name, role).await,
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
