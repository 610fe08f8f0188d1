"""The simulated messages: what each really is, and what a fallible content filter says of it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from stream_app.demo.society import Account, Event

CLASSES = ("PC", "PNC", "IC", "INC")
COMMERCIAL = ("PC", "IC")

# How often each type of sender writes each class, among friends and family and at work. These
# habits resemble the paper's Γ, and like real people they don't always keep to it.
HABITS = {
    "Person": {"Friendly": (3, 92, 1, 4), "Family": (2, 72, 1, 25), "Professional": (4, 72, 20, 4)},
    "Association": {
        "Friendly": (2, 30, 3, 65),
        "Family": (2, 40, 3, 55),
        "Professional": (4, 2, 86, 8),
    },
    "Company": {
        "Friendly": (60, 3, 35, 2),
        "Family": (65, 3, 30, 2),
        "Professional": (8, 1, 89, 2),
    },
    "Place": {"Friendly": (2, 2, 30, 66), "Family": (2, 2, 30, 66), "Professional": (3, 1, 86, 10)},
}
TOPICS = ("weekend", "photos", "meeting", "tickets", "news", "question", "plans", "order")

OPEN_THREADS = 400
THREAD_END = 0.25
FILTER_SKILL = 1.5
"""How far the true class stands out for the content filter, in standard deviations."""


@dataclass(frozen=True, slots=True)
class Message:
    event: Event
    truth: str


@dataclass(frozen=True, slots=True)
class Thread:
    """Messages on one matter, and so of one class."""

    sender: Account
    receiver: Account
    subject: str
    truth: str

    def message(self, evidence: Event) -> Message:
        ends: Event = {"sender": self.sender.name, "receiver": self.receiver.name}
        return Message(ends | {"subject": self.subject} | evidence, self.truth)


class Traffic:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._threads: list[Thread] = []
        self._thread_numbers = count(1)

    def everyday(self, accounts: Sequence[Account], messages: int) -> Iterator[Message]:
        """Threads of a few messages each, along the ties."""
        random, threads = self._random, self._threads
        threads[:] = [thread for thread in threads if thread.receiver in thread.sender.ties]
        for _ in range(messages):
            while len(threads) < OPEN_THREADS:
                if (sender := random.choice(accounts)).ties:
                    threads.append(self._open(sender))
            chosen = random.randrange(len(threads))
            thread = threads.pop(chosen) if random.random() < THREAD_END else threads[chosen]
            yield thread.message(self._filter(thread.truth))

    def advertisements(
        self, companies: Sequence[Account], audience: Sequence[Account], messages: int
    ) -> Iterator[Message]:
        """One offer, from several companies to strangers."""
        for _ in range(messages):
            ends = self._random.choice(companies), self._random.choice(audience)
            yield Thread(*ends, "mega-sale", "IC").message(self._filter("IC"))

    def scams(self, hijacked: Account, messages: int) -> Iterator[Message]:
        """Offers that the spam score sees through, from an account that its friends trust."""
        for friend in self._random.sample(list(hijacked.ties), min(messages, len(hijacked.ties))):
            score = round(self._random.uniform(0.88, 0.97), 3)
            yield Thread(hijacked, friend, "gift-card", "PC").message({"score": score})

    def _open(self, sender: Account) -> Thread:
        receiver, link = self._random.choice(list(sender.ties.items()))
        [truth] = self._random.choices(CLASSES, HABITS[sender.type][link])
        subject = f"{self._random.choice(TOPICS)}-{next(self._thread_numbers)}"
        return Thread(sender, receiver, subject, truth)

    def _filter(self, truth: str) -> Event:
        """A noisy reading of the class, as a mass, a label or a spam score."""
        odds = {
            name: math.exp(FILTER_SKILL * self._random.gauss(FILTER_SKILL * (name == truth), 1))
            for name in CLASSES
        }
        total = sum(odds.values())
        first, second, *_ = sorted(CLASSES, key=odds.__getitem__, reverse=True)
        form = self._random.random()
        if form < 0.15:
            return {"score": round(sum(odds[name] for name in COMMERCIAL) / total, 3)}
        if form < 0.3:
            return {"label": first, "confidence": round(0.7 * odds[first] / total, 2)}
        return {"mass": {name: round(0.7 * odds[name] / total, 2) for name in (first, second)}}
