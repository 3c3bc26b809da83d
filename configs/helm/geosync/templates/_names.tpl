{{/* A StatefulSet's name leaves room for the hash of its revision. */}}
{{- define "geosync.name" -}}
{{- ternary .Release.Name (printf "%s-geosync" .Release.Name) (contains "geosync" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "geosync.selector" -}}
app.kubernetes.io/name: geosync
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "geosync.labels" -}}
{{ include "geosync.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* What follows a pod's name in its DNS name. */}}
{{- define "geosync.domain" -}}
{{ include "geosync.name" . }}-headless.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end -}}

{{- define "geosync.secret" -}}
{{ .Values.secret.name | default (printf "%s-secrets" (include "geosync.name" .)) }}
{{- end -}}

{{/* The secret with the sidecars' certificate, or nothing if they need none. */}}
{{- define "geosync.certificate" -}}
{{- if or .Values.tls.enabled .Values.pulsar.tls.zookeeper -}}
{{ .Values.tls.secretName | default (printf "%s-tls" (include "geosync.name" .)) }}
{{- end -}}
{{- end -}}

{{/* These follow the names that Pulsar's chart gives. */}}
{{- define "geosync.pulsar" -}}
{{- $release := .Values.pulsar.release -}}
{{ .Values.pulsar.fullname | default (ternary $release (printf "%s-pulsar" $release) (contains "pulsar" $release)) }}
{{- end -}}

{{- define "geosync.pulsarToken" -}}
{{ .Values.pulsar.tokenSecret | default (printf "%s-token-geosync" .Values.pulsar.release) }}
{{- end -}}

{{- define "geosync.pulsarAuthority" -}}
{{ .Values.pulsar.caSecret | default (printf "%s-ca-tls" .Values.pulsar.release) }}
{{- end -}}
