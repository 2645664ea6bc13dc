global:
  scrape_interval: 5s

scrape_configs:
  # The gateway that holds the lobby also gives every worker's metrics.
  - job_name: tickwright
    dns_sd_configs:
      - names: [gateway]
        type: A
        port: 50062
