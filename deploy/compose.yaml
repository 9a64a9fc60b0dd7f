# The whole cluster on one Docker host. Run ./make-env first; see docs/cluster.md.
name: earmark

x-earmark: &earmark
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    target: cpu
    args:
      MODEL: ${MODEL:-small}
  environment:
    EARMARK_DATABASE_URL: postgresql://earmark:${POSTGRES_PASSWORD:?run make-env}@postgres/earmark
    EARMARK_BROKER_URL: amqp://earmark:${RABBITMQ_PASSWORD:?run make-env}@rabbitmq/
    EARMARK_STORAGE_URL: s3://earmark
    EARMARK_SECRET_KEY: ${SECRET_KEY:-}  # Optional, since an older .env has none.
    AWS_ENDPOINT_URL: http://seaweedfs:8333
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: earmark
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make-env}
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
    rabbitmq: {condition: service_started}  # earmark works without it.
  init: true
  restart: unless-stopped
  stop_grace_period: 40s  # Longer than EARMARK_DRAIN_SECONDS.
  read_only: true
  volumes: [/tmp]  # Not in memory: `migrate --from` passes recordings through it.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *earmark
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    networks: [inside, outside]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      timeout: 15s
      start_period: 60s

  worker:
    <<: *earmark
    command: [worker]
    # Any service process may deliver a webhook or call a provider.
    networks: [inside, outside]
    healthcheck:
      test: [CMD, earmark, health]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-env}
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [inside]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      # By TCP: while it first sets itself up, the server answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=earmark]
      interval: 5s
      start_period: 60s

  rabbitmq:
    image: rabbitmq:4
    hostname: rabbitmq  # The node finds its data by its name.
    environment:
      RABBITMQ_DEFAULT_USER: earmark
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run make-env}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    networks: [inside]
    restart: unless-stopped
    healthcheck:
      # Not rabbitmq-diagnostics, which as root may write a cookie that the node cannot read.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 30s
      start_period: 60s

  seaweedfs:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    # The master, the filer and the volume server ask for no key, so they stay on loopback.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: earmark
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run make-env}
    volumes: ["seaweedfs:/data"]
    networks: [inside]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  bucket:
    image: *seaweedfs
    network_mode: service:seaweedfs
    entrypoint:
      - sh
      - -c
      - |
        ask() { echo "$$1" | weed shell -master=127.0.0.1:9333; }
        exists() { ask s3.bucket.list | grep -qw earmark; }
        exists || { ask 's3.bucket.create -name earmark'; exists; }
    depends_on:
      seaweedfs: {condition: service_healthy}

networks:
  inside: {internal: true}
  outside:

volumes:
  postgres:
  rabbitmq:
  seaweedfs:
