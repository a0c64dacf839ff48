# Beside base or gpu. docs/cameras.md gives the secret and the ConfigMap.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
labels:
  - pairs: {app.kubernetes.io/name: plumeline-watcher}
    includeSelectors: true
