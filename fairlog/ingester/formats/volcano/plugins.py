"""A Volcano job's plugins, as `frameworks`."""

from collections.abc import Iterator

from fairlog.events.requests.distributed import Port
from fairlog.events.requests.fields import Names, Word
from fairlog.ingester.formats.reading import Keys, Part
from fairlog.ingester.formats.volcano.tasks import Task

PORTS = {"pytorch": 23_456, "tensorflow": 2_222}
ROLES = {"pytorch": ("master", "worker"), "tensorflow": ("chief", "ps", "worker", "evaluator")}
_UNSUPPORTED = {
    "ssh": "no keys are made; mount a Secret that holds them, and take the plugin out",
    "mpi": "it needs ssh keys, which are not made; the svc plugin lists the hosts",
    "ray": "give the head and the workers their `ray start` commands, and use the svc plugin",
}
_FLAG_NOTES = {
    "svc": {"publish-not-ready-addresses": "has no effect: a pod's address is always published"},
    "pytorch": dict.fromkeys(("wait-master-timeout", "wait-master-image"), "has no effect: the executor waits"),
}


def frameworks(plugins: Part, tasks: list[Task]) -> Keys:
    found: Keys = {}
    for name in sorted(plugins.written):
        if name not in ("env", "svc", *ROLES):
            advice = _UNSUPPORTED.get(name, "those that work are env, svc, pytorch and tensorflow")
            plugins.refuse(f"this plugin is not supported: {advice}", name)
            continue
        flags = plugins.holding(dict(_flags(plugins.take(name, Names, ()))), name)
        volcano = found.setdefault("volcano", {"hosts": False})
        volcano["hosts"] |= name != "env"
        if name == "svc":
            _check_service(flags)
        elif name in ROLES:
            found[name] = {role: flags.take(role, Word, role) for role in ROLES[name]}
            found[name]["port"] = flags.take("port", Port, PORTS[name])
        if name == "pytorch" and flags.take("wait-master-enabled", bool):
            for task in tasks:
                task.after += [found[name]["master"]] if task.name == found[name]["worker"] else []
        flags.finish(_FLAG_NOTES.get(name, {}))
    return found


def _flags(words: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Written `--port=80`, or `--port` and then `80`. One with no value is true."""
    for word, following in zip(words, (*words[1:], "-"), strict=False):
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-"):
            yield name, value if equals else "true" if following.startswith("-") else following
        elif word is words[0]:
            yield word, ""


def _check_service(flags: Part) -> None:
    if not flags.take("disable-network-policy", bool):
        flags.note("no NetworkPolicy is made, so other pods can reach the job's")
    if flags.take("inject-hosts-env", bool) is False:
        flags.note("has no effect: the variables are always set", "inject-hosts-env")
