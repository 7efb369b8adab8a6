"""The client's side of `serve`."""

import contextlib
import json
import os
import signal
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import ALONE, TIME_LIMIT, Farhop, Layout

Reply = dict[str, Any]


def line_of(request: object) -> bytes:
    """Bytes are sent as they are, and anything else as JSON."""
    return (request if isinstance(request, bytes) else json.dumps(request).encode()) + b"\n"


def parse(line: bytes) -> Reply:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON")

    return json.loads(line.decode(), parse_constant=refuse)


def read_replies(path: Path) -> list[Reply]:
    return [parse(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def wait_until(is_done: Callable[[], object], process: subprocess.Popen) -> None:
    deadline = time.monotonic() + TIME_LIMIT
    while not is_done():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ends_well(process: subprocess.Popen) -> None:
    _, errors = process.communicate(timeout=TIME_LIMIT)
    assert process.returncode == 0, errors


def serve_files(
    farhop: Farhop, graph: Path, streams: Sequence[Sequence[object]], *words: str, **options: Any
) -> list[list[Reply]]:
    """Gives each rank a file of requests, and returns each one's replies."""
    for rank, requests in enumerate(streams):
        (farhop.folder / f"in.{rank}").write_bytes(b"".join(map(line_of, requests)))
        (farhop.folder / f"out.{rank}").unlink(missing_ok=True)
    farhop.run("serve", graph, *words, requests="in.{rank}", replies="out.{rank}", **options)
    return [read_replies(farhop.folder / f"out.{rank}") for rank in range(len(streams))]


class Client:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIME_LIMIT)
        with contextlib.chdir(path.parent):  # a socket's path must be short
            self.socket.connect(path.name)
        self.replies = self.socket.makefile("rb")

    def send(self, *requests: object) -> None:
        self.socket.sendall(b"".join(map(line_of, requests)))

    def receive(self) -> Reply:
        return parse(self.replies.readline())

    def ask(self, **request: object) -> Reply:
        self.send(request)
        return self.receive()

    def close(self) -> None:
        self.replies.close()
        self.socket.close()

    def server_pid(self) -> int:
        peer = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return struct.unpack("3i", peer)[0]


class Server:
    def __init__(self, process: subprocess.Popen, paths: list[Path]) -> None:
        self.process = process
        self.paths = paths
        self.clients: list[Client] = []

    def connect(self, rank: int = 0) -> Client:
        def connected() -> bool:
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                self.clients.append(Client(self.paths[rank]))
                return True
            return False

        wait_until(connected, self.process)
        return self.clients[-1]

    def stop(self, rank: int = 0, request: signal.Signals = signal.SIGUSR1) -> None:
        """Signals one rank, which must end them all and leave no socket."""
        os.kill(self.connect(rank).server_pid(), request)
        ends_well(self.process)
        assert not any(path.exists() for path in self.paths)


@contextlib.contextmanager
def serve_sockets(
    farhop: Farhop, graph: Path, on: Layout = ALONE, **options: Any
) -> Iterator[Server]:
    with farhop.start("serve", graph, socket="sock.{rank}", on=on, **options) as process:
        server = Server(process, [farhop.folder / f"sock.{rank}" for rank in range(on.size)])
        try:
            yield server
        finally:
            for client in server.clients:
                client.close()
