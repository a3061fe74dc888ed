# The cluster must have a RuntimeClass named gvisor. Sandpit takes the best tier
# that gVisor's kernel gives, and a pod with none never becomes ready.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: sandpit
      spec:
        template:
          spec:
            runtimeClassName: gvisor
            containers:
              - name: sandpit
                env:
                  - name: SANDPIT_ISOLATION
                    value: auto
