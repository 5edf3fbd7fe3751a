apiVersion: v1
kind: ConfigMap
metadata: { name: sagadesk }
data:
  sagadesk.toml: |
    # Your sagas, sources and alerts go here.
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: sagadesk }
spec:
  replicas: 2
  # A new release migrates the database, so every old instance must have stopped.
  strategy: { type: Recreate }
  selector: { matchLabels: { app: sagadesk } }
  template:
    metadata: { labels: { app: sagadesk } }
    spec:
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: sagadesk
          image: sagadesk:0.1.0
          args: [serve, --config, /etc/sagadesk/sagadesk.toml]
          # The variables that the config names.
          envFrom: [{ secretRef: { name: sagadesk } }]
          env:
            # By name, so that a pod without it does not start, and run a database of its own.
            - { name: DATABASE_URL, valueFrom: { secretKeyRef: { name: sagadesk, key: DATABASE_URL } } }
            - { name: SAGADESK_PUBLIC_URL, value: "https://desk.example.com" }
          ports: [{ name: http, containerPort: 3000 }]
          resources: { requests: { cpu: 250m, memory: 128Mi }, limits: { memory: 512Mi } }
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 5, failureThreshold: 120 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 2 }
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/sagadesk, readOnly: true }
            - { name: uploads, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: sagadesk } }
        - { name: uploads, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: sagadesk }
spec:
  selector: { app: sagadesk }
  ports: [{ name: http, port: 80, targetPort: http }]
