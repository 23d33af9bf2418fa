apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ .Values.replicas }}
  # A pod that waits for a GPU does not hold up the others.
  podManagementPolicy: Parallel
  updateStrategy:
    type: {{ .Values.updateStrategy }}
  selector:
    matchLabels: {{- include "berth.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The sessions are saved after the draining.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 600 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "runtimeClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: berth
          image: {{ required "set image to one that you built from deploy/docker/Dockerfile" .Values.image | quote }}
          args:
            - serve
            - --device=cuda:0
            - --listen=0.0.0.0:2222
            - --http=0.0.0.0:2223
            - --listen-health=0.0.0.0:2224
            - --config=/etc/berth/berth.toml
            - --tls-cert=/etc/berth/tls.crt
            - --tls-key=/etc/berth/tls.key
            - {{ print "--storage=" .Values.storage.path | quote }}
            - --drain-timeout={{ int .Values.drainSeconds }}s
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Each pod's sessions are saved beneath this, under its name.
            - {name: XDG_STATE_HOME, value: {{ print .Values.storage.path "/.state" | quote }}}
          ports:
            - {name: grpc, containerPort: 2222}
            - {name: pages, containerPort: 2223}
            # The kubelet's gRPC probes cannot speak TLS.
            - {name: health, containerPort: 2224}
          startupProbe:
            grpc: {port: 2224}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 2224}
            timeoutSeconds: 5
          # Patient, because a restart interrupts every session. A server that loses its GPU exits by itself.
          livenessProbe:
            grpc: {port: 2224}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          {{- $gpu := dict "limits" (dict "nvidia.com/gpu" 1) }}
          {{- range $name, $_ := .Values.resources.limits }}
          {{- if and (hasPrefix "nvidia.com/" $name) (ne $name "nvidia.com/gpu") }}{{ $gpu = dict }}{{ end }}
          {{- end }}
          resources: {{- merge $gpu .Values.resources | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: secrets, mountPath: /etc/berth, readOnly: true}
            - {name: checkpoints, mountPath: {{ quote .Values.storage.path }}}
            - {name: kernels, mountPath: /var/cache/berth}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret:
                  name: {{ include "berth.secret" . | quote }}
                  items: [{key: berth.toml, path: berth.toml}]
              - secret:
                  name: {{ .Values.tlsSecret | default (include "berth.secret" .) | quote }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - {name: kernels, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  {{- if .Values.storage.existingClaim }}
        - name: checkpoints
          persistentVolumeClaim:
            claimName: {{ quote .Values.storage.existingClaim }}
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: checkpoints
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.storage.size }}
  {{- end }}
