"""A job's Services and Ingresses. They are made before its first pod, and deleted after its last."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any

from fairlog.events.requests.pods import Manifest
from fairlog.executors.environment import is_distributed
from fairlog.executors.kubernetes.api import Api, ApiError, path_of
from fairlog.executors.kubernetes.calls import Calls
from fairlog.executors.kubernetes.cluster import JOB, OWNER, Cluster
from fairlog.executors.kubernetes.manifest import TASK, metadata_for
from fairlog.executors.kubernetes.policy import Refused
from fairlog.scheduler.model.jobs import Job

KINDS = ("services", "ingresses")


class Networks:
    def __init__(self, calls: Calls, cluster: Cluster, owner: str, is_here: Callable[[str], bool]) -> None:
        """`is_here` tells whether a job, by its id, has a lease in this cluster."""
        self._calls, self._cluster, self._owner, self._is_here = calls, cluster, owner, is_here
        self._namespaces: dict[str, str] = {}  # of the jobs that may have objects
        self._made: dict[str, str] = {}  # by job: why they cannot be, or empty

    def are_ready(self, job: Job, payload: Mapping[str, Any]) -> bool:
        """Begins to make them, if need be. Raises Refused."""
        if job.id in self._made:
            if self._made[job.id]:
                raise Refused(self._made[job.id])
            return True
        if job.id in self._calls.busy:
            return False
        if not (objects := list(self._objects(job, payload))):
            return True
        self._namespaces[job.id] = job.template.spec.namespace
        self._calls.start(job.id, partial(_create, objects=objects), partial(self._on_created, job.id))
        return False

    def release(self, job_id: str) -> None:
        """Deletes a job's objects, unless it still has a lease here. After a failure, the next sweep does."""
        if job_id in self._namespaces and job_id not in self._calls.busy and not self._is_here(job_id):
            self._made.pop(job_id, None)
            selector = f"{OWNER}={self._owner},{JOB}={job_id}"
            call = partial(_delete, namespace=self._namespaces.pop(job_id), selector=selector)
            self._calls.start(job_id, call, lambda _: None)

    def sweep(self) -> None:
        """Finds what earlier executors and failed calls have left."""
        for namespace in self._cluster.namespaces:
            if (subject := ("sweep", namespace)) not in self._calls.busy:
                call = partial(_listed, namespace=namespace, selector=f"{OWNER}={self._owner},{JOB}")
                self._calls.start(subject, call, self._on_swept)

    def _on_created(self, job_id: str, error: ApiError | None) -> None:
        if not error or error.is_final:
            self._made[job_id] = f"the cluster refused its service or ingress: {error}" if error else ""
        self.release(job_id)

    def _on_swept(self, found: list[tuple[str, Manifest]] | ApiError) -> None:
        for _, metadata in () if isinstance(found, ApiError) else found:
            self._namespaces[metadata["labels"][JOB]] = metadata["namespace"]
            self.release(metadata["labels"][JOB])

    def _objects(self, job: Job, payload: Mapping[str, Any]) -> Iterator[tuple[str, Manifest]]:
        def service(name: str, ports: Iterable[int], task: str, **spec: object) -> tuple[str, Manifest]:
            metadata = metadata_for(job, name, self._owner)
            own = {TASK: str([each.name for each in job.template.spec.tasks].index(task))} if task else {}
            spec |= {
                "selector": metadata["labels"] | own,
                "ports": [{"name": f"p{port}", "port": port} for port in ports],
            }
            return "services", {"metadata": metadata, "spec": spec}

        headless = {"clusterIP": "None", "publishNotReadyAddresses": True}
        if is_distributed(job, payload):
            yield service(job.id, (), "", **headless)
        for number, each in enumerate(payload.get("services", ())):
            kind = headless if each["headless"] else {"type": each["type"]}
            yield service(each["name"] or f"{job.id}-service-{number}", each["ports"], each["task"], **kind)
        for number, each in enumerate(payload.get("ingress", ())):
            yield service(name := f"{job.id}-ingress-{number}", each["ports"], each["task"])
            yield "ingresses", self._ingress(job, name, each)

    def _ingress(self, job: Job, name: str, given: Mapping[str, Any]) -> Manifest:
        if not (domain := self._cluster.ingress_domain):
            raise Refused(f"ingress is refused: the executor of cluster {self._cluster.name} has no --ingress-domain")
        rules = []
        for port in given["ports"]:
            backend = {"service": {"name": name, "port": {"number": port}}}
            paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
            rules.append({"host": f"{job.id}-{port}.{domain}", "http": {"paths": paths}})
        spec: Manifest = {"rules": rules}
        if given["tls_secret"]:
            spec["tls"] = [{"hosts": [rule["host"] for rule in rules], "secretName": given["tls_secret"]}]
        return {"metadata": metadata_for(job, name, self._owner) | {"annotations": given["annotations"]}, "spec": spec}


def _create(api: Api, objects: Sequence[tuple[str, Manifest]]) -> None:
    for kind, manifest in objects:
        metadata = manifest["metadata"]
        try:
            api.create(kind, manifest)
        except ApiError as error:
            if error.code != HTTPStatus.CONFLICT or not error.is_final:
                raise
            existing = api.find(path_of(kind, metadata["namespace"], metadata["name"]))
            if not existing or not metadata["labels"].items() <= existing["metadata"].get("labels", {}).items():
                raise


def _listed(api: Api, namespace: str, selector: str) -> list[tuple[str, Manifest]]:
    pages = [(kind, page) for kind in KINDS for page in api.pages(path_of(kind, namespace), labelSelector=selector)]
    return [(kind, each["metadata"]) for kind, page in pages for each in page["items"] or ()]


def _delete(api: Api, namespace: str, selector: str) -> None:
    for kind, metadata in _listed(api, namespace, selector):
        api.delete(path_of(kind, namespace, metadata["name"]), metadata["uid"])
