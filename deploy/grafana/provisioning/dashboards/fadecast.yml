apiVersion: 1
providers:
  - name: fadecast
    folder: fadecast
    type: file
    options:
      path: /etc/grafana/dashboards
