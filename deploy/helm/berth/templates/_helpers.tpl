{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "berth.secret" -}}
{{ .Values.secret | default .Release.Name }}
{{- end }}

{{- define "berth.ports" -}}
- {name: grpc, port: 2222, targetPort: grpc}
- {name: pages, port: 2223, targetPort: pages}
{{- end }}
