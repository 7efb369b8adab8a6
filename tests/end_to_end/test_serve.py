"""`serve`: independent ranks, the protocol, and clients that misbehave."""

import os
import signal
import socket
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from graphs import AWKWARD, graph_of, renamed
from harness import TIME_LIMIT, TWO_HOSTS, Layout
from reference import assert_close, check_batch, random_model, save_model
from serving import (
    ends_well,
    line_of,
    parse,
    read_replies,
    serve_files,
    serve_sockets,
    wait_until,
)

SAGE = AWKWARD / "models/sage.safetensors"
STREAMS = {"requests": "in.{rank}", "replies": "out.{rank}"}


def check_scores(replies, requests, kind="sage"):
    logits = np.load(AWKWARD / f"models/{kind}.logits.npy")
    assert [reply["id"] for reply in replies] == [request["id"] for request in requests]
    scores = np.concatenate([reply["output"] for reply in replies])
    assert_close(scores, logits[np.concatenate([request["nodes"] for request in requests])])
    assert [p for reply in replies for p in reply["prediction"]] == scores.argmax(1).tolist()


def random_requests(count):
    rng = np.random.default_rng(count)
    return [{"id": i, "nodes": rng.integers(200, size=1 + i % 4).tolist()} for i in range(count)]


@pytest.mark.parametrize(("kind", "gather"), [("sage", "get"), ("gcn", "owner")])
def test_uneven_streams_and_a_silent_one_on_three_hosts(farhop, shards, awkward, kind, gather):
    """Rank 1's FIFO stays silent past the timeout. Host 2 sees no shards at all."""
    graph, timeout = shards(awkward), 2
    on = Layout(ranks=1, hosts=3, prepare={"host2": f"mount -t tmpfs tmpfs '{graph}'"})
    streams = {0: random_requests(1000), 2: random_requests(3)}
    for rank, requests in streams.items():
        (farhop.folder / f"in.{rank}").write_bytes(b"".join(map(line_of, requests)))
    os.mkfifo(farhop.folder / "in.1")
    options = {"store_hosts": 2, "timeout": timeout, "gather": gather, **STREAMS}
    model = AWKWARD / f"models/{kind}.safetensors"

    def replies_of(rank):
        path = farhop.folder / f"out.{rank}"
        return path.exists() and path.read_bytes().count(b"\n")

    with farhop.start("serve", graph, model=model, on=on, **options) as process:
        wait_until(lambda: (replies_of(0), replies_of(2)) == (1000, 3), process)
        for rank, requests in streams.items():
            check_scores(read_replies(farhop.folder / f"out.{rank}"), requests, kind)
        if gather == "get":
            time.sleep(timeout + 4)  # past every grace of the watchdog
        assert process.poll() is None
        (farhop.folder / "in.1").write_bytes(b"")
        ends_well(process)
    assert (farhop.folder / "out.1").read_bytes() == b""


def test_samples_are_those_of_batch_0_and_stats_cover_every_rank(farhop, shards, awkward):
    graph, seeds = shards(awkward), [129, 199, 11, 0, 129]
    [batch] = farhop.sample(graph, seeds, fanout=[3, 2], seed=7, no_features=True)
    batch.pop("weight", None)
    scores = farhop.infer(graph, seeds, model=SAGE, fanout=[3, 2], seed=7)
    options = {"model": SAGE, "fanout": [3, 2], "seed": 1, "store_ranks": 2, "on": TWO_HOSTS}
    with serve_sockets(farhop, graph, **options) as server:
        for rank in 0, 3:
            client = server.connect(rank)
            reply = client.ask(op="sample", nodes=seeds, seed=7)
            assert reply == {"id": None} | {name: array.tolist() for name, array in batch.items()}
            assert client.ask(op="sample", nodes=seeds) != reply
            assert_close(np.array(client.ask(nodes=seeds, seed=7)["output"]), scores, 1e-5)
            exact = {"id": rank, "nodes": seeds, "fanout": [-1, "all"]}
            check_scores([client.ask(**exact)], [exact])
        assert "error" in client.ask(nodes=[-1])
        ranks = server.connect(1).ask(op="stats")["ranks"]
        assert [(r["rank"], r["host"], r["requests"], r["errors"]) for r in ranks] == [
            (0, "host0", 4, 0),
            (1, "host0", 0, 0),
            (2, "host1", 0, 0),
            (3, "host1", 5, 1),
        ]
        server.stop(2, signal.SIGTERM)


