apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sandpit
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sandpit
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
  behavior:
    # A replica's sessions end with it, so replicas go slowly.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies:
        - type: Pods
          value: 1
          periodSeconds: 300
