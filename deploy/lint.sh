#!/usr/bin/env bash
# Checks these files with the tools that read them: hadolint, docker-compose, promtool, systemd.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

hadolint Dockerfile
POSTGRES_PASSWORD=unused docker-compose config --quiet
POSTGRES_PASSWORD=unused CERTIFICATES=$scratch docker-compose -f compose.yaml -f compose.tls.yaml config --quiet
promtool check config prometheus.yml prometheus.tls.yml

# The dashboard's queries, as rules, so that promtool parses them.
python3 - >"$scratch/rules.yml" <<'PYTHON'
import json
panels = json.load(open("grafana-dashboard.json"))["panels"]
queries = [t["expr"].replace("$__rate_interval", "1m") for p in panels for t in p["targets"]]
rules = [{"record": f"query_{n}", "expr": each} for n, each in enumerate(queries)]
print(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
PYTHON
promtool check rules "$scratch/rules.yml"

# It insists that the program exists.
sed 's#/opt/tickwright/bin/tickwright#/bin/true#' tickwright.service >"$scratch/tickwright.service"
mkdir "$scratch/tickwright.service.d"
cp tickwright-tls.conf "$scratch/tickwright.service.d/"
systemd-analyze verify "$scratch/tickwright.service"
