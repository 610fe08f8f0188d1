import numpy as np

from stream_app.pipeline.monitor.ledger.layered import Layered
from stream_app.pipeline.monitor.tally import Tally


def test_the_layers_add_up_to_a_dense_table_and_the_large_one_is_seldom_copied():
    random, keys, dense = np.random.default_rng(0), np.arange(400), np.ones((400, 1), np.int64)
    layered, copies = Layered.of(Tally(keys, dense.copy())), 0
    for _ in range(100):
        changed = np.sort(random.choice(keys, 5, replace=False))
        differences = random.integers(-1, 2, (5, 1))
        dense[changed] += differences
        before, layered = layered, layered + Tally(changed, differences)
        copies += layered.settled is not before.settled
        assert layered.rows(keys).tolist() == dense.tolist()
        assert layered.whole().keys.tolist() == np.flatnonzero(dense).tolist()
    assert 0 < copies < 15
