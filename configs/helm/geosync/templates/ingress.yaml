{{- if .Values.ingress.enabled }}
{{- $outer := dig .Values.cluster "external" "api" "" (include "geosync.file" . | fromYaml).clusters }}
{{- $url := required (printf "an ingress needs config.clusters.%s.external.api" .Values.cluster) $outer | urlParse }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "geosync.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- if eq $url.scheme "https" }}
  tls:
    - hosts: [{{ $url.hostname | quote }}]
      {{- with .Values.ingress.tlsSecretName }}
      secretName: {{ . | quote }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ $url.hostname | quote }}
      http:
        paths:
          - path: {{ $url.path | default "/" | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "geosync.name" . }}
                port: {number: {{ .Values.service.port }}}
{{- end }}
