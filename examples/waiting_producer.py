"""Submits a job and learns how it ends, with Kafka and msgpack alone: waiting_producer.py HOST:PORT PREFIX JSON"""

import hashlib
import json
import sys

import msgpack
from confluent_kafka import Consumer, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

REFUSED, JOB_ENDED = 32, 44
servers, prefix, job = sys.argv[1:]
brokers, inbox = {"bootstrap.servers": servers}, f"{prefix}.inbox"

consumer = Consumer({**brokers, "group.id": "unused", "enable.auto.commit": False, "isolation.level": "read_committed"})
decisions = TopicPartition(f"{prefix}.decisions", 0)
decisions.offset = consumer.get_watermark_offsets(decisions, timeout=15)[1]
consumer.assign([decisions])

producer, reports = Producer({**brokers, "enable.idempotence": True}), []
event = {"type": "job_submitted", **json.loads(job)}
producer.produce(inbox, json.dumps(event), on_delivery=lambda *report: reports.append(report))
producer.flush()
[(error, sent)] = reports
if error:
    sys.exit(str(error))

admin = AdminClient(brokers)
topic_id = str(admin.describe_topics(TopicCollection([inbox]))[inbox].result().topic_id)
source, origin = f"inbox:{topic_id}:{sent.partition()}", sent.offset() * 2**20
job_id = "j" + hashlib.sha256(f"{source}:{origin}".encode()).hexdigest()[:16]

chunks = []
while True:
    if (record := consumer.poll(1)) is None or record.error():
        continue
    _, (_, part, parts, _, chunk) = msgpack.unpackb(record.value())
    chunks = [*chunks, chunk] if part else [chunk]
    if len(chunks) < parts:
        continue
    for *fields, tag in msgpack.unpackb(b"".join(chunks))[-1]:
        if tag == REFUSED and fields[:2] == [source, origin]:
            outcome, reason, named_job = fields[2:]  # for a duplicate, the earlier job
            print(named_job, outcome, reason)
            sys.exit(outcome != "duplicate")
        if tag == JOB_ENDED and fields[0] == job_id:
            print(*fields)
            sys.exit(fields[1] != "succeeded")
