"""Opens files, plain or gzipped, and tells their format from what they hold."""

import gzip
import io
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec

from stream_app.errors import ServiceError

BLOCK_CHARACTERS = 1 << 20
"""How much of a file is read at a time."""
_HEAD_CHARACTERS = 1 << 16
_GML_START = re.compile(r'(?:(?:#.*|\w+\s+(?:"[^"]*"|[\d.]+))\n\s*+)*+graph\s*\[')


class FileError(ServiceError):
    """A file that cannot be read as a whole. The message names it and the cause."""


class Format(StrEnum):
    JSON_LINES = "JSON Lines"
    JSON = "JSON"
    DELIMITED = "delimited text"
    PARQUET = "Parquet"
    GML = "GML"
    GRAPHML = "GraphML"


@dataclass(frozen=True, slots=True)
class Source:
    """A file that can be read more than once, under the name that the user gave it."""

    name: str
    path: Path
    encoding: str

    def error(self, cause: str) -> FileError:
        return FileError(f"{self.name}: {cause}")

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """The file's text. Bytes that do not decode are kept, so that they cost only their row."""
        opener = gzip.open if self._starts_with(b"\x1f\x8b") else open
        try:
            with opener(self.path, "rt", encoding=self.encoding, errors="surrogateescape") as text:
                yield text
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.error(f"the gzip file is damaged: {error}") from None
        except UnicodeError as error:
            raise self.error(f"{error}: check --encoding") from None

    def format(self) -> Format:
        if self._starts_with(b"PAR1"):
            return Format.PARQUET
        with self.text() as text:
            head = text.read(_HEAD_CHARACTERS).strip()
        first, _, rest = head.partition("\n")
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        opens_array = re.match(r"\[\s*[{\]]", head) or (suffix == ".json" and head[:1] == "[")
        if (opens_array and not (rest and _is_json(first))) or first.strip() == "{":
            return Format.JSON
        if re.search(r'^[ \t]*\{\s*"[^"]', head, re.MULTILINE) and suffix not in (".csv", ".tsv"):
            return Format.JSON_LINES
        named_json = suffix in (".json", ".jsonl", ".ndjson")
        if "\0" in first and (not named_json or "{\0" in first[:8]):
            raise self.error(
                "this is not UTF-8 text. Save a spreadsheet as CSV, unpack an archive, "
                "or name the encoding, as in --encoding utf-16"
            )
        if head.startswith('{"') or named_json:
            return Format.JSON_LINES
        if head.startswith("<") and "<graphml" in head:
            return Format.GRAPHML
        return Format.GML if _GML_START.match(head) else Format.DELIMITED

    def _starts_with(self, magic: bytes) -> bool:
        with self.path.open("rb") as file:
            return file.read(len(magic)) == magic


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[Source]:
    """A file as it is. Standard input (``-``) and pipes are first copied to a temporary file."""
    piped = str(path) == "-"
    name = as_bytes(str(path)).decode(errors="replace")
    if path.is_file() and not piped:
        yield Source(name, path, encoding)
        return
    with NamedTemporaryFile() as copy, sys.stdin.buffer if piped else path.open("rb") as pipe:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Source(name, Path(copy.name), encoding)


def as_bytes(text: str) -> bytes:
    """Text from ``Source.text`` as UTF-8, with the bytes that did not decode as they were."""
    return text.encode(errors="surrogateescape")


def _is_json(line: str) -> bool:
    try:
        msgspec.json.decode(as_bytes(line), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
