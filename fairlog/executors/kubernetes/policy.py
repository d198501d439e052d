"""What a pod may have. The executor creates it with its own rights, so it checks what the submitter's would not allow.

The line is that of Kubernetes' baseline Pod Security Standard, drawn tighter for volumes, GPUs and service accounts.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairlog.events.requests.base import shown
from fairlog.events.requests.pods import Manifest, containers_of
from fairlog.events.settings import SERVICE_ACCOUNT, QueueSpec

VISIBLE_GPUS = "NVIDIA_VISIBLE_DEVICES"
_VOLUME_KEYS = {
    *("name", "configMap", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
}
_CAPABILITIES = {  # which a container has anyway
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SYSCTLS = {
    *("kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start"),
    *("net.ipv4.ip_local_reserved_ports", "net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies"),
}
_HARMLESS_SECURITY_KEYS = {
    *("allowPrivilegeEscalation", "fsGroup", "fsGroupChangePolicy", "readOnlyRootFilesystem", "runAsGroup"),
    *("runAsNonRoot", "runAsUser", "supplementalGroups", "supplementalGroupsPolicy"),
}

Need = tuple[str, str]  # a field, and what a queue must allow for it


class Refused(Exception):
    """The pod cannot be made. The message holds no environment value."""


def check(queue: QueueSpec, template: Manifest, ingress: Sequence[Mapping[str, Any]]) -> None:
    """Raises Refused."""
    needs = [*_pod_needs(template), *_ingress_needs(ingress)]
    for field, privilege in needs:
        if privilege not in queue.allow:
            account = privilege.removeprefix(SERVICE_ACCOUNT)
            key = f"{privilege}: true" if account == privilege else f"service_accounts: [{shown(account)}]"
            raise Refused(f"{field} is refused: queue {queue.name} lacks allow: {{{key}}}")


def _pod_needs(template: Manifest) -> Iterator[Need]:
    spec = template["spec"]
    for key, value in template.get("metadata", {}).get("annotations", {}).items():
        profile = "apparmor.security." in key or "seccomp.security." in key
        if key.startswith("kubernetes.io/config.") or (profile and value != "runtime/default"):
            yield f"annotation {shown(key)}", "privileged"
    yield from ((key, "host_namespaces") for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key))
    for key in ("serviceAccountName", "serviceAccount"):
        if spec.get(key, "") not in ("", "default"):
            yield key, SERVICE_ACCOUNT + spec[key]
    for number, volume in enumerate(spec.get("volumes", ())):
        yield from ((f"volumes[{number}].{key}", "host_path") for key in volume if key not in _VOLUME_KEYS)
    yield from _security_needs("securityContext", spec)
    for key, number, container in containers_of(spec):
        yield from ((f"{key}[{number}].{field}", need) for field, need in _container_needs(container))


def _container_needs(container: Manifest) -> Iterator[Need]:
    yield from _security_needs("securityContext", container)
    if any(port.get("hostPort") for port in container.get("ports", ())):
        yield "ports.hostPort", "host_namespaces"
    # The kubelet makes these calls from the node, to whichever host they name.
    for key, handler in (*container.items(), *container.get("lifecycle", {}).items()):
        if isinstance(handler, dict) and any(handler.get(call, {}).get("host") for call in ("httpGet", "tcpSocket")):
            yield f"{key}.host", "host_namespaces"
    for variable in container.get("env", ()):
        if variable.get("name") == VISIBLE_GPUS and variable.get("value") not in ("none", "void"):
            yield f"env.{VISIBLE_GPUS}", "privileged"


def _security_needs(field: str, holder: Manifest) -> Iterator[Need]:
    for key, value in holder.get(field, {}).items():
        if value and not _is_harmless(key, value):
            yield f"{field}.{key}", "privileged"


def _is_harmless(key: str, value: Any) -> bool:
    """A key that is not known here is not."""
    match key:
        case "capabilities":
            return _CAPABILITIES.issuperset(value.get("add", ()))
        case "sysctls":
            return _SYSCTLS.issuperset(each.get("name") for each in value)
        case "seccompProfile" | "appArmorProfile":
            return bool(value.get("type") == "RuntimeDefault")
        case "procMount":
            return bool(value == "Default")
    return key in _HARMLESS_SECURITY_KEYS


def _ingress_needs(ingress: Sequence[Mapping[str, Any]]) -> Iterator[Need]:
    """These annotations write the ingress controller's own configuration, or claim other people's host names."""
    for number, each in enumerate(ingress):
        for key in each["annotations"]:
            if "snippet" in key.lower() or "alias" in key.lower():
                yield f"ingress[{number}].annotations.{shown(key)}", "privileged"
