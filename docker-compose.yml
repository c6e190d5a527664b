# Kafka, Redis, Shoal workers, a generator of live events, Prometheus and Grafana, for trying Shoal on one machine.
#
#   docker compose up --build --scale shoal=3
#   PRESET=telecom docker compose up --build
#
# `docker compose port shoal 8080` gives the dashboard's address. Its token is `shoal`, unless SHOAL_TOKEN is set.
name: shoal

x-shoal: &shoal
  build: { context: ., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --auto-aof-rewrite-min-size, 2gb, --rdbcompression, "no"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  generator:
    <<: *shoal
    command: [generate, --preset, "${PRESET:-hotel}", --live, --brokers, "kafka:19092"]
    depends_on:
      kafka: { condition: service_healthy }

  shoal:
    <<: *shoal
    command: [run, --preset, "${PRESET:-hotel}", --listen, "0.0.0.0:8080"]
    environment:
      SHOAL_BROKERS: kafka:19092
      SHOAL_REDIS: redis://redis:6379
      SHOAL_TOKEN: ${SHOAL_TOKEN:-shoal} # the dashboard asks for it; set your own before you publish the port
    ports: ["127.0.0.1::8080"] # a free port for each worker; `docker compose port shoal 8080` names one
    deploy: { replicas: 2 }
    restart: unless-stopped # also covers a start just before the generator has created the source topic
    stop_grace_period: 30s
    depends_on:
      kafka: { condition: service_healthy }
      redis: { condition: service_healthy }
      generator: { condition: service_started }

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # to view, from this machine only
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/shoal/dashboards/shoal.json
    volumes:
      - ./deploy/grafana/shoal.json:/etc/shoal/dashboards/shoal.json:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/shoal.yml:ro
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/shoal.yml:ro
    depends_on: [prometheus]

volumes:
  kafka:
  redis:
