# Sourced by the other scripts. Each `need_*` finds a tool or installs it, and says so first.
# Tools and the build folder live in the user's cache, so that a second clone reuses them.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
cache="${XDG_CACHE_HOME:-$HOME/.cache}/sagadesk"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"
# The build fails, and does not merely warn, if it cannot make the wasm.
export SAGADESK_REQUIRE_WASM=1

say() { printf '\033[1m%s\033[0m\n' "$*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_debian() {
    has apt-get || fail "Install these, then run this again: $*"
    say "Installing with apt: $*"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Cargo itself refuses a Rust older than `rust-version`.
need_rust() {
    # The Kafka client is C, and links to the system's OpenSSL.
    has c++ && has make && pkg-config --exists openssl zlib 2>/dev/null ||
        install_debian build-essential pkg-config libssl-dev zlib1g-dev
    has rustc && [ -d "$(rustc --print sysroot)/lib/rustlib/wasm32-unknown-unknown" ] && return
    has rustup || fail "This needs Rust 1.100 with its wasm target. Install rustup (https://rustup.rs) and run this again."
    say "Adding the wasm target with rustup"
    rustup target add wasm32-unknown-unknown
}

need_node() {
    node -e 'process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)' 2>/dev/null ||
        fail "The tests need Node.js 26 (https://nodejs.org). Install it and run this again."
}

# Sets $postgres to the folder of Postgres's programs.
need_postgres() {
    find_postgres() {
        if has initdb; then dirname "$(readlink -f "$(command -v initdb)")"; return; fi
        printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -1 | xargs dirname
    }
    [ -x "$(find_postgres)/initdb" ] || install_debian postgresql
    postgres="$(find_postgres)"
}

need_curl() { has curl || install_debian curl; }

need_nextest() {
    export PATH="$PATH:$cache/nextest/bin"
    has cargo-nextest && return
    say "Installing cargo-nextest with cargo into $cache/nextest"
    # It only starts the tests, so it is not worth the time to optimise.
    env -u CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false cargo install --locked --debug --root "$cache/nextest" \
        cargo-nextest@0.9.154
}

# Puts a Python with the pinned linters, localstripe and DBOS first on the path.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || install_debian python3 python3-venv
    if ! cmp -s scripts/requirements.txt "$cache/python/installed.txt"; then
        say "Installing scripts/requirements.txt with pip into $cache/python"
        python3 -m venv "$cache/python"
        "$cache/python/bin/pip" install -q -r scripts/requirements.txt
        cp scripts/requirements.txt "$cache/python/installed.txt"
    fi
    export PATH="$cache/python/bin:$PATH"
}

need_browser() {
    need_node
    [ -n "${CHROMIUM:-}" ] || has chromium || install_debian chromium fonts-inter
    say "Installing Playwright and the linters with npm into end2end/node_modules"
    (cd end2end && npm ci --silent)
}

# The real pg-boss and Laravel queue, which the presets are tested against. DBOS comes with `need_python`.
need_frameworks() {
    need_node
    local pg_boss="$cache/pg-boss" lock=server/tests/frameworks/package-lock.json
    if ! cmp -s "$lock" "$pg_boss/installed.json"; then
        say "Installing pg-boss with npm into $pg_boss"
        mkdir -p "$pg_boss"
        cp server/tests/frameworks/package.json "$lock" "$pg_boss"
        (cd "$pg_boss" && npm ci --silent --include=dev)
        cp "$lock" "$pg_boss/installed.json"
    fi
    export NODE_PATH="$pg_boss/node_modules"

    local has_laravel='foreach (["Bus", "Events", "Queue"] as $part) require_once "Illuminate/$part/autoload.php";
        exit(extension_loaded("pdo_pgsql") ? 0 : 1);'
    php -r "$has_laravel" >/dev/null 2>&1 ||
        install_debian php-cli php-pgsql php-illuminate-bus php-illuminate-events php-illuminate-queue
}

