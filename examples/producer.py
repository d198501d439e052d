"""Submits a job with a Kafka client and JSON alone: python producer.py localhost:9092 fairlog"""

import json
import sys

from confluent_kafka import Producer

servers, prefix = sys.argv[1:]
job = {"type": "job_submitted", "name": "hello", "client_id": "hello-1", "command": ["echo", "hello from Kafka"]}
errors = ["no answer from the broker"]
producer = Producer({"bootstrap.servers": servers, "enable.idempotence": True})
producer.produce(f"{prefix}.inbox", json.dumps(job), key="me", on_delivery=lambda error, _: errors.append(error))
producer.flush(15)
sys.exit(errors[-1])
