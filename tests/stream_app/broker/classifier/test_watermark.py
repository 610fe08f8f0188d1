import time

from stream_app.broker.classifier.watermark import Note, Watermark
from stream_app.broker.plumbing.cluster import Place

A, B = Place("messages", 0), Place("messages", 1)


def at(offset, clock=None, released=None):
    return offset, Note(clock, released).encode()


def marks(looks):
    """Each look is (second, committed, ends). The last one's result."""
    watermark = Watermark(idle_after=10)
    return [watermark.update(committed, ends, now) for now, committed, ends in looks][-1]


def test_the_slowest_active_partition_sets_the_watermark():
    look = {A: at(5, 900), B: at(5, 300)}, {A: 5, B: 5}
    assert marks([(0, *look), (1, *look)]).watermark == 300


def test_a_partition_with_a_backlog_holds_it_however_long_its_owner_is_away():
    looks = [(now, {A: at(now, 900), B: at(5, 300)}, {A: now, B: 6}) for now in range(100)]
    assert marks(looks).watermark == 300


def test_an_idle_partition_stops_holding_it():
    looks = [(now, {A: at(now, 900), B: at(5, 300)}, {A: now, B: 5}) for now in range(12)]
    assert [marks(looks[:count]).watermark for count in (10, 12)] == [300, 900]


def test_a_backlog_whose_clock_is_unknown_holds_everything():
    for other in ({}, {B: at(0)}, {B: (0, "")}, {B: (0, '{"clock": 1, "version": 2}')}):
        looks = [(now, {A: at(now, 900), **other}, {A: now, B: 6}) for now in range(100)]
        assert marks(looks).watermark is None


def test_the_first_partition_of_a_backfill_does_not_make_the_others_late():
    looks = [(now, {A: at(5, 100), B: at(5, 100)}, {A: 5, B: 5}) for now in range(20)]
    looks.append((20, {A: at(9, 900), B: at(5, 100)}, {A: 9, B: 5}))
    assert marks(looks).watermark == 100


def test_it_passes_real_time_only_with_every_partition():
    ahead = round(time.time() * 1e6) + 10**13
    for idle, passes in (at(5, 300), False), (at(5), False), (at(5, ahead), True):
        looks = [(now, {A: at(now, ahead), B: idle}, {A: now, B: 5}) for now in range(20)]
        assert (marks(looks).watermark > time.time() * 1e6) == passes


def test_evidence_is_forgotten_only_when_every_partition_has_let_go():
    ends = {A: 5, B: 5}
    assert marks([(0, {A: at(5, 900, 800), B: at(5, 900, 200)}, ends)]).released == 200
    assert marks([(0, {A: at(5, 900, 800), B: at(5, 900)}, ends)]).released is None