# Debian's Alertmanager and promtool. They are unpacked and not installed, which would start them as services.
need_prometheus() {
    local unpacked="$cache/prometheus"
    export PATH="$PATH:$unpacked/usr/bin"
    has promtool && has prometheus-alertmanager && { [ -d /usr/share/prometheus/alertmanager ] || [ ! -d "$unpacked" ]; } && return
    has apt-get || fail "Put promtool, and Alertmanager as prometheus-alertmanager, on the path and run this again."
    say "Unpacking Debian's Alertmanager and promtool into $unpacked"
    as_root apt-get update -qq
    mkdir -p "$unpacked"
    (
        cd "$unpacked"
        apt-get download -qq prometheus-alertmanager
        apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
        for package in *.deb; do dpkg --extract "$package" . && rm "$package"; done
    )
    # Debian's build looks for its templates only here.
    as_root install -D -m 644 -t /usr/share/prometheus/alertmanager "$unpacked"/usr/share/prometheus/alertmanager/*.tmpl
}

# Debian's RabbitMQ, unpacked for the same reason, and kcat. pika comes with `need_python`.
need_brokers() {
    local unpacked="$cache/rabbitmq" erlang=(base crypto eldap inets mnesia os-mon parsetools public-key runtime-tools ssl syntax-tools tools xmerl)
    has kcat && has openssl || install_debian kcat openssl
    [ -z "${RABBITMQ_SERVER:-}" ] || return 0
    has apt-get || fail "Set RABBITMQ_SERVER to the program rabbitmq-server and run this again."
    dpkg --status "${erlang[@]/#/erlang-}" >/dev/null 2>&1 || install_debian "${erlang[@]/#/erlang-}"
    if [ ! -d "$unpacked/usr" ]; then
        say "Unpacking Debian's RabbitMQ into $unpacked"
        as_root apt-get update -qq
        mkdir -p "$unpacked"
        (cd "$unpacked" && apt-get download -qq rabbitmq-server && dpkg --extract ./*.deb . && rm ./*.deb)
    fi
    RABBITMQ_SERVER="$(echo "$unpacked"/usr/lib/rabbitmq/lib/*/sbin/rabbitmq-server)"
    export RABBITMQ_SERVER
}

# The benchmark's peer: Restate's own build of its server, and our saga as its service.
need_restate() {
    local restate="$cache/restate"
    say "Installing Restate with npm into $restate"
    npm install --silent --no-save --ignore-scripts --prefix "$restate" @restatedev/restate-server@1.8.1
    cargo build --locked --release --manifest-path server/benches/restate/Cargo.toml --target-dir "$restate/target"
    RESTATE_SERVER="$(echo "$restate"/node_modules/@restatedev/restate-server-*/bin/restate-server)"
    export RESTATE_SERVER RESTATE_SERVICE="$restate/target/release/restate-checkout"
}

# Sets $pgbouncer to Debian's PgBouncer, unpacked for the same reason.
need_pgbouncer() {
    pgbouncer="$cache/pgbouncer/usr/sbin/pgbouncer"
    has apt-get || { pgbouncer="$(command -v pgbouncer)" && return; } || fail "Install PgBouncer and run this again."
    "$pgbouncer" --version >/dev/null 2>&1 && return
    install_debian libc-ares-dev libevent-dev
    mkdir -p "$cache/pgbouncer"
    (cd "$cache/pgbouncer" && apt-get download -qq pgbouncer && dpkg --extract ./*.deb . && rm ./*.deb)
}

# Sets $postgres to the folder of that major version's programs: Debian's, or else conda-forge's, put in the folder $2.
# That cannot be the cache: root runs Postgres as another user, who may not enter it.
need_postgres_version() {
    postgres="/usr/lib/postgresql/$1/bin"
    [ ! -x "$postgres/initdb" ] || return 0
    has micromamba || fail "Install Postgres $1 in /usr/lib/postgresql/$1, or micromamba, and run this again."
    say "Installing Postgres $1 with micromamba into $2"
    micromamba create --quiet --yes --prefix "$2" --channel conda-forge "postgresql=$1"
    postgres="$2/bin"
}
