# GPU Planner on PostgreSQL and Redis. docs/deploying.md says how to start it.
name: gpu-planner

x-everywhere: &everywhere
  DATABASE_URL: postgresql://planner@postgres:5432/planner
  PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?Put a random POSTGRES_PASSWORD in .env}
  REDIS_URL: redis://redis:6379
  SECRET_KEY: ${SECRET_KEY:?Put a random SECRET_KEY in .env}
  PLANNER_URL: ${PLANNER_URL:-http://127.0.0.1:8000}
  PLANNER_LOG_FORMAT: ${PLANNER_LOG_FORMAT:-json}
  # One with no value here is passed on from .env, if it is there.
  PLANNER_CATALOG_SYNC_SECONDS:
  PLANNER_CLOUD_ENDPOINT:
  PLANNER_LONGEST_GAP_MINUTES:
  PLANNER_MAIL_URL:
  PLANNER_OLD_SECRET_KEY:
  PLANNER_QUEUE:
  PLANNER_SYNC_SECONDS:

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 2m

x-planner: &planner
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/var/lib/gpu-planner"]
  environment: *everywhere
  depends_on:
    migrate: { condition: service_completed_successfully }

services:
  web:
    <<: *planner
    command: >-
      gunicorn planner.wsgi --bind 0.0.0.0:8000 --workers ${PLANNER_WEB_PROCESSES:-2} --threads 8
      --preload --keep-alive 620 --no-control-socket
    ports: ["127.0.0.1:8000:8000"]
    environment:
      <<: *everywhere
      PLANNER_CONTACT:
      PLANNER_DEBUG:
      PLANNER_HOSTED_DOMAINS:
      PLANNER_IAP_AUDIENCE:
      PLANNER_IAP_KEYS_URL:
      PLANNER_METRICS_TOKEN:
      PLANNER_OIDC_CLIENT_ID:
      PLANNER_OIDC_CLIENT_SECRET:
      PLANNER_OIDC_GROUPS_CLAIM:
      PLANNER_OIDC_ISSUER:
      PLANNER_OIDC_SCOPES:
      PLANNER_PROXY_HOPS:
      PLANNER_REQUESTS_PER_MINUTE:
    healthcheck:
      <<: *health
      test: [CMD, gpu-planner, health, web, --port, "8000"]

  worker: # as many as you like: docker compose up --scale worker=3
    <<: *planner
    command: celery --quiet --app planner worker
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      test: [CMD, gpu-planner, health, worker]

  scheduler: # only ever one
    <<: *planner
    command: celery --quiet --app planner beat
    healthcheck:
      <<: *health
      test: [CMD, gpu-planner, health, scheduler]

  migrate:
    <<: *planner
    command: gpu-planner migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  sandbox: # it asks nobody to sign in, so it listens only on the worker's loopback
    build: .
    profiles: [sandbox]
    init: true
    restart: unless-stopped
    command: gpu-planner sandbox --port 8085
    network_mode: service:worker

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: planner
      POSTGRES_PASSWORD: *database-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username planner
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""] # messages only wake workers, so none need survive
    healthcheck:
      test: redis-cli ping
      interval: 2s
      retries: 30

volumes:
  data: # no secret, but what shows that the database was put back
  postgres:
