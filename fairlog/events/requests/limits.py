"""How large a request may be. Each is far above real use; docs/jobs.md and docs/events.md state them."""

from fairlog.events.records import RECORD_BYTES

NAME_CHARS = 253
LABEL_CHARS = 1_024
TEXT_CHARS = 131_071  # what Linux allows one argument or variable
ENTRIES = 256  # labels, tolerations, taints, tasks, affinity terms
LONG_LIST = 10_000  # arguments, variables, dependencies, job ids, queues
RESOURCES = 64
PODS = 100_000
ARRAY_SIZE = 100_000
RETRIES = 10_000
DURATION_MS = 100 * 365 * 86_400_000
GRACE_MS = 3_600_000
NESTING = 32
EVENT_BYTES = RECORD_BYTES - 10_000  # leaves room for the batch around it

# What one call may store, with its arrays expanded.
SUBMISSION_EVENTS = 1_000_000
SUBMISSION_BYTES = 256_000_000

# One Kafka message, uncompressed, and what it may expand to. Smaller, since other producers wait behind it.
MESSAGE_BYTES = 4_000_000
KAFKA_BATCH_BYTES = 16_000_000  # the messages that a producer compressed together
MESSAGE_EVENTS = ARRAY_SIZE
MESSAGE_STORED_BYTES = 64_000_000