def test_text_ids_stay_text(farhop, shards, awkward):
    graph = renamed(awkward, [f"n{i}\\é" if i % 2 else f"{i}" for i in range(200)])
    seeds = graph.ids[[1, 0, 5]].tolist()
    requests = [{"op": "sample", "nodes": seeds, "fanout": [4, 2]}, {"nodes": seeds}]
    [[batch, no_model], []] = serve_files(
        farhop, shards(graph), [requests, []], on=Layout(ranks=1, hosts=2)
    )
    assert batch.pop("id") is None
    assert batch["n_id"][:3] == seeds
    check_batch(graph, {name: np.array(values) for name, values in batch.items()}, [4, 2])
    assert "--model" in no_model["error"]


PUSH = {"op": "push", "tensor": "emb", "nodes": [1, 2]}
MISTAKES = [
    (b"{", "not valid JSON"),
    (b'{"nodes": [1]} {"nodes": [2]}', "not valid JSON"),
    (b'{"nodes": [1]}\0 and more', "not valid JSON"),
    (b'{"nodes": ["\xff"]}', "not valid JSON"),
    (b'{"nodes": [1e999]}', "not valid JSON"),
    (b"[1]", "an object"),
    (b"7", "an object"),
    (b"null", "an object"),
    (b'{"id": ' + b"[" * 100_000, "nested"),
    (b'{"nodes": [1], "nodes": [2]}', "twice"),
    (b'{"nodes": [1]' + b" " * (16 << 20) + b"}", "16"),
    ({"nodes": [0] * (2**20 + 1)}, "1,048,576 nodes"),
    ({"op": "pull", "tensor": "emb", "nodes": [0] * 2**20}, "16,777,216 values"),
    ({"nodes": list(range(200))}, "--max-edges"),
    ({}, 'needs "nodes"'),
    ({"nodes": [99999999]}, "node 99999999 is not in the graph"),
    ({"nodes": [1, 2**64 + 1]}, f"{2**64 + 1} is not in the graph"),
    ({"nodes": [1, "01"]}, "01"),
    ({"nodes": 1}, '"nodes" takes'),
    ({"nodes": [1.5]}, '"nodes" takes'),
    ({"nodes": [[1]]}, '"nodes" takes'),
    ({"nodes": [True]}, '"nodes" takes'),
    ({"nodes": [None]}, '"nodes" takes'),
    ({"nodes": [1], "fanouts": [2, 2]}, '"fanouts"'),
    ({"nodes": [1], "fanout": [2]}, "2 layers"),
    ({"nodes": [1], "fanout": []}, "2 layers"),
    ({"nodes": [1], "fanout": [2, -2]}, "-2"),
    ({"nodes": [1], "seed": -1}, '"seed" takes'),
    ({"nodes": [1], "tensor": "x"}, 'no "tensor"'),
    ({"op": "train"}, "train"),
    ({"op": "sample", "nodes": [1]}, "fanout"),
    ({"op": "pull", "nodes": [1], "tensor": "z"}, "emb"),
    (PUSH | {"rows": [[1] * 32]}, "1 row for 2 nodes"),
    (PUSH | {"rows": [[1] * 31, [1] * 33]}, "equally long"),
    (PUSH | {"rows": [[1], [1]]}, "32"),
    (PUSH | {"rows": [[1] * 32, [1e39] * 32]}, "float32"),
    (PUSH | {"rows": [[1] * 32] * 2, "mode": "max"}, "replace or add"),
    (PUSH | {"rows": [[1] * 32] * 2, "nodes": [1, 200]}, "node 200"),
    (PUSH | {"rows": [[1] * 12] * 2, "tensor": "x"}, "read-only"),
]


