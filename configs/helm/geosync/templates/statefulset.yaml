{{- $name := include "geosync.name" . }}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.enabled }}
{{- $limit := .Values.resources.limits.memory }}
{{- $mebibytes := mul (regexFind "[0-9]+" $limit) (ternary 1024 1 (hasSuffix "Gi" $limit)) }}
{{- $repository := required "set image.repository to where you have pushed the image from `make dist`" .Values.image.repository }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "geosync.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}-headless
  replicas: {{ .Values.replicas }}
  # No sidecar waits for another to start. Updates still go one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "geosync.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "geosync.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/restart" (include "geosync.needsRestart" .)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A handover drains the gateway for up to 10 s.
      terminationGracePeriodSeconds: 35
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      affinity:
        podAntiAffinity:
          {{- if .Values.separateNodes }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "geosync.selector" . | nindent 18 }}
          {{- end }}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels: {{- include "geosync.selector" . | nindent 20 }}
      containers:
        - name: geosync
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion | replace "+" "_") | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --replica=auto, "--gateway-listen=:2182", "--api-listen=:7070"]
          env:
            - {name: GEOSYNC_CLUSTER, value: {{ .Values.cluster | quote }}}
            - {name: GEOSYNC_LOG_LEVEL, value: {{ .Values.logLevel }}}
            - {name: GEOSYNC_OUTPUT, value: {{ .Values.logFormat }}}
            - {name: GOMEMLIMIT, value: {{ div (mul $mebibytes 9) 10 }}MiB}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: gateway, containerPort: 2182}
            - {name: api, containerPort: 7070}
          livenessProbe:
            httpGet: {path: /livez, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /servingz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          # The Service drops a pod only some time after its stop has begun.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: files, mountPath: /etc/geosync, readOnly: true}
      volumes:
        # In one volume, the file and the secrets that it names change together.
        - name: files
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ include "geosync.secret" . | quote }}}
              {{- if .Values.pulsar.jwt }}
              - secret:
                  name: {{ include "geosync.pulsarToken" . | quote }}
                  items: [{key: TOKEN, path: pulsar/token}]
              {{- end }}
              {{- if or .Values.pulsar.tls.broker .Values.pulsar.tls.zookeeper }}
              - secret:
                  name: {{ include "geosync.pulsarAuthority" . | quote }}
                  items: [{key: ca.crt, path: pulsar/ca.crt}]
              {{- end }}
              {{- with include "geosync.certificate" . }}
              - secret:
                  name: {{ . | quote }}
                  items:
                    - {key: tls.crt, path: tls/tls.crt}
                    - {key: tls.key, path: tls/tls.key}
                    - {key: ca.crt, path: tls/ca.crt}
              {{- end }}
