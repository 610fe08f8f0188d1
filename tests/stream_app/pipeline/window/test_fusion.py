import numpy as np
import pytest
from numpy.testing import assert_allclose

from stream_app.pipeline.window import matters, messages, runs, totals
from tests.support.window import DAY, NOW, YEAR, Partition, literally, named, traffic


@pytest.fixture
def cramped(monkeypatch):
    """Sizes at which a few thousand messages fill memory, files, pages and totals many times."""
    monkeypatch.setattr(messages, "MEMORY_WORDS", 1000)
    monkeypatch.setattr(matters, "_WORDS_ON_DISK", 1500)
    monkeypatch.setattr(matters, "_TOTALS_BYTES", 150_000)
    monkeypatch.setattr(totals, "_WORDS_AT_ONCE", 2000)
    monkeypatch.setattr(totals, "_WORDS_A_CHECK", 1)
    monkeypatch.setattr(runs, "_PAGES_AT_ONCE", 8)


def mixed(order, seed, rows=2400):
    """Two and a half days, on quiet and flooded matters, with repeated ids and equal times."""
    random = np.random.default_rng(seed)
    times = np.sort(random.integers(2.5 * DAY // 60, size=rows)) * 60
    jitter = {"rising": 0, "falling": -2 * times, "jittered": random.integers(3000, size=rows)}
    times = random.permutation(times) if order == "shuffled" else times + jitter[order]
    receivers, senders = (np.minimum(random.zipf(1.5, rows), 300) for _ in range(2))
    ids = np.where(random.random(rows) < 0.1, 0, np.arange(rows))
    return traffic(NOW + times, seed=seed, receiver=receivers, sender=senders, id=ids)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("voices", ["sender", "message"])
@pytest.mark.parametrize("order", ["rising", "falling", "jittered", "shuffled"])
def test_results_are_the_literal_ones_through_deletions_erasures_and_restarts(
    order, voices, on_disk, request
):
    if on_disk:
        request.getfixturevalue("cramped")
    sent, partition = mixed(order, seed=len(order)), Partition(voices=voices)
    random, results, deletions, erasures = np.random.default_rng(1), [], [], []
    for step, start in enumerate(range(0, len(sent), 100)):
        node = int(random.integers(2, 30) if step != 14 else 1)
        if step % 3 == 2:
            deletions.append((start, node, sent.time[start] + 60 * random.integers(-99, 99)))
            partition.delete(*deletions[-1][1:])
        elif step % 6 == 3:
            erasures.append((start, node))
            partition.erasures.append(partition.window.erase(named([node])))
        elif step == 16:
            partition.restart()
        results.append(partition.send(sent[start : start + 100], batch=random.choice([9, 100])))
    expected = literally(sent, voices, deletions=deletions, erasures=erasures)
    assert_allclose(np.concatenate(results), expected, atol=1e-9)
    assert bool(partition.window.disk_bytes) == on_disk


def test_one_sender_cannot_outvote_five_by_repeating_itself():
    five = traffic(np.arange(5), sender=np.arange(5), receiver=9, kind=1, mass=0.9)
    one = traffic(np.arange(5, 11), seed=1, sender=7, receiver=9, kind=4, mass=0.9)
    assert_allclose(Partition().send(five + one)[-1], [11, (1 - 0.1**5) * 0.9, False])


def test_two_senders_may_use_the_same_id():
    sent = traffic(np.zeros(3), id=1, sender=np.array([1, 2, 1]), receiver=9)
    assert Partition().send(sent)[:, 0].tolist() == [1, 2, 0]


@pytest.mark.parametrize("deleted", [1, 2])
def test_the_first_message_from_or_to_a_re_created_user_is_fused_alone(deleted):
    sent, partition = traffic(np.arange(102), sender=1, receiver=2), Partition()
    partition.send(sent[:100])
    partition.delete(deleted, 99)
    assert partition.send(sent[100:])[:, 0].tolist() == [1, 2]


def test_years_of_messages_leave_memory_and_no_file_has_a_name(cramped, tmp_path):
    partition = Partition(folder=tmp_path)
    partition.send(traffic(np.linspace(0, 3 * YEAR, 20_000)), batch=500)
    assert partition.window.nbytes < partition.window.disk_bytes / 20
    assert not list(tmp_path.iterdir())


def test_an_erased_node_leaves_the_journal_the_state_and_the_files(cramped):
    partition, trace = Partition(), named([3]).tobytes()

    def stored():
        files = [run.file for store in stores for run in store._runs]
        on_disk = [file.seek(0) or file.read() for file in files]
        in_memory = [store.words[: store.end].tobytes() for store in stores]
        return b"".join([*partition.journal, partition.window.state(), *on_disk, *in_memory])

    partition.send(traffic(np.arange(1000)), batch=50)
    stores = partition.window._ids.store, partition.window._matters.store
    assert trace in stored()
    partition.window.erase(named([3]))
    partition.compact()
    partition.window.forget_erased(before=2**62)
    assert trace not in stored()
    assert named([4]).tobytes() in stored()


@pytest.mark.parametrize("apart", [1 - DAY, DAY - 1])
def test_a_file_is_read_for_a_message_almost_a_window_from_all_that_it_holds(cramped, apart):
    partition, ids = Partition(), 1 + np.arange(400)
    partition.send(traffic(np.full(400, NOW), id=ids, sender=1, receiver=ids), batch=50)
    assert partition.window.disk_bytes
    later = traffic(np.full(2, NOW + apart), id=np.array([1, 401]), sender=1, receiver=1)
    assert partition.send(later)[:, 0].tolist() == [0, 1 + (apart > 0)]