def test_a_bad_request_gets_an_error_and_the_stream_goes_on(farhop, shards, awkward):
    good = {"id": "good", "nodes": [80]}
    requests = []
    for number, (bad, _) in enumerate(MISTAKES):
        requests += [bad if isinstance(bad, bytes) else bad | {"id": number}, good]
    requests.append({"op": "pull", "tensor": "emb", "nodes": [1, 2]})
    options = {"model": SAGE, "new_tensor": "emb:32", "max_edges": awkward.edges.shape[1] - 1}
    [[*replies, pulled]] = serve_files(farhop, shards(awkward), [requests], **options)
    for number, ((bad, phrase), reply) in enumerate(zip(MISTAKES, replies[::2], strict=True)):
        assert reply.keys() == {"id", "error"}, phrase
        assert phrase in reply["error"]
        assert reply["id"] == (None if isinstance(bad, bytes) else number)
    check_scores(replies[1::2], [good] * len(MISTAKES))
    assert not np.any(pulled["rows"])


def test_ids_come_back_as_sent_however_the_file_was_saved(farhop, shards, awkward):
    ids = ["1.10", str(10**30), str(2**64 - 1), '"é\\"\\n"', '{"a":[1,{},[],"["],"b":null}', "true"]
    lines = "\r\n \r\n".join(f'{{"nodes": [], "seed": null, "id": {id_}}}' for id_ in ids)
    (farhop.folder / "in").write_text(lines, encoding="utf-8-sig")
    result = farhop.run("serve", shards(awkward), model=SAGE, requests="in", replies="/dev/stdout")
    assert result.stdout.splitlines() == [
        f'{{"id":{id_},"output":[],"prediction":[]}}' for id_ in ids
    ]


def test_fifos_open_in_either_order_and_a_reader_may_leave(farhop, shards, awkward):
    for name in "in.0", "in.1", "in.2", "out.0", "out.1", "out.2":
        os.mkfifo(farhop.folder / name)
    requests = random_requests(3000)  # more than a pipe holds
    lines, replies = b"".join(map(line_of, requests)), []

    def client():
        (farhop.folder / "in.0").write_bytes(lines)
        replies.extend(read_replies(farhop.folder / "out.0"))
        with (
            open(farhop.folder / "out.1", "rb") as out,
            open(farhop.folder / "in.1", "wb", 0) as to,
        ):
            for request in requests[:3]:
                to.write(line_of(request))
                replies.append(parse(out.readline()))
        (farhop.folder / "out.2").open("rb").close()
        (farhop.folder / "in.2").write_bytes(line_of(requests[0]))

    with farhop.start("serve", shards(awkward), model=SAGE, on=Layout(3), **STREAMS) as process:
        # Opening a FIFO has no time limit, so the client is a thread that can be left behind.
        thread = threading.Thread(target=client, daemon=True)
        thread.start()
        ends_well(process)
    thread.join(TIME_LIMIT)
    check_scores(replies, requests + requests[:3])


def test_a_signal_ends_the_wait_for_fifos_that_nobody_opens(farhop, shards, awkward):
    for name in "in.0", "out.0", "in.1":
        os.mkfifo(farhop.folder / name)
    options = {"new_tensor": "emb:2", "save_on_exit": True, "tensor_dir": "saved", **STREAMS}
    with farhop.start("serve", shards(awkward), on=Layout(2), **options) as process:
        wait_until((farhop.folder / "out.1").exists, process)
        process.send_signal(signal.SIGUSR1)
        ends_well(process)
    assert (farhop.folder / "saved/tensors.json").exists()


@pytest.mark.parametrize("threads", [1, 3])
def test_clients_that_leave_or_stall_harm_no_other(farhop, shards, awkward, threads):
    big = {"op": "pull", "tensor": "x", "nodes": list(range(200)) * 20}
    with serve_sockets(farhop, shards(awkward), model=SAGE, threads=threads) as server:
        stalled, leaving, halfway = (server.connect() for _ in range(3))
        assert stat.S_IMODE(server.paths[0].stat().st_mode) == 0o600
        stalled.send(*[big] * 20)
        leaving.send(*[big] * 5)
        leaving.close()
        halfway.socket.sendall(b'{"id": 0, "nod')

        def converse(client, requests):
            for request in requests:
                client.send(request)
            check_scores([client.receive() for _ in requests], requests)

        counts = [2000, *range(1, 20)]
        with ThreadPoolExecutor(len(counts)) as pool:
            clients = [server.connect() for _ in counts]
            list(pool.map(converse, clients, map(random_requests, counts)))
        halfway.send(b'es": [3]}')
        check_scores([halfway.receive()], [{"id": 0, "nodes": [3]}])

        in_hand = random_requests(5)
        halfway.send(*in_hand)
        server.stop()
        check_scores([parse(line) for line in halfway.replies], in_hand)


