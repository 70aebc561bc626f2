{{- /* They are not in crds/, which Helm neither upgrades nor lets a value switch off. */}}
{{- $parts := include "spate.parts" . | fromYaml }}
{{- if include "spate.installsCrds" . }}
{{- range $text := regexSplit "(?m)^---\n" (.Files.Get "files/crds.yaml") -1 | compact }}
{{- $crd := fromYaml $text }}
{{- if or $parts.scheduler (ne $crd.spec.names.kind "Schedule") }}
{{- /* Someone else's stays as it is: another schema could prune what is stored. */}}
{{- $stored := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $owner := dig "metadata" "annotations" dict $stored }}
{{- $ours := and (eq (get $owner "meta.helm.sh/release-name") $.Release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or $ours (not $stored) }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep "labels" (include "spate.labels" $ | fromYaml))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
