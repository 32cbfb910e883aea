global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules expect this job name. DNS finds every worker of `docker compose up --scale fadecast=N`.
  - job_name: fadecast
    dns_sd_configs:
      - names: [fadecast]
        type: A
        port: 8066
