apiVersion: apps/v1
kind: Deployment
metadata:
  name: shoal
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shoal}
      containers:
        - name: shoal
          image: shoal
          args: [run, --spec, /etc/shoal/spec.yaml, --listen, ":8080"]
          env:
            - {name: GOMEMLIMIT, value: 1700MiB}
            - {name: SHOAL_CLIENT_ID, value: shoal}
          envFrom:
            - configMapRef: {name: shoal}
            - secretRef: {name: shoal, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spec, mountPath: /etc/shoal, readOnly: true}
      volumes:
        - name: spec
          configMap: {name: shoal-spec}
---
apiVersion: v1
kind: Service
metadata:
  name: shoal
spec:
  ports:
    - {name: http, port: 8080, targetPort: http}
