import numpy as np
import pytest

from stream_app.broker.classifier.cleaner import Cleaner

FAR_AHEAD = 10**15


class Model:
    """A journal as a list, cleaned as a partition cleans it."""

    def __init__(self, window):
        self.cleaner, self.journal, self.window = Cleaner(), {}, window
        self.now = self.end = self.written = 0

    def needed(self, times):
        return times > self.now - self.window

    def commit(self, times):
        self.journal[self.end] = times
        self.cleaner.add(self.end, [times])
        self.end, self.written = self.end + 1, self.written + len(times)

    def clean(self):
        kept = []
        while cut := self.cleaner.next_cut(self.needed):
            kept += [self.journal[n] for n in range(cut.survivors, cut.end)]
            self.journal = {n: times for n, times in self.journal.items() if n >= cut.end}
            self.cleaner.drop(cut)
        if kept:
            times = np.concatenate(kept)
            self.commit(times[self.needed(times)])

    def stream(self, transactions, size, wrong_every=0):
        sent = []
        for number in range(1, transactions + 1):
            times = self.now + np.arange(size)
            if wrong_every and number % wrong_every == 0:
                times[0] = FAR_AHEAD + number
            self.now += size
            sent.append(times)
            self.commit(times)
            if number % 100 == 0:
                self.clean()
        return np.concatenate(sent)

    @property
    def held(self):
        return np.concatenate(list(self.journal.values()))


@pytest.mark.parametrize(("size", "wrong_every"), [(500, 0), (500, 1), (500, 700), (1, 0)])
def test_the_journal_keeps_each_needed_message_once_and_little_else(size, wrong_every):
    model = Model(window=100_000)
    sent = model.stream(4000, size, wrong_every)
    needed = np.sort(sent[model.needed(sent)])
    assert np.array_equal(np.sort(model.held[model.needed(model.held)]), needed)
    assert len(model.held) + 100 * len(model.journal) <= 2 * len(needed) + 25_000


def test_a_stream_in_order_is_never_written_twice():
    model = Model(window=100_000)
    assert len(model.stream(4000, 500)) == model.written


def test_an_idle_journal_is_left_alone():
    model = Model(window=10)
    model.stream(100, 50)
    model.now += 1000
    model.commit(np.empty(0, np.int64))
    model.clean()
    model.commit(np.empty(0, np.int64))
    assert len(model.held) == 0
    assert model.cleaner.next_cut(model.needed) is None
