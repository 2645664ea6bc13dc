import pytest

from tests.support.commands import invoke
from tests.support.processes import tickwright


@pytest.mark.parametrize("game", ["arena", "swarm"])
def test_sim_gives_one_hash_whatever_the_hash_seed_and_with_no_jit(game):
    flags = ["sim", "--game", game, "--ticks", 80, "--seed", 7, "--players", 4, "--json"]
    environments = [{"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "NUMBA_DISABLE_JIT": "1"}]
    runs = [tickwright(*flags, env=env).summary for env in environments]
    checked = invoke(*flags, "--check-rollback", "--check-overflow").summary
    assert len({run["hash"] for run in (*runs, checked)}) == 1
    assert checked["ticks"] == 80
    assert {"entities", "tick_ms_p50", "tick_ms_p99", "counters"} <= set(checked)


@pytest.mark.parametrize(
    ("game", "check", "words"),
    [("hidden_state", "rollback", "outside the tables"), ("overflowing", "overflow", "overflows")],
)
def test_the_checks_fail_a_faulty_game_and_name_the_field(game, check, words):
    done = invoke(
        "sim", "--game", f"tests.support.games:{game}", "--ticks", 5, f"--check-{check}", "--json"
    )
    assert done.returncode == 1
    assert words in done.summary["error"] and "walker 1 y" in done.summary["error"]


def test_replay_commands(tmp_path):
    one, two, cut, damaged = (tmp_path / name for name in ("one", "two", "cut", "damaged"))
    game = ["--game", "tests.support.games:walkers"]
    for seed, path in enumerate((one, two)):
        invoke("sim", *game, "--ticks", 100, "--seed", seed, "--record", path)
    data = one.read_bytes()
    cut.write_bytes(data[:-500])
    damaged.write_bytes(data[:-500] + b"?" + data[-499:])

    info = invoke("replay", "info", cut, "--json").summary
    assert (info["game"], info["truncated"], "cut short" in info["notes"][0]) == (
        "walkers",
        True,
        True,
    )
    assert "Bot 8" in invoke("replay", "info", one).stdout
    assert invoke("replay", "verify", cut, *game, "--json").summary["ticks"] == info["ticks"] < 100
    assert invoke("replay", "diff", one, one, *game).returncode == 0
    differing = invoke("replay", "diff", one, two, *game, "--json")
    assert (differing.returncode, differing.summary["differences"][0]["table"]) == (1, "rng")
    for arguments, words in [
        (["verify", damaged, *game], "is damaged, after tick"),
        (["verify", one], "not installed; pass --game"),
        (["verify", one, "--game", "swarm"], f"rules hash {info['rules_hash']}"),
        (["info", tmp_path / "missing"], "No such file"),
    ]:
        done = invoke("replay", *arguments)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sim --game chess", "no game 'chess'"),
        ("sim --game arena --option score_limit=0", "score_limit must be an integer from 1 to 100"),
        ("sim --game arena --players 9", "1 to 8 seats"),
        ("bots --url localhost --game arena", "scheme://host:port"),
        ("serve --workers none", "--workers: it should be a valid integer"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(arguments, words):
    done = (tickwright if arguments.startswith(("bots", "serve")) else invoke)(*arguments.split())
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)
