# Sourced after toolchain.sh. Starts a small demo that ends with the script, and sets $sagadesk, $desk and an admin's $token.

need_curl
cargo test --locked --no-run --quiet
sagadesk="$CARGO_TARGET_DIR/debug/sagadesk"
scratch="$(mktemp -d)"
chmod 755 "$scratch"
unset DATABASE_URL

# Runs `sagadesk` with these arguments on the database in $SAGADESK_DATA_DIR.
start_desk() {
    "$sagadesk" "$@" --listen 127.0.0.1:0 >"$scratch/printed" 2>"$scratch/log" &
    running=$!
    until desk="$(grep -o -m1 'http://[0-9.:]*' "$scratch/printed" | head -1)"; do
        kill -0 "$running" || fail "$(cat "$scratch/log")"
        sleep 0.2
    done
    token="$("$sagadesk" token create "$1 script" --role admin)"
}
stop_desk() { kill "$running" && wait "$running"; }

trap 'stop_desk; rm -r "$scratch"' EXIT
export SAGADESK_DATA_DIR="$scratch/demo"
start_desk demo --orders 80
