# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, view.yaml]

images:
  - name: fadecast
    newName: registry.example.com/fadecast # where you pushed the image
    newTag: 0.1.0

configMapGenerator:
  - name: fadecast
    literals:
      - FADECAST_BROKER=kafka:9092
      # - FADECAST_ALERTMANAGER_URL=http://alertmanager:9093
