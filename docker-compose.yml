# One Kafka broker and each service, for trying fairlog on one machine. See docs/deploying.md.
#   docker compose up --detach --wait
#   fairlog submit --log kafka://127.0.0.1:9092/fairlog -- echo hello
#   docker compose exec server fairlog token create me --role admin     # for the console at http://127.0.0.1:8080
name: fairlog

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  environment:
    FAIRLOG_LOG: kafka://kafka:19092/fairlog
  volumes:
    - home:/home/fairlog # snapshots, SQL tables and jobs' output
  depends_on:
    kafka:
      condition: service_healthy

x-health: &health
  interval: 30s
  timeout: 25s
  start_period: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092 # whoever reaches it can run commands, so loopback only
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1 # with no replica, only the disk outlasts a power cut
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]

  ingester:
    <<: *service
    command: [fairlog, run, ingester]
    healthcheck:
      <<: *health
      test: [CMD, fairlog, status, ingester]

  scheduler:
    <<: *service
    command: [fairlog, run, scheduler]
    healthcheck:
      <<: *health
      test: [CMD, fairlog, status, scheduler]

  projector:
    <<: *service
    command: [fairlog, run, projector]
    healthcheck:
      <<: *health
      test: [CMD, fairlog, status, projector]

  executor:
    <<: *service
    # Its jobs cannot outlive the container, so it stops them in good order and they are queued again.
    command: [fairlog, run, executor, --node, compose, --stop-pods]
    stop_grace_period: 45s
    healthcheck:
      <<: *health
      test: [CMD, fairlog, status, executor]

  server:
    <<: *service
    # Only this machine's loopback reaches it. Put a proxy with TLS in front before you publish it further.
    command: [fairlog, run, server, --host, 0.0.0.0, --behind-proxy]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  home:
  kafka:
