# Settings come from docker/.env; see docs/docker.md.
name: medkg

x-medkg: &medkg
  image: medkg
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args: [PIP_INDEX_URL, TORCH_INDEX_URL]
  command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "${MEDKG_WORKERS:-1}"]
  environment:
    MEDKG_GRAPH: bolt://neo4j:7687
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD in docker/.env}
    MEDKG_TOKEN: ${MEDKG_TOKEN:?set MEDKG_TOKEN in docker/.env}
    # With no value, these are passed on only if they are set.
    MEDKG_MIRROR:
    HF_ENDPOINT:
  volumes:
    - workspace:/workspace
    - cache:/home/medkg/.cache
  depends_on:
    neo4j:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD in docker/.env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
    ports:
      - 127.0.0.1:${NEO4J_HTTP_PORT:-7474}:7474
      - 127.0.0.1:${NEO4J_BOLT_PORT:-7687}:7687
    volumes:
      - neo4j:/data
    healthcheck:
      # The password goes by the environment, since any user of the host can read a command's arguments.
      test: [CMD-SHELL, 'NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#neo4j/}" cypher-shell "RETURN 1"']
      interval: 15s
      timeout: 15s
      retries: 5
      start_period: 120s
    stop_grace_period: 2m
    restart: unless-stopped

  api:
    <<: *medkg
    ports:
      - 127.0.0.1:${MEDKG_PORT:-8000}:8000

  api-gpu:
    <<: *medkg
    profiles: [gpu]
    # A name of its own, since two services that build one image at once collide.
    image: medkg-gpu
    ports:
      - 127.0.0.1:${MEDKG_GPU_PORT:-8001}:8000
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

volumes:
  neo4j:
  workspace:
  cache:
