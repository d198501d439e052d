# Lets the executor run jobs in one namespace. Apply it to each that --namespace names:
#   kubectl apply --namespace NAME --filename namespace.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fairlog-run-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlog-run-jobs}
subjects:
  - {kind: ServiceAccount, name: fairlog-executor, namespace: fairlog}