def test_a_stop_lets_a_slow_request_send_all_of_a_long_reply(farhop, shards, demo):
    model = random_model("sage", [demo.node_data["x"].shape[1], *[1024] * 8, 64])
    path = save_model(farhop.folder / "wide.safetensors", model)
    with serve_sockets(farhop, shards(demo), model=path, threads=1) as server:
        client = server.connect()
        client.ask(op="stats")
        client.send({"nodes": list(range(2000))})
        os.kill(client.server_pid(), signal.SIGUSR1)
        assert np.shape(client.receive()["output"]) == (2000, 64)
        ends_well(server.process)


@pytest.mark.parametrize("kind", ["sage", "gcn", "gat"])
def test_idle_workers_that_help_with_a_request_change_no_answer(farhop, shards, awkward, kind):
    requests = [{"id": i, "nodes": list(range(i))} for i in range(1, 200, 3)]
    model = AWKWARD / f"models/{kind}.safetensors"
    with serve_sockets(farhop, shards(awkward), model=model, threads=3) as server:
        client = server.connect()
        check_scores([client.ask(**request) for request in requests], requests, kind)


def test_memory_does_not_grow_with_requests_or_clients(farhop, shards, awkward):
    # The sanitizer would otherwise hold on to freed memory.
    on = Layout(env={"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"})
    requests = [{"id": "x" * 2000, "nodes": [80], "fanout": [2, 2]}] * 100
    with serve_sockets(farhop, shards(awkward), model=SAGE, threads=1, on=on) as server:

        def resident_kib_after(clients):
            for _ in range(clients):
                client = server.connect()
                client.send(*requests)
                assert all("output" in client.receive() for _ in requests)
                pages = Path(f"/proc/{client.server_pid()}/statm").read_text().split()[1]
                client.close()
            return int(pages) * os.sysconf("SC_PAGE_SIZE") // 1024

        before = resident_kib_after(10)
        count = int(os.environ.get("FARHOP_SOAK_REQUESTS", 15_000))  # 2 kB each way
        assert resident_kib_after(count // len(requests)) - before < 4096
        server.stop()


def test_a_stale_socket_is_replaced_and_a_live_one_refused(farhop, shards, awkward, monkeypatch):
    monkeypatch.chdir(farhop.folder)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("sock.0")
    with serve_sockets(farhop, shards(awkward)) as server:
        client = server.connect()
        farhop.refuses("serve", shards(awkward), socket="sock.0", saying=["sock.0 is in use"])
        assert server.connect().ask(op="pull", tensor="y", nodes=[3])["rows"] == [
            awkward.node_data["y"][3]
        ]
        assert "--new-tensor" in client.ask(op="save")["error"]
        server.stop(request=signal.SIGTERM)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({}, "--socket"),
        ({"socket": "kept"}, "not a socket"),
        ({"socket": "s" * 200}, "too long"),
        ({"socket": "sock", "on": Layout(2)}, "{rank}"),
        ({"socket": "sock", "model": SAGE, "fanout": [2]}, "2 layers"),
        ({"socket": "sock", "new_tensor": "emb"}, "emb:64"),
        ({"socket": "sock", "new_tensor": "x:4", "overwrite": True}, "x"),
        ({"socket": "sock", "save_on_exit": True}, "--new-tensor"),
        ({"requests": "absent", "replies": "out"}, "mkfifo"),
        ({"requests": "/dev/null", "replies": "kept"}, "--overwrite"),
        ({"requests": "kept", "replies": "./kept", "overwrite": True}, "both"),
    ],
)
def test_refusals(farhop, shards, awkward, options, phrase):
    farhop.write("kept", ["{}"])
    farhop.refuses("serve", shards(awkward), saying=[phrase], **options)


def test_numbers_that_json_lacks_are_null(farhop, shards):
    graph = graph_of([(0, 1), (1, 2)], 3)
    odd = np.array([[[np.nan, 0.1]], [[np.inf, -np.inf]], [[1, 2]]])
    graph = replace(graph, node_data=graph.node_data | {"odd": odd})
    request = {"op": "pull", "tensor": "odd", "nodes": [1, 0]}
    [[reply]] = serve_files(farhop, shards(graph, 1), [[request]])
    assert reply["rows"] == [[[None, None]], [[None, 0.1]]]
