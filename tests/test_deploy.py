"""The files in deploy/ fit their schemas, and their commands and settings run, without Docker."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.certificates import issue
from tests.support.processes import ROOT, http, serving, wait_for
from tickwright.server.probes import METRICS
from tickwright.server.settings import ENV_PREFIX, Settings, load_settings

DEPLOY = ROOT / "deploy"
IMAGE = dict(re.findall(r"(TICKWRIGHT_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
STAND_INS = {"DIRECTORY": "redis://h", "DATABASE": "postgresql://h/d"}
TLS_FILES = [f"{ENV_PREFIX}TLS_CERT", f"{ENV_PREFIX}TLS_KEY"]


def compose():
    text = re.sub(
        r"\$\{\w+:[-?]([^}]*)\}",
        lambda m: m[1].replace(" ", ""),
        (DEPLOY / "compose.yaml").read_text(),
    )
    with_tls = yaml.safe_load((DEPLOY / "compose.tls.yaml").read_text())["services"]
    for name in ("gateway", "battle"):
        service, tls = yaml.safe_load(text)["services"][name], with_tls[name]
        env = IMAGE | service["environment"] | tls["environment"]
        assert all(f":{Path(env[each]).parent}:" in tls["volumes"][0] for each in TLS_FILES)
        ports = set()
        for low, high, udp in (
            re.search(r":(\d+)-?(\d*)(/udp)?$", e).groups() for e in service["ports"]
        ):
            ports |= {(port, bool(udp)) for port in range(int(low), int(high or low) + 1)}
        grace_s = int(service.get("stop_grace_period", "10s")[:-1])
        yield service["command"], env, ports, grace_s


def kubernetes():
    for name in ("gateway", "battle"):
        pod = next(yaml.safe_load_all((DEPLOY / f"kubernetes/{name}.yaml").read_text()))["spec"][
            "template"
        ]["spec"]
        (container,) = pod["containers"]
        env = {
            e["name"]: e.get("value") or STAND_INS[e["name"].removeprefix(ENV_PREFIX)]
            for e in container["env"]
            if e["name"] != "NODE"
        }
        (mount,) = container["volumeMounts"]
        assert {str(Path(env[each]).parent) for each in TLS_FILES} == {mount["mountPath"]}
        probes = [each for key, each in container.items() if key.endswith("Probe")]
        assert {each["httpGet"]["scheme"] for each in probes} == {"HTTPS"}
        ports = {(each["containerPort"], "protocol" in each) for each in container["ports"]}
        yield container["args"], IMAGE | env, ports, pod.get("terminationGracePeriodSeconds", 30)


def systemd():
    unit = (DEPLOY / "tickwright.service").read_text() + (
        DEPLOY / "tickwright-tls.conf"
    ).read_text()
    env = dict(re.findall(r"^Environment=(TICKWRIGHT_\w+)=(.*)", unit, re.M))
    grace_s = int(re.search(r"TimeoutStopSec=(\d+)", unit)[1])
    yield shlex.split(re.search(r"ExecStart=(.*)", unit)[1])[1:], env, None, grace_s


@pytest.mark.parametrize("recipe", [compose, kubernetes, systemd])
def test_a_recipe_opens_the_right_ports_and_its_commands_become_ready(
    recipe, redis, postgres, tmp_path, monkeypatch
):
    stores = (
        [] if recipe is systemd else ["--directory", redis.fresh(), "--database", postgres.fresh()]
    )
    started, trust = [], issue(tmp_path)
    with ExitStack() as stack:
        for (role, *flags), env, ports, grace_s in recipe():
            assert {
                name.removeprefix(ENV_PREFIX).lower() for name in env
            } <= Settings.model_fields.keys()
            for name, value in env.items():
                monkeypatch.setenv(name, value)
            given = {
                f[2:].replace("-", "_"): v for f, v in zip(flags[::2], flags[1::2], strict=True)
            }
            settings = load_settings(None, given)
            pairs = [(settings.port, settings.gateway_http_port)]
            if role != "gateway":
                pairs = [settings.worker_ports(index) for index in range(settings.workers)]
                assert grace_s >= settings.drain_timeout_s + 10
            assert ports in (
                None,
                {e for own, web in pairs for e in ((own, False), (own, True), (web, False))},
            )
            here = ["--host", "127.0.0.1", "--battle-port", 0, "--workers", 1, "--game", "swarm"]
            assert settings.tls_cert and settings.tls_key
            here += ["--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"]
            here += ["--advertise-host", "127.0.0.1"]
            started.append(
                stack.enter_context(serving(tmp_path / role, *flags, *here, *stores, role=role))
            )
        worker = SimpleNamespace(
            http=next(each for each in started[-1].battle_urls if "wss:" in each).replace(
                "ws", "http"
            )
        )
        for each in (started[0], worker):
            wait_for(lambda each=each: http(each, "/readyz", token="", trust=trust)[0] == 200)
    assert {each.process.returncode for each in started} == {0}


def test_the_files_fit_their_schemas_and_the_dashboard_names_real_metrics():
    tools = Path(sys.executable).parent
    subprocess.run(
        [
            tools / "check-jsonschema",
            "--builtin-schema",
            "compose-spec",
            *DEPLOY.glob("compose*.yaml"),
        ],
        check=True,
    )
    subprocess.run(
        [tools / "kubernetes-validate", "--strict", *DEPLOY.glob("kubernetes/*.yaml")], check=True
    )
    panels = json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]
    used = re.findall(
        r"tickwright_(\w+)", " ".join(t["expr"] for p in panels for t in p["targets"])
    )
    assert used and {name.removesuffix("_bucket") for name in used} <= METRICS.keys()
