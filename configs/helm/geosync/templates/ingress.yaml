{{- if .Values.ingress.enabled }}
{{- $outer := include "geosync.outerAPI" . }}
{{- $url := required (printf "an ingress needs config.clusters.%s.external.api" .Values.cluster) $outer | urlParse }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "geosync.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
  annotations:
    {{- /* A restore can be large, and take an hour. */}}
    {{- $prefix := "nginx.ingress.kubernetes.io/" }}
    {{- $defaults := dict (print $prefix "backend-protocol") (ternary "HTTPS" "HTTP" .Values.tls.enabled) (print $prefix "proxy-body-size") "0" (print $prefix "proxy-read-timeout") "3600" }}
    {{- mergeOverwrite $defaults .Values.ingress.annotations | toYaml | nindent 4 }}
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
