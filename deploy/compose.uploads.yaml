# Direct uploads: docker compose -f compose.yaml -f compose.uploads.yaml up --detach
services:
  api:
    environment:
      EARMARK_S3_PUBLIC_URL: ${S3_PUBLIC_URL:-http://127.0.0.1:${S3_PORT:-8333}}
  seaweedfs:
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    # Docker publishes no port of a container that is only on an internal network.
    networks: [inside, outside]
