"""The Python SDK passes proto/golden_client.json, and ports with plausible mistakes do not."""

import json
import math
import re
from pathlib import Path

import pytest

from tests.browser import client_vectors, reference_port
from tests.browser.client_vectors import GOLDEN_CLIENT, ClockScript, follow_feed, read_stream
from tests.support.processes import ROOT

golden = json.loads(GOLDEN_CLIENT.read_text())


def each_of(key):
    return pytest.mark.parametrize("case", golden[key], ids=lambda case: case["name"])


def test_streams_give_their_messages_and_errors():
    for case in golden["streams"]:
        assert read_stream(case["name"], case["stream"]) == case


@each_of("feeds")
def test_a_feed_is_followed_as_published(case):
    frames = [step["frame"] for step in case["steps"]]
    assert follow_feed(case["joined"], frames) == case["steps"]


def test_bad_states_are_refused():
    for case in golden["bad_states"]:
        first, bad = follow_feed(case["joined"], [case["first"], case["frame"]])
        assert "error" not in first
        assert bad.get("error") == case["error"], case["name"]


@each_of("clocks")
def test_the_clock_is_steered_as_published(case):
    script = ClockScript(case["name"], case["tick_hz"], case["round_trip_ms"], case["margin_ms"])
    for step in case["steps"]:
        script.take(step["at"], step.get("receive"))
    assert script.case == case


def test_every_case_is_published():
    for key, cases in golden.items():
        made = getattr(client_vectors, key)()
        assert {each["name"] for each in made} == {each["name"] for each in cases}


def test_the_protocol_pages_example_is_a_golden_case():
    page = (ROOT / "docs" / "protocol.md").read_text()
    example = page.partition("For example, take one table")[2].split("```")[1]
    delta = "".join(re.findall(r"^(?:[0-9a-f]{2} )+", example, re.M)).replace(" ", "")
    (case,) = (each for each in golden["feeds"] if each["name"] == "the protocol page's example")
    last = case["steps"][-1]
    assert last["frame"].endswith(f"{len(delta) // 2:02x}{delta}")
    assert [row["real"] for row in last["tables"]["unit"]] == [[20, 90], [34, 75], [7, 100]]


def cases_failed(mistake):
    """The names of the cases that the reference port fails, when it makes this mistake."""
    for case in golden["streams"]:
        if reference_port.read_stream(case, mistake) != case:
            yield case["name"]
    for case in golden["feeds"]:
        feed = reference_port.Feed(case["joined"], mistake)
        if any(feed.take(step["frame"]) != step for step in case["steps"]):
            yield case["name"]
    for case in golden["bad_states"]:
        feed = reference_port.Feed(case["joined"], mistake)
        feed.take(case["first"])
        if feed.take(case["frame"]).get("error") != case["error"]:
            yield case["name"]
    for case in golden["clocks"]:
        clock = reference_port.Clock(case, mistake)
        for step in case["steps"]:
            expected = (step.get("tick"), pytest.approx(step["next_at"] or math.inf, abs=0.01))
            if clock.take(step) != expected:
                yield case["name"]
                break


def test_a_port_of_the_protocol_page_passes():
    assert list(cases_failed(None)) == []


def test_each_wrong_port_fails():
    source = Path(reference_port.__file__).read_text()
    mistakes = {*re.findall(r'mistake [=!]= "([^"]+)"', source), "32-bit cells", "cells never wrap"}
    assert {"held inverted", "back ignored", "columns in order of name"} < mistakes
    assert [each for each in sorted(mistakes) if not any(cases_failed(each))] == []
