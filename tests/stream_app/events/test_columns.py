import msgspec
import pytest

from stream_app.events.batches import Decisions
from stream_app.events.columns import FormatError
from tests.support.events import Stage, message


def test_a_large_batch_is_stored_in_pieces_that_fit_kafka_and_join_up_again():
    stage = Stage()
    stage.decide(*(message(k, id=f"{k:0500}", label="PC") for k in range(5000)))
    pieces = list(stage.outcome.decisions.pack())
    assert max(map(len, pieces)) < 1_000_000
    joined = Decisions.concatenate([Decisions.unpack(piece) for piece in pieces])
    assert stage.writer.lines(joined) == stage.writer.lines(stage.outcome.decisions)


def test_a_later_format_is_refused_with_the_way_forward():
    with pytest.raises(FormatError, match=r"format 99.*run the release that wrote it"):
        Decisions.unpack(msgspec.msgpack.encode((99, {})))
