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
kubernetes-validate --strict "$work/built.yaml" # it says that it lacks a schema for the ScaledObject
grep -q 'client_id="crm-shoal"' "$work/built.yaml"
grep -q 'value: crm-shoal' "$work/built.yaml"

# KEDA's Go module holds that schema. It is made strict here, since a cluster would not keep a misspelt key.
keda=$(cd "$work" && go mod download -json github.com/kedacore/keda/v2@v2.17.2 | sed -En 's/.*"Dir": "(.*)",/\1/p')
sed -En '1,/openAPIV3Schema:/d; /^    served:/q; s/^( *)properties:$/\1additionalProperties: false\n&/; p' \
  "$keda/config/crd/bases/keda.sh_scaledobjects.yaml" >"$work/scaledobject.yaml"
mkdir "$work/apart"
kustomize build "$work/manifests" --output "$work/apart"
check-jsonschema --schemafile "$work/scaledobject.yaml" "$work"/apart/keda.sh_v1alpha1_scaledobject_*.yaml

# A pod sees only the files that the ConfigMap holds.
mkdir "$work/mounted"
sed -En 's/^  ([[:alnum:]._-]+): \|.*/\1/p' "$work/built.yaml" | while read -r file; do
  cp "deploy/kubernetes/$file" "$work/mounted"
done
go run ./cmd/shoal check --spec "$work/mounted/spec.yaml"
