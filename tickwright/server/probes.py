"""`/healthz`, `/readyz` and Prometheus's `/metrics`, for gateways and workers alike."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from inspect import isawaitable
from itertools import accumulate

from aiohttp import web
from prometheus_client.exposition import generate_latest
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from tickwright.protocol.metrics import BUCKETS_S, Metrics, labelled

Process = tuple[str, str, Metrics]
"""One process's role, id and metrics."""

# Each name's help, and its extra label. A counter ends in _total, and a histogram in _seconds.
METRICS = {
    "connections": ("Open connections", ""),
    "received_bytes_total": ("Frames' bytes from clients", ""),
    "sent_bytes_total": ("Frames' bytes to clients", ""),
    "refusals_total": ("Requests, inputs and connections refused", "code"),
    "dropped_total": ("Datagrams and connections thrown away with no reply", "reason"),
    "certificate_expiry_timestamp_seconds": ("When the TLS certificate expires", ""),
    "cpu_seconds_total": ("CPU time used", ""),
    "directory_up": ("Whether the directory takes work", ""),
    "database_up": ("Whether the database takes work", ""),
    "database_waiting": ("Transactions that are queued or running", "workload"),
    "database_slow_queries_total": ("Transactions that failed by taking too long", "workload"),
    "database_queue_refusals_total": ("Transactions that found their queue full", "workload"),
    "journal_store_up": ("Whether this worker's journals are being stored", ""),
    "replay_archive_up": ("Whether the folder of replays takes work", ""),
    "logins_waiting": ("Logins that are waiting for their turn", ""),
    "holds_lobby": ("Whether this gateway holds the lobby", ""),
    "hook_failures_total": ("Hooks that raised or timed out", "hook"),
    "channel_requests_total": ("Commands, queries and subscriptions on the channel", "kind"),
    "channel_refusals_total": ("Those of them that failed", "code"),
    "channel_subscriptions": ("Open subscriptions to the channel's events", ""),
    "channel_gaps_total": ("Times that a subscriber was told of missed events", ""),
    "relayed_connections": ("Players' connections that are relayed to workers", ""),
    "relay_failures_total": ("Connections that could not be relayed", "reason"),
    "mqtt_up": ("Whether this gateway is bridged to its MQTT broker", ""),
    "players": ("Players logged in", ""),
    "rooms": ("Open rooms", ""),
    "queued_players": ("Players in matchmaking queues", ""),
    "reserved_rooms_waiting": ("Reserved rooms whose matches have yet to start", ""),
    "injections_waiting": ("Injected events that have no durable tick yet", ""),
    "workers": ("Workers with a lease", ""),
    "matches_without_worker": ("Matches being started or recovered", ""),
    "waiting_matches": ("Matches that wait for a worker with the capacity", "kind"),
    "match_moves_total": ("Matches that changed worker", "reason"),
    "match_upgrades_total": ("Running matches that took new rules, or failed to", "outcome"),
    "results_total": ("Results stored", "ending"),
    "webhook_failures_total": ("Deliveries that were not accepted", ""),
    "sleeping_matches": ("Matches that have been put away", ""),
    "sleeps_total": ("Times that a match was put away", ""),
    "wakes_total": ("Times that a sleeping match was woken", ""),
    "deliveries_total": ("Results and backend events that were accepted", "destination"),
    "stuck_deliveries": ("Matches held up by a failed delivery, up to 100", "destination"),
    "dropped_deliveries_total": ("Deliveries that an operator gave up on", ""),
    "unheard_events_total": ("Backend events that no hook or webhook takes", "event"),
    "matches": ("Running matches", ""),
    "arriving_matches": ("Matches being set up or restored", ""),
    "degraded_matches": ("Matches that tick only in the time that the others leave", ""),
    "load": ("The share of the worker's time that its matches need", ""),
    "load_from_lateness": ("The part of the load that is due ticks waiting for a core", ""),
    "core_share": ("How much of a core the worker gets when it wants one", ""),
    "unprotected_matches": ("Matches whose journal cannot be written", ""),
    "unstored_results": ("Results waiting for the database", ""),
    "unstored_events": ("Backend events waiting for the database", ""),
    "matches_waiting_for_events": ("Matches that wait until their backend events are stored", ""),
    "desyncs_total": ("Desyncs that clients reported", ""),
    "limit_stops_total": ("Matches and reloads that a limit refused, ended or slowed", "limit"),
    "full": ("Whether the worker is refusing new matches for want of room or time", ""),
    "draining": ("Whether the worker is draining", ""),
    "tick_seconds": ("The cost of one tick of one match", ""),
    "tick_lateness_seconds": ("How long after its deadline a tick began", ""),
}
_LABELS = ["role", "process"]
_BOUNDS = [*map(str, BUCKETS_S), "+Inf"]


class _Scrape(Collector):
    """Processes' metrics, as Prometheus's client takes them."""

    def __init__(self, processes: Iterable[Process]) -> None:
        self._processes = list(processes)

    def collect(self) -> Iterator[Metric]:
        for name, (help_text, label) in METRICS.items():
            if name.endswith("_seconds") and "_timestamp_" not in name:
                yield self._histogram(name, help_text)
                continue
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"tickwright_{name}", help_text, labels=_LABELS + [label] * bool(label))
            for role, process, metrics in self._processes:
                for key, value in metrics.items():
                    reading, _, detail = key.partition(":")
                    if reading == name:
                        family.add_metric([role, process, detail], value)
            yield family

    def _histogram(self, name: str, help_text: str) -> Metric:
        family = HistogramMetricFamily(f"tickwright_{name}", help_text, labels=_LABELS)
        for role, process, metrics in self._processes:
            if (sum_s := metrics.get(labelled(name, "sum"))) is not None:
                counts = accumulate(
                    metrics.get(labelled(name, str(n)), 0) for n in range(len(_BOUNDS))
                )
                family.add_metric([role, process], list(zip(_BOUNDS, counts, strict=True)), sum_s)
        return family


def probe_routes(
    why_unready: Callable[[], str | Awaitable[str]], processes: Callable[[], Iterable[Process]]
) -> list[web.RouteDef]:
    """The three routes. `why_unready` says why the process is not ready, or nothing."""

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        why = why_unready()
        why = await why if isawaitable(why) else why
        return web.Response(text=f"{why or 'ready'}\n", status=503 if why else 200)

    async def serve_metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(_Scrape(processes())), headers=headers)

    return [
        web.get("/healthz", health),
        web.get("/readyz", readiness),
        web.get("/metrics", serve_metrics),
    ]
