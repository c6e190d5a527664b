#!/usr/bin/env bash
# Checks the compose file and the Kubernetes manifests against their schemas, and that the mounted spec loads.
# It needs kustomize, check-jsonschema and kubernetes-validate, and contacts no cluster.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check-jsonschema --builtin-schema vendor.compose-spec docker-compose.yml

cp -R deploy/kubernetes "$work/manifests"
echo 'namePrefix: crm-' >>"$work/manifests/kustomization.yaml"
kustomize build "$work/manifests" >"$work/built.yaml"
kubernetes-validate --strict "$work/built.yaml" # it has no schema for KEDA's ScaledObject, and says so
grep -q 'client_id="crm-shoal"' "$work/built.yaml"
grep -q 'value: crm-shoal' "$work/built.yaml"

# A pod sees only the files that the ConfigMap holds.
mkdir "$work/mounted"
sed -En 's/^  ([[:alnum:]._-]+): \|.*/\1/p' "$work/built.yaml" | while read -r file; do
  cp "deploy/kubernetes/$file" "$work/mounted"
done
go run ./cmd/shoal check --spec "$work/mounted/spec.yaml"
