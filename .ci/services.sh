# The servers that the tests share. One that does not answer is replaced, until this shell exits,
# by a temporary one on a free port.

export EARMARK_TEST_POSTGRES_URL="${EARMARK_TEST_POSTGRES_URL:-postgresql://postgres@127.0.0.1:5432/postgres}"
export EARMARK_TEST_BROKER_URL="${EARMARK_TEST_BROKER_URL:-amqp://guest:guest@127.0.0.1:5672/}"

postgres_answers() {
    PGCONNECT_TIMEOUT=5 psql --no-password -c 'SELECT 1' "$EARMARK_TEST_POSTGRES_URL" &>/dev/null
}

broker_answers() {
    .venv/bin/python -c 'import os, pika
pika.BlockingConnection(pika.URLParameters(os.environ["EARMARK_TEST_BROKER_URL"])).close()' &>/dev/null
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# PostgreSQL refuses to run as root.
postgres_program() {
    local folders=(/usr/lib/postgresql/*/bin) as=()
    [ "$(id -u)" != 0 ] || as=(runuser -u postgres --)
    (cd / && "${as[@]}" "${folders[-1]}/$1" "${@:2}")
}

start_postgres() {
    local port
    port=$(free_port)
    postgres_folder=$(mktemp -d)
    [ "$(id -u)" != 0 ] || chown postgres "$postgres_folder"
    postgres_program initdb -D "$postgres_folder" -U postgres -A trust -E UTF8 --no-sync >/dev/null
    postgres_program pg_ctl start --silent -D "$postgres_folder" -l "$postgres_folder/log" \
        -o "-h 127.0.0.1 -p $port -k $postgres_folder"
    EARMARK_TEST_POSTGRES_URL="postgresql://postgres@127.0.0.1:$port/postgres"
}

start_broker() {
    local port deadline=$((SECONDS + 180))
    port=$(free_port)
    broker_folder=$(mktemp -d)
    HOME="$broker_folder" RABBITMQ_NODENAME="earmark-ci-$port@localhost" \
        RABBITMQ_NODE_IP_ADDRESS=127.0.0.1 RABBITMQ_NODE_PORT="$port" \
        RABBITMQ_DIST_PORT="$(free_port)" RABBITMQ_MNESIA_BASE="$broker_folder/data" \
        RABBITMQ_LOG_BASE="$broker_folder/log" RABBITMQ_CONFIG_FILE="$broker_folder/rabbitmq" \
        RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_ENABLED_PLUGINS_FILE="$broker_folder/plugins" \
        /usr/lib/rabbitmq/bin/rabbitmq-server &>"$broker_folder/output" &
    broker_process=$!
    EARMARK_TEST_BROKER_URL="amqp://guest:guest@127.0.0.1:$port/"
    until broker_answers; do
        if ! kill -0 "$broker_process" 2>/dev/null || ((SECONDS > deadline)); then
            cat "$broker_folder/output" >&2
            return 1
        fi
        sleep 2
    done
}

stop_services() {
    if [ -n "${postgres_folder-}" ]; then
        postgres_program pg_ctl stop --silent -D "$postgres_folder" -m immediate || true
        rm -r "$postgres_folder"
    fi
    if [ -n "${broker_process-}" ]; then
        kill "$broker_process" && wait "$broker_process" || true
        rm -r "$broker_folder"
    fi
}

start_services() {
    trap stop_services EXIT
    if ! postgres_answers; then
        echo "PostgreSQL does not answer: starting a temporary server."
        start_postgres
    fi
    if ! broker_answers; then
        echo "RabbitMQ does not answer: starting a temporary server."
        start_broker
    fi
}
