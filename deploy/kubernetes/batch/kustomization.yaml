apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sandpit
resources:
  - job.yaml
  - network-policy.yaml
images:
  # Set newName to the place where you pushed the server image.
  - name: sandpit
    newName: registry.example.com/sandpit
    newTag: "1"
replacements:
  # The number of shards is the Job's completions, so that the two cannot differ.
  - source:
      kind: Job
      fieldPath: spec.completions
    targets:
      - select:
          kind: Job
        fieldPaths:
          - spec.template.spec.containers.[name=sandpit].args.2
        options:
          delimiter: "="
          index: 1
