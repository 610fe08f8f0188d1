"""The service's topics as they are now. They may gain partitions, or be made again, at any time."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Ints
from stream_app.broker.topics import PER_PARTITION, Role, Topics
from stream_app.events.strings import AnyStrings
from stream_app.pipeline.identity import partitions_of
from stream_app.state.log import Bound, Log, Topic, TopicPartition


class LiveTopics:
    def __init__(self, log: Log, topics: Topics) -> None:
        self._log, self._topics = log, dict(topics)
        self.shared_out = Role.MESSAGES
        """The topic whose partitions the classifiers' group deals out."""
        self.shares = 0
        """Among how many partitions the receivers should be shared out."""

    def __getitem__(self, role: Role) -> Topic:
        return self._topics[role]

    def partitions(self, *roles: Role) -> list[TopicPartition]:
        return [at for role in roles for at in self._topics[role]]

    def partition(self, role: Role, number: int) -> TopicPartition:
        return TopicPartition(self._topics[role].name, number)

    def by_key(self, role: Role, keys: AnyStrings) -> Iterator[tuple[TopicPartition, Ints]]:
        """The rows that Kafka's default partitioner would send to each partition."""
        homes = partitions_of(keys, self._topics[role].partitions)
        for number in np.unique(homes).tolist():
            yield self.partition(role, number), np.flatnonzero(homes == number)

    async def refresh(self, *roles: Role) -> None:
        found = await self._log.describe([self._topics[role].name for role in roles])
        for role, topic in zip(roles, found, strict=True):
            known = self._topics[role]
            if topic.id != known.id or topic.partitions > known.partitions:  # A broker may lag.
                self._topics[role] = topic

    async def include_all_journals(self) -> None:
        """An earlier messages topic may have had more partitions, whose journals need owners."""
        if beyond := list(self[Role.JOURNAL])[self[Role.MESSAGES].partitions :]:
            ends = await self._log.offsets(beyond, Bound.END)
            self.shared_out = Role.JOURNAL if any(ends.values()) else Role.MESSAGES

    async def make_room(self) -> None:
        """Give the internal topics a partition for each that is dealt out."""
        wanted = max(self[Role.MESSAGES].partitions, self[self.shared_out].partitions)
        while lacking := [role for role in PER_PARTITION if self[role].partitions < wanted]:
            for role in lacking:
                await self._log.grow(self[role].name, wanted)
            await self.refresh(*lacking)
        self.shares = max(self.shares, wanted)
