"""A simulated stream with verdicts, and a classifier to play it through."""

from functools import cache

import numpy as np
import orjson
from sklearn.metrics import log_loss

from benchmarks.learning.streams import campaigns
from stream_app.events.batches import MILLION, Decisions
from stream_app.events.records import Kind
from stream_app.pipeline.learning import reasons_in_words
from stream_app.replay.pipeline import Pipeline
from stream_app.settings import Settings
from tests.support.events import records

SPAM, HAM = "PC|IC", "PNC|INC"
YEAR = 365 * 86_400
STREAM = campaigns(4000)
END = float(STREAM.time[-1]) + 3600
MESSAGES = [orjson.loads(each) for each in STREAM.messages()]
VERDICTS = [orjson.loads(each) for each in STREAM.verdicts()]
SOME = VERDICTS[::3]


def verdict(message, label, delay=1, **more):
    named = {"verdict_on": message["id"], "time": message["time"] + delay}
    ends = {end: message[end] for end in ("sender", "receiver") if end in message}
    return named | ends | {"label": label, "sampled": True} | more


def loss(risks, harmful=STREAM.harmful):
    """Over the second half."""
    return log_loss(harmful[len(risks) // 2 :], risks[len(risks) // 2 :], labels=[False, True])


class Moderated:
    def __init__(self, verdicts=(), **settings):
        self.settings = Settings.model_validate(settings)
        self.pipeline = Pipeline(self.settings)
        self.learner = self.pipeline.learner
        self.judge(verdicts)

    def judge(self, verdicts):
        assert not self.pipeline.classify({Kind.VERDICTS: records(*verdicts)}).dead
        return self

    def decide(self, messages, batch=4096):
        batches = (messages[at : at + batch] for at in range(0, len(messages), batch))
        fed = [self.pipeline.classify({Kind.MESSAGES: records(*each)}) for each in batches]
        assert not any(each.dead for each in fed)
        return Decisions.concatenate([each.decisions for each in fed])

    def risks(self, messages, batch=4096):
        return self.decide(messages, batch).risk / MILLION

    def live(self, messages, verdicts, batch):
        """The risks, when each batch comes with only the verdicts that are due by its end."""
        risks, waiting = [], sorted(verdicts, key=lambda each: -each["time"])
        for at in range(0, len(messages), batch):
            end, due = max(each["time"] for each in messages[at : at + batch]), []
            while waiting and waiting[-1]["time"] <= end:
                due.append(waiting.pop())
            risks.append(self.judge(due).risks(messages[at : at + batch]))
        return np.concatenate(risks)

    def reasons(self, message):
        return reasons_in_words(self.settings, self.decide([message]).reasons).lists()[0]


@cache
def usual():
    """The risks of the stream without verdicts, and with some."""
    return Moderated().risks(MESSAGES), Moderated(SOME).risks(MESSAGES)


def trained(**settings):
    moderated = Moderated(VERDICTS, **settings)
    moderated.decide(MESSAGES)
    return moderated


def letters(count, start=END, **fields):
    """Messages a minute apart, by default from ann to one receiver each."""
    first = {"sender": "ann", "score": 0.1}
    return [
        first | {"id": f"{start}+{n}", "time": start + 60 * n, "receiver": f"r{n}"} | fields
        for n in range(count)
    ]
