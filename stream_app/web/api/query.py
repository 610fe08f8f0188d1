"""What every endpoint's parameters and answers have in common."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

Json = dict[str, Any]
LONGEST_PAGE = 500


class QueryError(Exception):
    status = 400


class NotFoundError(QueryError):
    status = 404


class Query(BaseModel):
    """A misspelt filter is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Limited(Query):
    limit: int = Field(50, ge=1, le=LONGEST_PAGE)


class Paged(Limited):
    offset: int = Field(0, ge=0, lt=2**31)

    @property
    def end(self) -> int:
        return self.offset + self.limit

    @property
    def window(self) -> slice:
        return slice(self.offset, self.end)

    def page(self, items: Sequence[object], total: int) -> Json:
        return {"total": total, "next": self.end if self.end < total else None, "items": items}
