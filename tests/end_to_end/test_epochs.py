"""`sample --epochs --shuffle`: the order of the seeds, and the draws of each epoch."""

import collections

import h5py
import numpy as np
from scipy.stats import chisquare

from harness import TWO_HOSTS
from reference import check_batch, seeds_of

SEEDS = np.random.default_rng(1).integers(200, size=150).tolist()  # with repeats
SAMPLING: dict[str, object] = {"fanout": [3, 2], "batch_size": 32}  # five batches


def by_epoch(batches):
    return [batches[first : first + 5] for first in range(0, len(batches), 5)]


def test_later_epochs_draw_anew_and_the_first_is_a_plain_run(farhop, shards, awkward):
    plain = farhop.sample(shards(awkward), SEEDS, **SAMPLING)
    epochs = by_epoch(farhop.sample(shards(awkward), SEEDS, epochs=3, **SAMPLING))
    np.testing.assert_equal(epochs[0], plain)
    assert [seeds_of(epoch) for epoch in epochs] == [SEEDS] * 3
    assert len({batch["e_id"].tobytes() for epoch in epochs for batch in epoch}) == 15


def test_shuffled_epochs_are_the_same_on_any_layout_and_cut(farhop, shards, awkward):
    options = SAMPLING | {"shuffle": True}
    batches = farhop.sample(shards(awkward), SEEDS, epochs=3, on=TWO_HOSTS, **options)
    for path in (farhop.folder / "batches").iterdir():
        with h5py.File(path) as file:
            assert dict(file.attrs) == {"epochs": "3", "batches_per_epoch": "5"}
    for batch in batches:
        check_batch(awkward, batch, [3, 2])
    orders = [seeds_of(epoch) for epoch in by_epoch(batches)]
    assert [sorted(order) for order in orders] == [sorted(SEEDS)] * 3

    alone = farhop.sample(shards(awkward, 3), SEEDS, epochs=2, **options)
    np.testing.assert_equal(alone, batches[:10])
    reseeded = seeds_of(farhop.sample(shards(awkward), SEEDS, seed=1, **options))
    assert len({tuple(order) for order in [SEEDS, reseeded, *orders]}) == 5


def test_local_order_shuffles_within_each_part(farhop, shards, awkward):
    part_of: dict[int, int] = {}
    for part, path in enumerate(sorted(shards(awkward).glob("part-*.h5"))):
        with h5py.File(path) as file:
            part_of |= dict.fromkeys(file["nodes/default/ids"][:].tolist(), part)
    seeds = [node for node in range(200) if part_of[node] != 1]  # one group is empty
    options = {"epochs": 2, "shuffle": True, "order": "local", "fanout": [2], "batch_size": 32}
    batches = farhop.sample(shards(awkward), seeds, on=TWO_HOSTS, **options)
    np.testing.assert_equal(farhop.sample(shards(awkward), seeds, **options), batches)
    first, second = np.reshape(seeds_of(batches), (2, -1)).tolist()
    assert first != second
    for order in first, second:
        assert sorted(order) == seeds
        assert order == sorted(order, key=part_of.__getitem__)


def test_every_order_of_a_short_list_is_equally_likely(farhop, shards, awkward):
    options = {"fanout": [1], "no_features": True, "epochs": 480, "shuffle": True}
    batches = farhop.sample(shards(awkward), [5, 6, 7, 8], **options)
    counts = collections.Counter(tuple(seeds_of([batch])) for batch in batches)
    assert len(counts) == 24
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_no_epochs_is_refused(farhop, shards, awkward):
    farhop.refuses("sample", shards(awkward), fanout=[1], epochs=0, out="b", saying=["--epochs"])
