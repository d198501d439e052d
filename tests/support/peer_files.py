"""Small files in the peers' formats, and what they become."""

from pathlib import Path

from fairlog.events.specs import JobSpec, unpack_payload
from fairlog.ingester.submission import convert_jobs, of_config, of_jobs

FILES = Path(__file__).parents[1] / "ingester" / "formats" / "files"


def pod_spec(**keys):
    return {"restartPolicy": "Never", "containers": [{"name": "main", "image": "work:1"}], **keys}


def manifest(version, kind, name="thing", metadata=None, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, "spec": spec}


def volcano_task(name, replicas=1, **keys):
    return {"name": name, "replicas": replicas, "template": {"spec": pod_spec()}, **keys}


def volcano_job(*tasks, **keys):
    return manifest("batch.volcano.sh/v1alpha1", "Job", tasks=list(tasks or [volcano_task("main")]), **keys)


def jobs_of(*sources, **options):
    """Each job's event, with its spec and payload unpacked."""
    events = of_jobs(sources, "me", options).expansion.events
    return [each._replace(spec=JobSpec.unpack(each.spec), payload=unpack_payload(each.payload)) for each in events]


def job_of(*sources, **options):
    [job] = jobs_of(*sources, **options)
    return job


def change_of(*sources):
    return of_config(sources, "me").expansion.events[0]


def needs_of(*sources, **options):
    return [need.field_and_cause() for need in convert_jobs(sources, options).needs]


def notes_of(*sources, **options):
    return [note.field_and_cause() for note in convert_jobs(sources, options).notes]


def fields(remarks):
    return [remark.partition(": ")[0] for remark in remarks]
