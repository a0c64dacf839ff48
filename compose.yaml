# PostgreSQL, MLflow, a serving node, the dashboard and, under the profile `cameras`, their watcher.
# docs/deployment.md explains the secrets.
name: plumeline

x-image: &image
  image: plumeline
  pull_policy: never # the mlflow service builds it, and every other starts after that one
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-registry: &registry
  MLFLOW_TRACKING_URI: http://mlflow:5000
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?set it in .env, at least 12 characters}

x-cameras: &cameras
  PLUMELINE_DATABASE: postgresql://mlflow@postgres:5432/mlflow
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}

x-probe: &probe
  interval: 10s
  timeout: 5s
  start_period: 120s

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_DB: mlflow
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *probe
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, mlflow]

  mlflow:
    <<: *image
    build: .
    command:
      - mlflow
      - server
      - --app-name=basic-auth
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --allowed-hosts=mlflow:*,localhost:*,127.0.0.1:*,${MLFLOW_PUBLIC_HOST:-localhost}
      - --cors-allowed-origins=${PLUMELINE_MLFLOW_UI:-http://localhost:5000},http://127.0.0.1:5000
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres:5432/mlflow
      - --artifacts-destination=${MLFLOW_ARTIFACTS:-/data/artifacts}
      - --uvicorn-opts=--no-access-log
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      PGCONNECT_TIMEOUT: "5"
      MLFLOW_AUTH_CONFIG_PATH: /etc/plumeline/mlflow-auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?set it in .env, at least 12 characters}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in .env}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      # Passed on if set, for artifacts in S3-compatible storage.
      MLFLOW_S3_ENDPOINT_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
    ports: ["${PLUMELINE_BIND:-127.0.0.1}:5000:5000"]
    volumes: ["registry:/data"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  starters:
    <<: *image
    restart: "no"
    command: [plumeline, starters]
    environment: *registry
    depends_on:
      mlflow: {condition: service_healthy}

  node:
    <<: *image
    command: [plumeline, serve, --host=0.0.0.0, --port=8080]
    environment:
      <<: [*registry, *cameras]
      PLUMELINE_API_KEY: ${PLUMELINE_API_KEY:?set it in .env}
    ports: ["${PLUMELINE_BIND:-127.0.0.1}:8080:8080"]
    volumes: ["model_store:/data"]
    stop_grace_period: 75s
    depends_on:
      starters: {condition: service_completed_successfully}
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/ping')"]

  dashboard:
    <<: *image
    command: [plumeline, dashboard, --host=0.0.0.0, --port=8501]
    environment:
      <<: [*registry, *cameras]
      PLUMELINE_URL: http://node:8080
      PLUMELINE_API_KEY: ${PLUMELINE_API_KEY:?set it in .env}
      PLUMELINE_ADMIN_SECRET: ${PLUMELINE_ADMIN_SECRET:-}
      PLUMELINE_MLFLOW_UI: ${PLUMELINE_MLFLOW_UI:-http://localhost:5000}
    ports: ["${PLUMELINE_BIND:-127.0.0.1}:8501:8501"]
    depends_on:
      node: {condition: service_started}
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health')"]

  watcher:
    <<: *image
    profiles: [cameras]
    command: [plumeline, watch, /etc/plumeline/cameras/cameras.yaml]
    env_file: [{path: cameras.env, required: false}] # the variables that cameras.yaml names
    environment:
      <<: *cameras
      PLUMELINE_URL: http://node:8080
      PLUMELINE_API_KEY: ${PLUMELINE_API_KEY:?set it in .env}
    # A folder, because a mounted file does not follow an editor that saves by renaming.
    volumes: ["./cameras:/etc/plumeline/cameras:ro"]
    stop_grace_period: 30s
    depends_on:
      node: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, sh, -c, 'find "$$PLUMELINE_HOME/watcher.alive" -mmin -1 | grep -q .']

volumes:
  database:
  registry:
  model_store:
