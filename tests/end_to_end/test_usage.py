"""Help, configuration files, progress, summaries and reports."""

import contextlib
import os
import re
import select

import pytest

from graphs import AWKWARD
from harness import THREE_RANKS, TIME_LIMIT, TWO_HOSTS, every_layout, read_batches
from reference import assert_same_batches

COMMANDS = ["partition", "attach", "generate", "info", "sample", "infer", "pull", "serve", "doctor"]
SAGE = AWKWARD / "models/sage.safetensors"


def test_version(farhop):
    assert re.match(r"farhop \d+\.\d+\.\d+\b", farhop.run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_made_of_real_options(farhop, command):
    assert command in farhop.run("--help").stdout
    reference, example = farhop.run(command, "--help").stdout.split("Example")
    assert f"farhop {command} " in example
    options = r"--[a-z-]+"
    ours = example[example.index(f"farhop {command} ") :].split("\n\n")[0]
    assert set(re.findall(options, ours)) <= set(re.findall(options, reference))


def test_help_is_printed_once_under_a_launcher(farhop):
    alone = farhop.run("infer", "--help").stdout
    assert farhop.run("infer", "--help", on=THREE_RANKS).stdout == alone


def test_no_command_or_an_unknown_one_is_bad_usage(farhop):
    assert "partition" in farhop.run(status=2).stderr
    farhop.refuses("smaple", saying=["smaple"])


def test_partition_ends_with_the_cut_and_the_balance(farhop):
    result = farhop.run("partition", edges=AWKWARD / "edges.csv", parts=3, out="graph")
    assert f"{100 * farhop.info('graph')['edge_cut']:.1f}%" in result.stderr
    assert "balance" in result.stderr.lower()


def test_info_as_json(farhop, shards, awkward):
    info = farhop.info(shards(awkward))
    assert (info["nodes"], info["edges"], info["parts"]) == (200, 815, 4)
    assert info["format_version"] >= 1
    assert 0 < info["edge_cut"] < 0.75
    assert set(info["tensors"]) == {"x", "y", "half", "weight"}
    assert farhop.info(shards(awkward, 1))["edge_cut"] == 0


def test_a_config_file_gives_options_and_the_command_line_wins(farhop, shards, awkward):
    lines = ["# a run", "fanout = 3,2", "", "batch-size = 50", "seed = 9", "replace = true"]
    config = farhop.write("run.conf", [*lines, "out = from config"])
    farhop.run("sample", shards(awkward), config=config, seed=4)
    expected = farhop.sample(shards(awkward), fanout=[3, 2], batch_size=50, seed=4, replace=True)
    assert_same_batches(read_batches(farhop.folder / "from config"), expected)


def test_an_unknown_option_in_a_config_file(farhop, shards, awkward):
    config = farhop.write("run.conf", ["fanout = 2", "bach-size = 50"])
    saying = ["run.conf", "bach-size"]
    farhop.refuses("sample", shards(awkward), config=config, discard=True, saying=saying)


def test_quiet_prints_nothing(farhop, shards, awkward):
    for result in (
        farhop.run("partition", edges=AWKWARD / "edges.csv", parts=2, out="graph", quiet=True),
        farhop.run("sample", "graph", fanout=[2], out="batches", quiet=True, on=TWO_HOSTS),
    ):
        assert (result.stdout, result.stderr) == ("", "")


def test_messages_are_plain_lines_on_standard_error_and_come_once(farhop, shards, awkward):
    result = farhop.run("sample", shards(awkward), fanout=[2], out="batches", on=THREE_RANKS)
    lines = result.stderr.splitlines()
    assert result.stdout == ""
    assert not set(result.stderr) & {"\r", "\x1b"}
    assert len(set(lines)) == len(lines)
    assert any("200 seeds" in line for line in lines[-2:])


@pytest.mark.parametrize("terminal", [False, True], ids=["log", "terminal"])
def test_progress_shows_the_rate_and_the_time_left(farhop, shards, demo, terminal):
    reader, writer = os.openpty() if terminal else os.pipe()
    # Each seed reaches the whole graph, so this would go on for minutes.
    nodes = farhop.write("seeds.txt", [*range(2000)] * 1000)
    options = {"nodes": nodes, "fanout": [-1] * 6, "batch_size": 1, "discard": True, "threads": 1}
    text = ""
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, reader)
        stack.enter_context(farhop.start("sample", shards(demo), stderr=writer, **options))
        os.close(writer)
        while text.count(" left") < (2 if terminal else 1):
            assert select.select([reader], [], [], TIME_LIMIT)[0], text
            data = os.read(reader, 4096)
            assert data, text
            text += data.decode()
    assert re.search(r"\d.*/s.*\d.* left", text)
    redrawn_in_place = re.search(r" left[^\n]*\r[^\n]* left", text) is not None
    assert redrawn_in_place == terminal
    assert terminal or not set(text) & {"\r", "\x1b"}


@every_layout
def test_the_report_counts_the_run(farhop, shards, awkward, on):
    report = farhop.report("sample", shards(awkward), fanout=[3, 2], batch_size=16, out="b", on=on)
    batches = read_batches(farhop.folder / "b")
    assert report["seeds"] == 200
    assert report["sampled_edges"] == sum(len(batch["e_id"]) for batch in batches)
    assert (report["remote_rows"] > 0) == (on.hosts > 1)
    assert min(report["load_seconds"], report["work_seconds"]) > 0
    assert report["total_seconds"] >= max(report["load_seconds"], report["work_seconds"])
    ranks = report["ranks"]
    assert len(ranks) == on.size
    assert len({rank["host"] for rank in ranks}) == max(on.hosts, 1)
    assert sum(rank["batches"] for rank in ranks) == len(batches)
    assert all(2**20 < rank["peak_rss_bytes"] < 2**30 for rank in ranks)


def test_exact_inference_reports_too(farhop, shards, awkward):
    report = farhop.report("infer", shards(awkward), model=SAGE, out="scores.npy", on=TWO_HOSTS)
    assert report["seeds"] == 200
    assert report["remote_rows"] > 0
    assert 0 < report["work_seconds"] <= report["total_seconds"]
    assert sorted(rank["host"] for rank in report["ranks"]) == ["host0", "host0", "host1", "host1"]
