apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sandpit
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - network-policy.yaml
images:
  # Set newName to the place where you pushed the server image.
  - name: sandpit
    newName: registry.example.com/sandpit
    newTag: "1"
