{{/* A cluster's inner addresses, which are the same in every region. */}}
{{- define "geosync.inner" -}}
{{- $pulsar := include "geosync.pulsar" . -}}
{{- $tls := .Values.pulsar.tls -}}
{{- $hosts := list -}}
{{- range until (int .Values.replicas) -}}
{{- $hosts = append $hosts (printf "%s-%d.%s" (include "geosync.name" $) . (include "geosync.domain" $)) -}}
{{- end -}}
{{- if .Values.pulsar.oxia -}}
store: oxia://{{ $pulsar }}-oxia-svc:6648/broker
{{- else -}}
store: {{ printf "zk:%s-zookeeper:%d%s" $pulsar (ternary 2281 2181 $tls.zookeeper) .Values.pulsar.metadataPrefix | quote }}
{{- end }}
pulsar: {{ printf (ternary "pulsar+ssl://%s-broker:6651" "pulsar://%s-broker:6650" $tls.broker) $pulsar }}
admin: {{ printf (ternary "https://%s-broker:8443" "http://%s-broker:8080" $tls.broker) $pulsar }}
gateway:
{{- range $hosts }}
  - {{ . }}:2182
{{- end }}
api:
{{- range $hosts }}
  - {{ ternary "https" "http" $.Values.tls.enabled }}://{{ . }}:7070
{{- end }}
{{- if .Values.tls.enabled }}
security:
  api: {tls: {certFile: tls/tls.crt, keyFile: tls/tls.key, caFile: tls/ca.crt}}
{{- end }}
{{- end -}}

{{/* How the sidecars log in to their own cluster. */}}
{{- define "geosync.own" -}}
{{- $pulsar := .Values.pulsar -}}
{{- if and $pulsar.oxia (or $pulsar.tls.zookeeper $pulsar.metadataPrefix) -}}
{{- fail "pulsar.tls.zookeeper and pulsar.metadataPrefix are for ZooKeeper, and pulsar.oxia is set" -}}
{{- end -}}
{{- if or $pulsar.jwt $pulsar.tls.broker $pulsar.tls.zookeeper }}
security:
  {{- if or $pulsar.jwt $pulsar.tls.broker }}
  pulsar:
    {{- if $pulsar.jwt }}
    token: {file: pulsar/token}
    {{- end }}
    {{- if $pulsar.tls.broker }}
    tls: {caFile: pulsar/ca.crt}
    {{- end }}
  {{- end }}
  {{- if $pulsar.tls.zookeeper }}
  store: {tls: {certFile: tls/tls.crt, keyFile: tls/tls.key, caFile: pulsar/ca.crt}}
  gateway: {tls: {certFile: tls/tls.crt, keyFile: tls/tls.key, caFile: pulsar/ca.crt}}
  {{- end }}
{{- end }}
{{- end -}}

{{/* How they log in to a peer. It takes the root, the peer's name and its entry. */}}
{{- define "geosync.peer" -}}
{{- $values := .root.Values -}}
{{- $external := .entry.external | default dict -}}
{{- if not (and $external.pulsar $external.api) -}}
{{- fail (printf "config.clusters.%s needs external.pulsar and external.api, since its inner addresses would lead to %s" .name $values.cluster) -}}
{{- end -}}
{{- if $values.pulsar.jwt }}
security: {pulsar: {token: {file: {{ printf "%s.token" .name | quote }}}}}
{{- end }}
{{- $hasTLS := regexMatch "(https|ssl)://" (toJson $external) }}
{{- if and $hasTLS (or $values.pulsar.tls.broker $values.tls.enabled) }}
external: {caFile: {{ printf "%s.ca.crt" .name | quote }}}
{{- end }}
{{- end -}}

{{/* geosync's file, as this region's sidecars get it. */}}
{{- define "geosync.file" -}}
{{- $own := required "set cluster to the brokers' clusterName in this region, as in --set cluster=east" .Values.cluster -}}
{{- $file := merge (deepCopy .Values.config) (dict "operatorTokenFile" "operator.token") -}}
{{- if not (hasKey $file.clusters $own) -}}
{{- fail (printf "cluster is %s, and config.clusters has only: %s" $own (keys $file.clusters | sortAlpha | join ", " | default "nothing")) -}}
{{- end -}}
{{- range $name, $given := .Values.config.clusters -}}
{{- $entry := dict -}}
{{- range $key, $value := $given -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $entry $key (deepCopy $value) -}}
{{- end -}}
{{- end -}}
{{- if or (eq $name $own) (not $entry.api) -}}
{{- $login := "" -}}
{{- if eq $name $own -}}
{{- $login = include "geosync.own" $ -}}
{{- else -}}
{{- $login = include "geosync.peer" (dict "root" $ "name" $name "entry" $entry) -}}
{{- end -}}
{{- $entry = mergeOverwrite (include "geosync.inner" $ | fromYaml) (fromYaml $login) $entry -}}
{{- end -}}
{{- $_ := set $file.clusters $name $entry -}}
{{- end -}}
{{ toYaml $file }}
{{- end -}}

{{/* A digest of what a running sidecar cannot take up. */}}
{{- define "geosync.needsRestart" -}}
{{- $file := include "geosync.file" . | fromYaml -}}
{{- $own := omit (get $file.clusters .Values.cluster) "observe" "drift" "holds" "external" -}}
{{ list $own $file.replicate $file.local | toJson | sha256sum }}
{{- end -}}

{{/* The store of this region, which may be Oxia by an entry of its own too. */}}
{{- define "geosync.store" -}}
{{ (get (include "geosync.file" . | fromYaml).clusters .Values.cluster).store }}
{{- end -}}

{{- define "geosync.outerAPI" -}}
{{- $own := get (include "geosync.file" . | fromYaml).clusters .Values.cluster -}}
{{ get ($own.external | default dict) "api" }}
{{- end -}}
