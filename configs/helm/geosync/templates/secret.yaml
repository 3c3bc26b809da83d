{{- with .Values.secret.files }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "geosync.secret" $ }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "geosync.labels" $ | nindent 4 }}
data:
  {{- range $name, $text := . }}
  {{ $name | quote }}: {{ b64enc $text | quote }}
  {{- end }}
{{- end }}
