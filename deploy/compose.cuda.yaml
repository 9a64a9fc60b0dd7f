# Workers on an NVIDIA GPU: docker compose -f compose.yaml -f compose.cuda.yaml up --detach
services:
  worker:
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
