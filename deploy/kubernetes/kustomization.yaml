# One pipeline. Replace spec.yaml, the servers and the image, and put SHOAL_TOKEN and any passwords in a Secret called shoal.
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
    files: [spec.yaml]
  - name: shoal
    literals:
      - SHOAL_BROKERS=kafka:9092
      - SHOAL_REDIS=redis://redis:6379
