"""GML: keys with values, where a value is a number, a string, or more keys between brackets."""

import re
import sys
from html.entities import name2codepoint
from typing import Any

from stream_app.files.formats.grid import Objects

_ENTRY = re.compile(
    r"""\s*+(?:
        (\w++)(?:\s++|\#.*+)*+(?:(?P<open>\[) | "(?P<string>[^"]*+)" | (?P<bare>[^\s\]"\#]++))
        | (?P<close>\]) | (?P<comment>\#.*) | (?P<stray>\S))""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x([0-9A-Fa-f]{1,6})|(\w+));")
_LIST_START = "_networkx_list_start"
"""What networkx writes before the only item of a list."""


def parse_gml(text: str) -> tuple[Objects, Objects]:
    """The nodes and the edges. Nodes go by their labels, if all have a different one."""
    nodes, edges = _elements(text.rstrip())
    labels = [str(node.get("label", "")) for _, node in nodes]
    by_label = len({*labels} - {""}) == len(nodes)
    names: dict[str, str] = {}
    for (line, node), label in zip(nodes, labels, strict=True):
        if (id_ := str(node.pop("id", ""))) in names or not id_:
            raise ValueError(f"line {line}: the node has no id of its own")
        names[id_] = node["node"] = label if by_label else id_
        if by_label:
            del node["label"]
    for line, edge in edges:
        for end in ("source", "target"):
            if (name := names.get(str(edge.get(end)))) is None:
                raise ValueError(f"line {line}: the edge's {end} is no node's id")
            edge[end] = name
        if "value" in edge and "weight" not in edge:
            edge["weight"] = edge.pop("value")
    return nodes, edges


def _elements(text: str) -> tuple[Objects, Objects]:
    elements: dict[str, Objects] = {"node": [], "edge": []}
    around: list[dict[str, Any]] = []
    current: dict[str, Any] = {}
    line, counted = 1, 0
    for entry in _ENTRY.finditer(text):
        kind, key = entry.lastgroup, entry[1]
        is_element = len(around) == 1 and key in elements
        if kind == "open":
            around.append(current)
            current = {}
            if is_element:
                line, counted = line + text.count("\n", counted, entry.start(1)), entry.start(1)
                elements[key].append((line, current))
            else:
                _add(around[-1], key, current)
        elif kind in ("bare", "string") and not is_element:
            _add(current, key, _number(entry[kind]) if kind == "bare" else _unescaped(entry[kind]))
        elif kind == "close" and around:
            current = around.pop()
        elif kind != "comment":
            line += text.count("\n", counted, entry.end())
            raise ValueError(f"line {line}: {entry[0].strip()[:60]!r} is out of place")
    if around:
        raise ValueError("it ends before every [ is closed")
    return elements["node"], elements["edge"]


def _add(found: dict[str, Any], key: str, value: object) -> None:
    """A key that is repeated holds a list."""
    if key not in found:
        found[key] = [] if value == _LIST_START else value
    elif isinstance(found[key], list):
        found[key].append(value)
    else:
        found[key] = [found[key], value]


def _number(bare: str) -> float | str:
    try:
        return int(bare) if bare.lstrip("+-").isdecimal() else float(bare)
    except ValueError:
        return bare


def _unescaped(string: str) -> str:
    """Unlike ``html.unescape``, this leaves an address such as ``?a=1&copy=2`` alone."""

    def character(entity: re.Match[str]) -> str:
        decimal, hexadecimal, name = entity.groups()
        point = name2codepoint.get(name, 0) if name else int(decimal or int(hexadecimal, 16))
        return chr(point) if 0 < point < 0xD800 or 0xDFFF < point <= sys.maxunicode else entity[0]

    return _ENTITY.sub(character, string)
