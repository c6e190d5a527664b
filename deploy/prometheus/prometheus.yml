# For docker-compose.yml, whose DNS gives one address for each worker.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: shoal
    dns_sd_configs:
      - {names: [shoal], type: A, port: 8080, refresh_interval: 10s}
