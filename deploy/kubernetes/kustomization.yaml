# Replace spec.yaml, its lookup files, the servers and the image.
# Put SHOAL_TOKEN and any passwords in a Secret called shoal.
# Give each copy that shares a Prometheus its own namePrefix here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/name: shoal}
    includeSelectors: true
images:
  - {name: shoal, newName: shoal, newTag: latest} # built from deploy/Dockerfile
configMapGenerator:
  - name: shoal-spec
    files: # all are mounted in one folder, and may hold 1 MiB together
      - spec.yaml
      - channels.csv
  - name: shoal
    literals:
      - SHOAL_BROKERS=kafka:9092
      - SHOAL_REDIS=redis://redis:6379
replacements: # the Deployment's name becomes the client id, by which the scaler finds its processes
  - source: {kind: Deployment, fieldPath: metadata.name}
    targets:
      - select: {kind: Deployment}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=SHOAL_CLIENT_ID].value"]
      - select: {kind: ScaledObject}
        fieldPaths: [spec.scaleTargetRef.name]
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.query]
        options: {delimiter: '"', index: 1}
