apiVersion: batch/v1
kind: Job
metadata:
  name: sandpit-batch
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 5
  # A shard's next pod starts only once the last has stopped writing.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sandpit-batch
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sandpit
          image: sandpit
          args:
            - batch
            - /data/requests.jsonl
            - --shard=8
            - --output=/data/results-$(JOB_COMPLETION_INDEX).jsonl
            - --resume
          env:
            - name: SANDPIT_ISOLATION
              value: landlock
            - name: SANDPIT_CACHE_DIR
              value: /var/cache/sandpit
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
              ephemeral-storage: 12Gi
            limits:
              cpu: "2"
              memory: 4Gi
              ephemeral-storage: 12Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: cache
              mountPath: /var/cache/sandpit
            - name: tmp
              mountPath: /tmp
      volumes:
        # A ReadWriteMany claim of yours, which holds requests.jsonl and outlives the Job.
        - name: data
          persistentVolumeClaim:
            claimName: sandpit-batch
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
