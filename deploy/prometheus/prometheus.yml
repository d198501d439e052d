# Scrapes one fairlog server. Beside this file, first run:
#   fairlog token create prometheus --role read > token
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: fairlog
    authorization:
      credentials_file: token
    static_configs:
      - targets: ["127.0.0.1:8080"]
