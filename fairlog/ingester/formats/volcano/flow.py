"""A JobFlow, whose jobs are the JobTemplates that are submitted with it."""

from typing import Any

from fairlog.events.requests.fields import Names, Word
from fairlog.events.specs import DEFAULT
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.reading import REQUIRED, Part
from fairlog.ingester.formats.volcano.job import job_keys


def flow(root: Part, conversion: Conversion) -> None:
    meta = objects.metadata(root, needs_name=True)
    meta.note_unread("annotations")
    spec = objects.spec_of(root)
    steps: dict[str, Part] = {}
    for step in spec.parts("flows", required=True):
        if steps.setdefault(step.take("name", Word, REQUIRED), step) is not step:
            raise step.malformed("another step has this name", "name")
    spec.finish({"jobRetainPolicy": objects.KEPT_FOR_GOOD})
    templates = _templates(conversion, meta.namespace)
    for name, step in steps.items():
        waits, patch = step.part("dependsOn"), step.part("patch")
        targets = waits.take("targets", Names, ())
        if unknown := [target for target in targets if target not in steps]:
            raise waits.malformed(f"the flow has no step named {unknown[0]}", "targets")
        changes = patch.part("jobSpec")
        waits.finish({"probe": "has no effect, as in Volcano"})
        patch.finish()
        step.finish()
        if not (template := templates.get(name)):
            step.refuse(f"submit the JobTemplate {name} together with its flow", "name")
            continue
        own = objects.metadata(template)
        job_spec = objects.spec_of(template)
        if changes.data:
            job_spec = changes.holding(_patched(job_spec.data, changes.data))
        keys = job_keys(own._replace(labels=meta.labels | own.labels), job_spec, conversion)
        keys = {**keys, "name": meta.name, **given(namespace=meta.namespace), "job_set": meta.name}
        conversion.requests.append(conversion.job(root, keys, f"-{name}", [f"-{target}" for target in targets]))


def template(root: Part, conversion: Conversion) -> None:
    """Only a flow makes a job of it."""
    meta = objects.metadata(root, needs_name=True)
    flows = [each for each in conversion.roots if each.raw("kind") == "JobFlow"]
    if not flows:
        root.refuse("nothing is stored for later; submit JobTemplates together with their JobFlow", "kind")
    elif all(step.take("name", Word) != meta.name for each in flows for step in each.part("spec").parts("flows")):
        root.note(f"no flow uses the JobTemplate {meta.name}, so it is left out", "kind")


def _templates(conversion: Conversion, namespace: str) -> dict[str, Part]:
    found: dict[str, Part] = {}
    for root in conversion.roots:
        if root.raw("kind") == "JobTemplate":
            meta = objects.metadata(root, needs_name=True)
            if meta.namespace in ("", namespace or DEFAULT) and found.setdefault(meta.name, root) is not root:
                raise meta.part.malformed("another JobTemplate has this name", "name")
    return found


def _patched(base: Any, patch: Any) -> Any:
    """Maps merge by key, and lists of named things by name. Anything else is replaced."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _patched(base.get(key), value) for key, value in patch.items() if value is not None}
    if (old := _by_name(base)) and (new := _by_name(patch)):
        return list(_patched(old, new).values())
    return patch


def _by_name(value: Any) -> dict[str, Any]:
    if isinstance(value, list) and all(isinstance(each, dict) and "name" in each for each in value):
        return {str(each["name"]): each for each in value}
    return {}
