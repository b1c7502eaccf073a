# docs/install.md goes through this file.
name: sargam

x-sargam: &sargam
  build: {context: ., target: cpu}
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: sargam.env, required: false}]
  environment:
    SARGAM_DATABASE_URL: postgresql://sargam@/sargam?host=/run/postgresql
  volumes:
    - home:/var/lib/sargam
    - socket:/run/postgresql
  depends_on:
    database: {condition: service_healthy}
  logging: {driver: local}

# Bubblewrap needs no capability. It needs to make namespaces, and to mount a /proc of its own, which the kernel
# allows only where the container's /proc has no masked paths.
x-sandbox: &sandbox
  security_opt:
    - no-new-privileges:true
    - seccomp=./deploy/seccomp.json
    - apparmor=sargam
    - systempaths=unconfined

services:
  web:
    <<: *sargam
    command: [serve, --host, 0.0.0.0, --no-repairs]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: [*sandbox, *sargam]
    command: [worker, --port, "8000"]

  gpu-worker:
    <<: [*sandbox, *sargam]
    profiles: [gpu]
    build: {context: ., target: cuda}
    command: [worker, --port, "8000"]
    volumes:
      - home:/var/lib/sargam
      - socket:/run/postgresql
      # NVIDIA's runtime covers part of /proc, and the kernel wants one whole /proc to be mounted somewhere.
      # Nothing in the container can open this one, as nothing there may enter /root.
      - /proc:/root/proc
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # It has no network, so it needs no password: only the containers that share its socket can reach it.
  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: sargam
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # By TCP, which the short-lived server that first makes the database does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sargam]
      interval: 3s
      retries: 20
    logging: {driver: local}

  demo:
    <<: *sandbox
    profiles: [demo]
    build: {context: ., target: demo}
    cap_drop: [ALL]
    volumes: ["demo:/var/lib/sargam"]

volumes:
  home:
  socket:
  database:
  demo:
