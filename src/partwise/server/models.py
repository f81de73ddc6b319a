"""Holds the pydantic models that no operation declares: an event, an error, and the base of every body."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from partwise import limits

Key = Annotated[str, Field(min_length=1, max_length=limits.KEY_LENGTH)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Event(Request):
    asset: Key
    key: Key | None = Field(None, description="This partition is written.")
    start: datetime | None = Field(None, description="With `end`: this stretch of time is written.")
    end: datetime | None = None
    final: bool | None = Field(True, description="False says that the data was touched and more may come.")
    complete_through: datetime | None = Field(None, description="A watermark: nothing more comes before this time.")
    writer: Key | None = Field(None, description="Whose watermark it is, if the asset declares writers.")
    id: Key | int | None = Field(None, description="An event whose id the asset already has is a duplicate.")
    version: Key | int | None = Field(None, description="The same as the key's newest: this is not late data.")
    extra: dict[str, Any] | None = None


class Error(BaseModel):
    message: str
    field: str | None
