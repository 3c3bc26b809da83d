apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "geosync.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
data:
  geosync.yaml: |
    {{- include "geosync.file" . | nindent 4 }}
