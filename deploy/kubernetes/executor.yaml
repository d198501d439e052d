# The executor, with what it may read in the whole cluster. Set the image, the log's address and the cluster's name.
# Never serve this namespace: a job here could read the executor's own secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: fairlog
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fairlog-executor, namespace: fairlog}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fairlog-read-cluster}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  # Its uid tells this cluster from another of the same name.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fairlog-read-cluster}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlog-read-cluster}
subjects:
  - {kind: ServiceAccount, name: fairlog-executor, namespace: fairlog}
---
# Granted only in the namespaces that it serves, by namespace.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fairlog-run-jobs}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [create, get, list, delete]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [create, get, list, delete]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fairlog-executor, namespace: fairlog}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: fairlog-executor}
  template:
    metadata:
      labels: {app: fairlog-executor}
    spec:
      serviceAccountName: fairlog-executor
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executor
          image: fairlog:0.1.0 # built from the Dockerfile
          command: [fairlog, run, executor, --kubernetes, --cluster=main, --namespace=default]
          env:
            - {name: FAIRLOG_LOG, value: "kafka://kafka:9092/fairlog"}
          envFrom:
            - secretRef: {name: fairlog-kafka, optional: true} # the FAIRLOG_KAFKA_* variables
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /home/fairlog}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
