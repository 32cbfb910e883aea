# The page has no login, so nothing in the cluster may reach it: kubectl port-forward deployment/fadecast-view 8067
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fadecast-view
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: fadecast-view}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fadecast-view}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would arrive as FADECAST_* variables
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: view
          image: fadecast
          args: [view, --host, 0.0.0.0, --no-browser]
          envFrom:
            - configMapRef: {name: fadecast}
            - secretRef: {name: fadecast, optional: true}
          ports:
            - {name: http, containerPort: 8067}
          livenessProbe:
            httpGet: {path: /status, port: http}
            initialDelaySeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /status, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 512Mi}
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
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fadecast-view
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: fadecast-view}
  policyTypes: [Ingress]
