"""GraphML. Values stay text, whatever type their key declares, and nested graphs are flattened."""

from typing import Any, NamedTuple
from xml.parsers import expat

from stream_app.files.formats.grid import Objects

_ENDS = {"node": {"node": "id"}, "edge": {"source": "source", "target": "target"}}
"""For each element, the columns that it fills from attributes of its own."""


class _Key(NamedTuple):
    name: str | None
    """None for the drawings that yEd keeps among the data."""
    domain: str


def parse_graphml(text: str) -> tuple[Objects, Objects]:
    """The nodes and the edges."""
    # XML allows nothing before its declaration.
    document = text.lstrip()
    reader = _Reader(skipped_lines=text.count("\n", 0, len(text) - len(document)))
    try:
        reader.parser.Parse(document, True)
    except expat.ExpatError as error:
        raise ValueError(f"line {reader.line}: {expat.ErrorString(error.code)}") from None
    return reader.elements["node"], reader.elements["edge"]


class _Reader:
    def __init__(self, skipped_lines: int) -> None:
        self.elements: dict[str, Objects] = {tag: [] for tag in _ENDS}
        self._skipped_lines = skipped_lines
        self._keys: dict[str, _Key] = {}
        self._key = _Key(None, "")
        self._defaults: dict[str, dict[str, Any]] = {tag: {} for tag in _ENDS}
        self._around: list[dict[str, Any]] = []
        self._text: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text.append

    @property
    def line(self) -> int:
        return self._skipped_lines + self.parser.CurrentLineNumber

    def _start(self, tag: str, given: dict[str, str]) -> None:
        self._text.clear()
        if tag in _ENDS:
            ids = {column: given.get(name, "") for column, name in _ENDS[tag].items()}
            self._around.append(found := self._defaults[tag] | ids)
            self.elements[tag].append((self.line, found))
        elif tag == "graph":
            self._around.append({})
        elif tag == "data":
            if given.get("key") not in self._keys:
                raise ValueError(f"line {self.line}: the data's key is not declared")
            self._key = self._keys[given["key"]]
        elif tag == "key":
            id_ = given.get("id", "")
            name = None if "yfiles.type" in given else given.get("attr.name", id_)
            # Data must not replace the ids.
            name = f"data.{name}" if name in ("node", "source", "target") else name
            self._key = self._keys[id_] = _Key(name, given.get("for", "all"))
        elif tag == "hyperedge":
            raise ValueError(f"line {self.line}: an edge has two ends, and this is a hyperedge")

    def _end(self, tag: str) -> None:
        if tag in _ENDS or tag == "graph":
            self._around.pop()
        elif tag == "data" and self._key.name and self._around:
            self._around[-1][self._key.name] = "".join(self._text)
        elif tag == "default" and self._key.name:
            for domain, defaults in self._defaults.items():
                if self._key.domain in (domain, "all"):
                    defaults[self._key.name] = "".join(self._text)
