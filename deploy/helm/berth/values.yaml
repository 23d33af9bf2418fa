# Required: an image of deploy/docker/Dockerfile, with its tag, in a registry of yours.
image: ""
imagePullSecrets: []

# Each pod is a server with one GPU.
replicas: 1

# The Secret with berth.toml, tls.crt and tls.key. The default is the name of the release.
secret: ""
# Takes tls.crt and tls.key from this Secret instead, such as one that cert-manager renews.
tlsSecret: ""

# More flags for `berth serve`, such as --session-idle-timeout=24h.
extraArgs: []
# How long running steps may go on when a pod is deleted.
drainSeconds: 10
# Variables end with their pod, so by default an upgrade reaches a pod only when you delete it.
updateStrategy: OnDelete

storage:
  # Clients that save checkpoints need the volume under the same path.
  path: /var/lib/berth
  # A ReadWriteMany claim for all the pods. Without it, each pod has a volume of its own.
  existingClaim: ""
  size: 100Gi
  className: ""

# NodePort or LoadBalancer gives each pod a Service of that type, for clients outside the cluster.
expose: ""

# The chart adds the GPU.
resources:
  requests: {cpu: "4", memory: 16Gi}
  limits: {memory: 16Gi}

podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
runtimeClassName: ""
nodeSelector: {}
affinity: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
