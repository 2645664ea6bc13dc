# Adds a certificate to compose.yaml. CERTIFICATES is a folder with fullchain.pem and privkey.pem.
x-tls: &tls
  environment:
    TICKWRIGHT_TLS_CERT: /etc/tickwright/tls/fullchain.pem
    TICKWRIGHT_TLS_KEY: /etc/tickwright/tls/privkey.pem
  # The folder rather than its files, so that a renewal shows inside.
  volumes: ["${CERTIFICATES:?name a folder}:/etc/tickwright/tls:ro"]

services:
  gateway:
    <<: *tls
    healthcheck:
      # The certificate is for the public name, not for loopback.
      test:
        - CMD
        - python
        - -c
        - >-
          import ssl, urllib.request as r;
          r.urlopen('https://127.0.0.1:50062/readyz', context=ssl._create_unverified_context())

  battle: *tls

  prometheus:
    volumes: ["./prometheus.tls.yml:/etc/prometheus/prometheus.yml:ro"]
