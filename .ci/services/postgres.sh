# shellcheck shell=bash
# A real PostgreSQL, in a cluster of its own. Exports TOOLDEF_TEST_POSTGRES, a URL with no database name.

postgres_bin() { find /usr/lib/postgresql -name initdb -printf '%h\n' 2> /dev/null | sort -V | tail -n 1; }
[[ -n $(postgres_bin) ]] || need_package initdb postgresql

# PostgreSQL refuses to run as root.
chmod o+x "${scratch:?}"
install -d -o postgres "$scratch/postgres"
as_postgres=(setpriv --reuid postgres --regid postgres --init-groups env -C "$scratch/postgres")
"${as_postgres[@]}" "$(postgres_bin)/initdb" --no-sync -A trust -E UTF8 --locale C -D data > /dev/null
postgres_port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
start_service postgres "${as_postgres[@]}" "$(postgres_bin)/postgres" -D data -h 127.0.0.1 -p "$postgres_port" -k '' -N 300
wait_for postgres "$(postgres_bin)/pg_isready" -h 127.0.0.1 -p "$postgres_port"
export TOOLDEF_TEST_POSTGRES=postgres://postgres@127.0.0.1:$postgres_port
