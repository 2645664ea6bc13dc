global:
  scrape_interval: 5s

scrape_configs:
  # The gateway that holds the lobby also gives every worker's metrics.
  - job_name: tickwright
    scheme: https
    # The certificate is for the public name, and this stays inside Compose's network.
    tls_config: {insecure_skip_verify: true}
    dns_sd_configs:
      - names: [gateway]
        type: A
        port: 50062
