# API replicas and workers on a PostgreSQL and an S3 bucket that you provide. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: genscore

resources:
  - base

# This needs KEDA and the Prometheus Operator. Without it, scale the workers by hand.
components:
  - autoscaling

images:
  - name: genscore
    newName: registry.example.com/genscore
    newTag: v0.2.0

# Any flag can be set here as its variable. A change restarts the pods.
configMapGenerator:
  - name: genscore
    literals:
      - GENSCORE_BLOB_URL=s3://genscore
      - GENSCORE_LOG_FORMAT=json
      - AWS_REGION=us-east-1
