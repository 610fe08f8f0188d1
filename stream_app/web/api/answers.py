"""The shapes of the API's answers, for its OpenAPI description. Times are Unix seconds."""

from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from msgspec import Meta

from stream_app.history import Condition
from stream_app.pipeline.monitor import Method

T = TypeVar("T")
ByClass = dict[str, float]
Open = dict[str, Any]


class Error(TypedDict):
    error: str


class Page(TypedDict, Generic[T]):
    total: int
    next: int | None
    items: list[T]


class When(TypedDict):
    snapshot: int
    time: float


class Totals(TypedDict):
    classes: ByClass
    undecided: int
    advertising: int
    overruled: int
    late: int
    messages: int


class Kept(TypedDict):
    since: Annotated[
        float | None, Meta(description="Where decisions start, if older ones are gone.")
    ]
    first_snapshot: int | None
    last_snapshot: int | None


class SnapshotSummary(TypedDict):
    number: int
    time: float
    nodes: int
    ties: int
    sugeno: Open
    preference: Open


class Status(TypedDict):
    time: int | None
    totals: Totals
    snapshot: SnapshotSummary | None
    run: Annotated[str, Meta(description="Changes with each start.")]
    condition: Condition
    standby: bool
    takes_verdicts: bool
    needs_token: bool
    classes: list[str]
    advertising: Annotated[list[str], Meta(description="The harmful classes.")]
    recent: Annotated[int, Meta(description="How many decisions the history holds.")]
    history: Kept


class Bar(Totals):
    time: int


class MixChart(TypedDict):
    step: int
    steps: list[int]
    bars: list[Bar]


class Judgment(TypedDict):
    decision: str | None
    betp: ByClass
    conflict: float


class FusedJudgment(Judgment):
    messages: int
    time: NotRequired[float]


class Decision(Judgment):
    id: str | None
    time: float
    sender: str
    receiver: str | None
    subject: str | None
    content: str | None
    risk: float | None
    content_risk: float | None
    action: Literal["allow", "review", "block"]
    fused: FusedJudgment
    version: str | None
    fields: NotRequired[Open]
    late: NotRequired[bool]


class ListedDecision(Decision):
    key: str
    verdict_on: Annotated[str, Meta(description="What a verdict calls this message.")]
    overruled: bool
    audit: bool
    verdict: str | None
    reasons: NotRequired[list[str]]


class Step(Judgment):
    source: Literal["content", "sender", "link", "learned"]
    mass: ByClass
    implies: NotRequired[ByClass]
    risk: float | None
    words: str


class Explanation(ListedDecision):
    steps: list[Step]
    rule: str


class ErrorCounts(TypedDict):
    time: float
    verdicts: int
    sampled: int
    with_network: int
    content_alone: int


class Errors(TypedDict):
    points: list[ErrorCounts]


class Ranked(TypedDict):
    node: str
    advertising: int
    messages: int
    sugeno: NotRequired[str | None]


class Ranking(Page[Ranked]):
    since: float | None


class Campaign(TypedDict):
    subject: str
    accounts: int
    messages: int
    harmful: int
    start: float
    end: float
    senders: list[str]
    communities: list[str]


class Names(TypedDict):
    next: int | None
    items: list[str]


class Degree(TypedDict):
    community: str
    degree: float


class Stay(TypedDict):
    community: str
    joined: When
    left: When | None


class Tie(TypedDict):
    node: str
    weight: float


class InWindow(TypedDict):
    messages: int
    advertising: int
    betp: ByClass


class InHistory(TypedDict):
    messages: int
    advertising: int
    suspect: int


class Node(TypedDict):
    node: str
    type: ByClass | None
    attributes: Open
    sugeno: str | None
    preference: list[Degree]
    stays: Annotated[list[Stay], Meta(description="The latest 200.")]
    ties: int
    closest: list[Tie]
    received: InWindow | None
    sent: InWindow | None
    decisions: dict[Literal["sent", "received"], InHistory]
    fused: FusedJudgment | None
    subjects: Annotated[list[ListedDecision], Meta(description="Among its last 1,000 messages.")]


class Map(TypedDict):
    snapshot: int
    method: Method
    total: int
    community: list[str]
    x: list[float]
    y: list[float]
    size: list[int]
    messages: list[int]
    advertising: list[int]
    betp: list[list[float]]
    sent: list[int]
    sent_harmful: list[int]
    links: list[tuple[int, int]]
    strengths: list[float]


class Community(When):
    """The record of the communities topic."""

    community: str
    method: Method
    event: str
    related: list[str]
    events: list[Open]
    size: int
    quality: Open
    top_members: list[str]
    leaders: list[Open]
    bridges: list[Open]
    attributes: dict[str, Open]
    messages: Open
    sent: Open
    advertisers: int
    subjects: list[Open]
    campaigns: list[Open]


class Overlap(TypedDict):
    community: str
    shared: int
    size: int


class CommunityDetail(Community):
    overlaps: dict[Method, list[Overlap]]
    network: dict[str, ByClass]


class Member(Tie):
    degree: float
    messages: int | None
    advertising: int | None


class DrawnMember(Tie):
    harmful: int
    ties: list[str]


class Drawing(TypedDict):
    snapshot: int
    nodes: list[DrawnMember]


class Event(When):
    community: str
    method: Method
    event: Literal["born", "split", "merged", "died"]
    related: list[str]
    size: int
    counted: bool


class EventCounts(When):
    method: Method
    events: dict[str, int]


class Timeline(Page[Event]):
    snapshots: list[EventCounts]


class Size(When):
    size: int


class Passage(When):
    move: Literal["joined", "left"]
    other: str | None


class Flow(Passage):
    members: int


class Move(Passage):
    node: str


class Lifetime(TypedDict):
    community: str
    ended: bool
    last: int
    sizes: list[Size]
    flows: list[Flow]


class Verdict(TypedDict):
    verdict_on: str
    sender: str
    receiver: NotRequired[str | None]
    label: Annotated[str, Meta(description="A set of classes. * withdraws a verdict.")]
    time: NotRequired[float | str]
    subject: NotRequired[str | None]
    sampled: NotRequired[bool]


class Accepted(TypedDict):
    accepted: bool


ANSWERS: dict[str, Any] = {
    "status": Status,
    "mix": MixChart,
    "decisions": Page[ListedDecision],
    "decision": Explanation,
    "reviews": Page[ListedDecision],
    "errors": Errors,
    "flooded": Ranking,
    "campaigns": Page[Campaign],
    "nodes": Names,
    "node": Node,
    "map": Map,
    "communities": Page[Community],
    "community": CommunityDetail,
    "members": Page[Member],
    "drawing": Drawing,
    "timeline": Timeline,
    "lifetime": Lifetime,
    "moves": Page[Move],
}
