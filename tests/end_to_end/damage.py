"""What disks, copies and people do to a file."""

from pathlib import Path
from random import Random


def zero_a_page(path: Path, rng: Random) -> None:
    data = path.read_bytes()
    start = rng.choice([at for at in range(0, len(data), 4096) if any(data[at : at + 4096])] or [0])
    path.write_bytes(data[:start] + bytes(len(data[start : start + 4096])) + data[start + 4096 :])


def flip_a_bit(path: Path, rng: Random) -> None:
    data = bytearray(path.read_bytes() or b"\0")
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    path.write_bytes(data)


def cut_short(path: Path, rng: Random) -> None:
    data = path.read_bytes()
    path.write_bytes(data[: rng.randrange(max(len(data), 1))])


def lengthen(path: Path, rng: Random) -> None:
    path.write_bytes(path.read_bytes() + rng.randbytes(8))


def delete(path: Path, _: Random) -> None:
    path.unlink()


def copy_a_neighbour(path: Path, rng: Random) -> None:
    others = sorted(other for other in path.parent.iterdir() if other.is_file() and other != path)
    path.write_bytes(rng.choice(others).read_bytes() if others else b"junk")


DAMAGES = [zero_a_page, flip_a_bit, cut_short, lengthen, delete, copy_a_neighbour]
