{{- if and (include "geosync.certificate" .) (not .Values.tls.secretName) }}
{{- $name := include "geosync.name" . }}
{{- $outer := include "geosync.outerAPI" . }}
{{- $host := (urlParse $outer).hostname }}
{{- $isAddress := regexMatch "^[0-9.]+$|:" $host }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
spec:
  secretName: {{ include "geosync.certificate" . }}
  commonName: {{ $name }}
  usages: [server auth, client auth]
  dnsNames:
    - "*.{{ include "geosync.domain" . }}"
    - {{ $name }}
    - {{ $name }}.{{ .Release.Namespace }}.svc
    - {{ $name }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
    - localhost # for kubectl port-forward
    {{- if and $host (not $isAddress) }}
    - {{ $host | quote }}
    {{- end }}
  ipAddresses:
    - 127.0.0.1
    {{- if $isAddress }}
    - {{ $host | quote }}
    {{- end }}
  issuerRef:
    name: {{ .Values.tls.issuer.name | default (printf "%s-internal-cert-issuer-ca-issuer" (include "geosync.pulsar" .)) | quote }}
    kind: {{ .Values.tls.issuer.kind | quote }}
{{- end }}
