# The cluster must have a RuntimeClass named kata, whose guest kernel has Landlock.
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
            runtimeClassName: kata
