# For docker/compose.yaml. To use a Prometheus of your own, copy the job, and change its two files
# and its targets. The alerts and the dashboard need the job to be called "berth".
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: berth
    scheme: https
    authorization:
      credentials_file: /run/secrets/monitor.token
    tls_config:
      ca_file: /run/secrets/tls.crt
    static_configs:
      - targets: ["berth:2223"]
