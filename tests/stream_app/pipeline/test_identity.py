import subprocess
import sys

from aiokafka.partitioner import murmur2
from hypothesis import given
from hypothesis import strategies as st

from stream_app.pipeline.identity import NO_ID, hashes, partitions_of


def test_an_id_has_the_siphash_that_python_gives_its_bytes_with_the_key_zero():
    ids = ["名前", *("ÿ7\n~"[length % 4] * length for length in (*range(1, 20), 300))]
    program = f"print(*(hash(id_.encode()) for id_ in {ids!a}))"
    printed = subprocess.check_output([sys.executable, "-c", program], env={"PYTHONHASHSEED": "0"})
    assert hashes([None, *ids]).tolist() == [NO_ID, *map(int, printed.split())]


@given(st.lists(st.text(), min_size=1), st.integers(1, 64))
def test_a_receiver_has_the_partition_that_kafka_gives_its_key(keys, partitions):
    expected = [(murmur2(key.encode()) & 0x7FFFFFFF) % partitions for key in keys]
    assert partitions_of(keys, partitions).tolist() == expected
