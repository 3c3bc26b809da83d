{{- $name := include "geosync.name" . }}
{{- $labels := merge (include "geosync.labels" . | fromYaml) .Values.monitoring.labels | toYaml }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "geosync.selector" . | nindent 6 }}
      app.kubernetes.io/component: sidecars
  endpoints:
    - port: tcp-api
      {{- if .Values.tls.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ $name }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "geosync.certificate" . | quote }}, key: ca.crt}
      {{- end }}
      # The rules and the dashboard go by these two labels.
      relabelings:
        - {action: replace, targetLabel: job, replacement: geosync}
        - {action: replace, targetLabel: cluster, replacement: {{ .Values.cluster | quote }}}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec: {{- .Files.Get "files/rules.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
    grafana_dashboard: "1"
data:
  geosync.json: {{ .Files.Get "files/geosync.json" | toJson }}
{{- end }}
