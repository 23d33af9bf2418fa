{{- /* A session lives in one pod, so no Service balances between pods: clients are given them all. */ -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # Clients check health for themselves, and a pod that drains must keep its name.
  publishNotReadyAddresses: true
  selector: {{- include "berth.selector" . | nindent 4 }}
  ports: {{- include "berth.ports" . | nindent 4 }}
{{- if .Values.expose }}
{{- range until (int .Values.replicas) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
spec:
  type: {{ $.Values.expose }}
  selector:
    statefulset.kubernetes.io/pod-name: {{ $.Release.Name }}-{{ . }}
  ports: {{- include "berth.ports" $ | nindent 4 }}
{{- end }}
{{- end }}
