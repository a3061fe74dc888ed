# Each run gets namespaces of its own. The runtime's default seccomp and AppArmor
# profiles and its masked /proc all forbid that, and only the privileged Pod
# Security level allows lifting them. The pod gains no capability and is not root.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - patch: |-
      apiVersion: v1
      kind: Namespace
      metadata:
        name: sandpit
        labels:
          pod-security.kubernetes.io/enforce: privileged
          pod-security.kubernetes.io/warn: privileged
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: sandpit
      spec:
        template:
          spec:
            hostUsers: false
            securityContext:
              seccompProfile:
                type: Unconfined
              appArmorProfile:
                type: Unconfined
            containers:
              - name: sandpit
                env:
                  - name: SANDPIT_ISOLATION
                    value: namespaces
                securityContext:
                  procMount: Unmasked
