import pytest

from fairlog.events.requests import QueueRequest
from fairlog.events.requests.pods import pod_template
from fairlog.events.settings import QueueSpec
from fairlog.executors.kubernetes.policy import Refused, check

EVERYTHING = {"privileged": True, "host_path": True, "host_namespaces": True, "service_accounts": ["robot"]}
OF_CONTAINERS = [
    ("privileged", {"securityContext": {"privileged": "true"}}),
    ("privileged", {"securityContext": {"capabilities": {"add": ["CHOWN", "SYS_ADMIN"]}}}),
    ("privileged", {"securityContext": {"capabilities": {"add": ["all"]}}}),
    ("privileged", {"securityContext": {"procMount": "Unmasked"}}),
    ("privileged", {"securityContext": {"seccompProfile": {"type": "Unconfined"}}}),
    ("privileged", {"securityContext": {"appArmorProfile": {"type": "Unconfined"}}}),
    ("privileged", {"securityContext": {"seLinuxOptions": {"type": "spc_t"}}}),
    ("privileged", {"securityContext": {"windowsOptions": {"hostProcess": True}}}),
    ("privileged", {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}),
    ("host_namespaces", {"ports": [{"containerPort": 80, "hostPort": 80}]}),
    ("host_namespaces", {"livenessProbe": {"tcpSocket": {"host": "other.test", "port": 80}}}),
    ("host_namespaces", {"lifecycle": {"postStart": {"httpGet": {"host": "other.test", "port": 80}}}}),
]
OF_PODS = [
    *(("host_namespaces", {key: True}) for key in ("hostNetwork", "hostPID", "hostIPC")),
    *(("host_path", {"volumes": [{"name": "v", kind: {}}]}) for kind in ("hostPath", "nfs", "csi", "flexVolume")),
    *(("service_accounts", {key: "robot"}) for key in ("serviceAccountName", "serviceAccount")),
    ("privileged", {"securityContext": {"sysctls": [{"name": "kernel.msgmax", "value": 1}]}}),
    ("privileged", {"securityContext": {"seccompProfile": {"type": "Unconfined"}}}),
    *((need, {key: [{}, each]}) for need, each in OF_CONTAINERS for key in ("containers", "initContainers")),
]


def queue(**allow):
    return QueueSpec(**QueueRequest.parse({"name": "q", "allow": allow}).to_change())


def template(spec, **metadata):
    return pod_template({"metadata": metadata, "spec": {"containers": [{}], **spec}}).manifest


@pytest.mark.parametrize(("need", "spec"), OF_PODS)
def test_a_privilege_takes_its_own_permission_and_no_other(need, spec):
    others = {key: value for key, value in EVERYTHING.items() if key != need}
    with pytest.raises(Refused, match=f"is refused: queue q lacks allow: {{{need}"):
        check(queue(**others), template(spec), ())
    check(queue(**{need: EVERYTHING[need]}), template(spec), ())


def test_only_the_service_accounts_named_are_allowed():
    with pytest.raises(Refused, match=r"service_accounts: \[admin\]"):
        check(queue(**EVERYTHING), template({"serviceAccountName": "admin"}), ())


def test_annotations_can_be_privileges_too():
    unconfined = template({}, annotations={"container.apparmor.security.beta.kubernetes.io/main": "unconfined"})
    snippet = [{"annotations": {"nginx.ingress.kubernetes.io/server-snippet": "x"}}]
    for pod, ingress in ((unconfined, ()), (template({}), snippet)):
        with pytest.raises(Refused, match="privileged"):
            check(queue(), pod, ingress)
        check(queue(privileged=True), pod, ingress)


def test_an_ordinary_hardened_pod_needs_nothing():
    security = {"privileged": False, "runAsUser": 1, "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}}
    spec = {
        "containers": [{"securityContext": security, "livenessProbe": {"httpGet": {"port": 80}}}],
        "securityContext": {"fsGroup": 2, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "persistentVolumeClaim": {"claimName": "data"}}],
        "serviceAccountName": "default",
        "hostNetwork": "false",
    }
    check(queue(), template(spec), [{"annotations": {"note": "x"}}])
