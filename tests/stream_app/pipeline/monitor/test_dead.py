import pytest

from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor import Monitor
from tests.support.monitoring import DAY, START, Watch, clique, parsed


@pytest.mark.parametrize("restarts", [False, True])
def test_a_dead_community_is_due_one_tombstone_after_a_week_of_real_time(restarts):
    watch, stored, today = Watch(), [], 0

    def now():
        return round((START + today * DAY) * SECOND)

    def update(on, *events):
        nonlocal today
        today = on
        if restarts or not stored:
            watch.monitor = Monitor(watch.settings, now=now)
            watch.monitor.load(stored)
        latest = watch.update(*events)
        stored.extend(latest.checkpoint(full=False))
        return latest

    update(0, *clique("a", 9), *clique("b", 8), *clique("c", 7))
    death = update(1, *clique("b", 8, deleted=True))
    died = {id for id, record in parsed(death.communities).items() if record["event"] == "died"}
    assert died == {"s2", "p2"} and not death.long_dead
    assert not update(3, *clique("c", 7, day=400, deleted=True)).long_dead
    assert not update(7.99).long_dead
    assert sorted(update(8).long_dead) == ["p2", "s2"]
    assert sorted(update(90).long_dead) == ["p3", "s3"]
    assert not update(900).long_dead
