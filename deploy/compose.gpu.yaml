# docker compose -f compose.yaml -f deploy/compose.gpu.yaml up --detach
services:
  node:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
