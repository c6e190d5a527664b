apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shoal
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: shoal}
---
# Lag comes from Shoal's metrics, which follow a promotion. The names of the consumer groups change with one.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: shoal
spec:
  scaleTargetRef: {name: shoal}
  minReplicaCount: 2
  maxReplicaCount: 24 # the spec's shards
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          policies: [{type: Percent, value: 100, periodSeconds: 60}]
        scaleDown:
          stabilizationWindowSeconds: 900
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus:9090
        # The worst lag among this Deployment's pipelines, whatever their names. kustomization.yaml fills in the client id.
        query: max(shoal_lag_seconds and on (instance) shoal_info{client_id="shoal"})
        threshold: "30"
    - type: cpu
      metricType: Utilization
      metadata: {value: "80"}
