apiVersion: v1
kind: Service
metadata:
  name: {{ include "geosync.name" . }}-headless
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "geosync.labels" . | nindent 4 }}
    app.kubernetes.io/component: sidecars
spec:
  clusterIP: None
  # Brokers and sidecars choose among the pods by themselves, and need one that starts or stops too.
  publishNotReadyAddresses: true
  selector: {{- include "geosync.selector" . | nindent 4 }}
  ports:
    - {name: tcp-gateway, port: 2182, targetPort: gateway}
    - {name: tcp-api, port: 7070, targetPort: api}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "geosync.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector: {{- include "geosync.selector" . | nindent 4 }}
  ports:
    {{- $scheme := ternary "https" "http" .Values.tls.enabled }}
    - {name: {{ $scheme }}, appProtocol: {{ $scheme }}, port: {{ .Values.service.port }}, targetPort: api}
{{- if hasPrefix "oxia://" (include "geosync.store" .) }}
---
# Oxia's client takes one address. The sidecar that answers there then names itself.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "geosync.name" . }}-gateway
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "geosync.labels" . | nindent 4 }}
    app.kubernetes.io/component: gateway
spec:
  selector: {{- include "geosync.selector" . | nindent 4 }}
  ports:
    - {name: tcp-gateway, port: 2182, targetPort: gateway}
{{- end }}
