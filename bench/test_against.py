"""The verdicts of --against, on made-up times."""

from dataclasses import dataclass, field
from pathlib import Path

import pytest

from against import FEWER_QUICK_ROUNDS, Comparison, difference_in
from contenders import Figures
from rows import ROWS, Row, faster
from workload import Workload


@dataclass(eq=False)
class Scripted:
    """The other build takes a second, and this one each of `seconds` in turn."""

    seconds: list[float]
    runs: list[str] = field(default_factory=list)
    label: str = "scripted"

    def measure(self, workload: Workload, scratch: Path) -> Figures:
        self.runs.append(workload.program.name)
        return {"work_seconds": self.seconds.pop(0) if workload.program.name == "this" else 1}


@pytest.mark.parametrize(
    ("seconds", "verdict"),
    [
        ([0.9, 1.1, 1.0], "within noise"),
        ([1.02, 1.02, 1.02], "within noise"),
        ([0.8, 0.81, 0.82], "better"),
        ([1.1, 1.11, 1.12] * 3, "WORSE"),
        ([1.1, 1.11, 1.12, *[0.9, 1.1] * 3], "within noise"),
        ([1.0, 1.3, 1.6, *[1.2, 1.4] * 3], "WORSE"),
    ],
    ids=["noisy", "tiny", "faster", "slower", "slower_by_chance", "slower_under_noise"],
)
def test_verdicts(
    seconds: list[float], verdict: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(Workload, "folder", tmp_path)
    side = Scripted(list(seconds))
    this, other = (Workload(Path(name), 0, 0) for name in ("this", "other"))
    result = Comparison(this, other, 3, False).run_row("row", Row("", [], [side], faster(1)))
    assert (result["verdict"], result["met"]) == (verdict, verdict != "WORSE")
    assert side.seconds == []
    assert side.runs[:4] == ["other", "this", "this", "other"]


def test_the_interval_is_students() -> None:
    found = difference_in("x", [({"x": ratio}, {"x": 1}) for ratio in (1, 2, 4)])
    assert found.ratio == pytest.approx(2)
    assert found.interval == pytest.approx((0.3575, 11.19), rel=2e-3)


def test_quick_rounds_name_rows() -> None:
    assert FEWER_QUICK_ROUNDS.keys() <= ROWS.keys()
