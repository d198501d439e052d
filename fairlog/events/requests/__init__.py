"""What users and producers write, as pydantic models. Each is checked once, here, and converts to a stored event.

Validated fields already hold stored units (milliseconds, thousandths, sorted pairs), so never validate a dump.
"""

from fairlog.events.requests.base import Fault, Request
from fairlog.events.requests.config import ConfigFile, ConfigRequest, QueueRequest
from fairlog.events.requests.fields import Duration, LabelMap, Name, Resources, Text
from fairlog.events.requests.jobs import JobRequest
from fairlog.events.requests.nodes import ForeignPodRequest, NodeRequest

__all__ = [
    "ConfigFile",
    "ConfigRequest",
    "Duration",
    "Fault",
    "ForeignPodRequest",
    "JobRequest",
    "LabelMap",
    "Name",
    "NodeRequest",
    "QueueRequest",
    "Request",
    "Resources",
    "Text",
]
