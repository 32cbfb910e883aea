# Workers keep all their state in Kafka, so they need no volume and no stable name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fadecast
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: fadecast}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fadecast}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would arrive as FADECAST_* variables
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: fadecast
          args: [run]
          envFrom:
            - configMapRef: {name: fadecast}
            - secretRef: {name: fadecast, optional: true}
          ports:
            - {name: http, containerPort: 8066}
          startupProbe: # the first start compiles the model's kernels
            httpGet: {path: /live, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: fadecast
  labels: {app.kubernetes.io/name: fadecast}
spec:
  clusterIP: None # Prometheus scrapes each worker
  publishNotReadyAddresses: true # and one that is restoring too
  selector: {app.kubernetes.io/name: fadecast}
  ports:
    - {name: http, port: 8066, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fadecast
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: fadecast}
