apiVersion: apps/v1
kind: Deployment
metadata:
  name: sandpit
  labels:
    app.kubernetes.io/name: sandpit
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: sandpit
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sandpit
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8787"
    spec:
      automountServiceAccountToken: false
      # A Service named sandpit would otherwise set SANDPIT_* variables.
      enableServiceLinks: false
      # The pause container then reaps what a killed sandbox leaves behind.
      shareProcessNamespace: true
      # The drain delay, the longest install (5m), build (2m) and run (2m).
      terminationGracePeriodSeconds: 600
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sandpit
      containers:
        - name: sandpit
          image: sandpit
          args:
            - serve
            - --listen=:8787
            - --token-file=/run/secrets/sandpit/tokens
            - --cluster-listen=[$(POD_IP)]:8788
            - --cluster-peer=sandpit-replicas:8788
            - --cluster-secret-file=/run/secrets/sandpit/cluster-secret
            - --drain-delay=10s
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: SANDPIT_ISOLATION
              value: landlock
            - name: SANDPIT_CONCURRENCY
              value: "8"
            - name: SANDPIT_MEMORY
              value: 512MiB
            - name: SANDPIT_MAX_TIMEOUT
              value: 2m
            - name: SANDPIT_CACHE_DIR
              value: /var/cache/sandpit
            - name: SANDPIT_CACHE_SIZE
              value: 10GiB
          ports:
            - name: http
              containerPort: 8787
            - name: cluster
              containerPort: 8788
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          # Programs may keep every core busy, which is no reason for a restart.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "2"
              memory: 6Gi
              ephemeral-storage: 20Gi
            limits:
              cpu: "2"
              memory: 6Gi
              ephemeral-storage: 20Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /var/cache/sandpit
            - name: tmp
              mountPath: /tmp
            - name: secrets
              mountPath: /run/secrets/sandpit
              readOnly: true
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: secrets
          secret:
            secretName: sandpit
            defaultMode: 0440
