"""What Airflow's clients send. A field or a filter that is not declared here is refused, so none is ever ignored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationInfo

from partwise import limits

UNNAMED_RUN = "partwise__"  # with the run's number, the dag_run_id of a run that was given none
PAGE_LIMIT = 100


def _plain(value: str, info: ValidationInfo) -> str:
    return value and limits.check_text(value, info.field_name or "value")


def _not_reserved(value: str) -> str:
    if value.startswith(UNNAMED_RUN):
        raise ValueError(f"ids that start with {UNNAMED_RUN} belong to runs that Partwise starts. Choose another.")
    return value


def _only_empty(advice: str) -> AfterValidator:
    def check(value: object, info: ValidationInfo) -> object:
        if value:
            raise ValueError(f"Partwise does not support {info.field_name}. {advice}")
        return value

    return AfterValidator(check)


Text = Annotated[str, AfterValidator(_plain)]
Name = Annotated[str, Field(pattern=r"\S"), AfterValidator(_plain)]
Number = Annotated[int, Field(ge=0, lt=2**62)]
_NoDate = Annotated[datetime | None, _only_empty("Send null, and put the time in partition_key.")]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Login(BaseModel):
    username: str = ""
    password: str = ""


class NewAssetEvent(_Strict):
    asset_id: int
    partition_key: Name | None = None
    extra: dict[str, Any] | None = None
    access_control: Annotated[dict[str, Any] | None, _only_empty("Leave it out.")] = None


class NewDagRun(_Strict):
    logical_date: _NoDate
    dag_run_id: Annotated[Name, AfterValidator(_not_reserved)] | None = None
    partition_key: Name | None = None
    run_after: AwareDatetime | None = None
    data_interval_start: _NoDate = None
    data_interval_end: _NoDate = None
    conf: dict[str, Any] | None = None
    note: Annotated[str | None, _only_empty("Leave it out.")] = None


class Paging(_Strict):
    limit: Annotated[Number, AfterValidator(lambda limit: min(limit, PAGE_LIMIT))] = 50
    offset: Number = 0


class AssetQuery(Paging):
    name_pattern: Text | None = None
    name_prefix_pattern: Text | None = None
    uri_pattern: Text | None = None
    uri_prefix_pattern: Text | None = None
    dag_ids: list[Text] = []
    only_active: bool = True
    order_by: list[Literal["id", "-id", "name", "-name", "uri", "-uri"]] = []


class EventQuery(Paging):
    asset_id: Number | None = None
    name_pattern: Text | None = None
    name_prefix_pattern: Text | None = None
    source_dag_id: Name | None = None
    source_run_id: Name | None = None
    timestamp_gte: AwareDatetime | None = None
    timestamp_gt: AwareDatetime | None = None
    timestamp_lte: AwareDatetime | None = None
    timestamp_lt: AwareDatetime | None = None
    order_by: list[Literal["id", "-id", "timestamp", "-timestamp"]] = []


class RunQuery(Paging):
    state: list[Literal["queued", "running", "success", "failed"]] = []
    run_type: list[
        Literal["manual", "scheduled", "asset_triggered", "backfill", "operator_triggered", "asset_materialization"]
    ] = []
    run_id_pattern: Text | None = None
    partition_key_pattern: Text | None = None
    run_after_gte: AwareDatetime | None = None
    run_after_gt: AwareDatetime | None = None
    run_after_lte: AwareDatetime | None = None
    run_after_lt: AwareDatetime | None = None
    start_date_gte: AwareDatetime | None = None
    start_date_gt: AwareDatetime | None = None
    start_date_lte: AwareDatetime | None = None
    start_date_lt: AwareDatetime | None = None
    end_date_gte: AwareDatetime | None = None
    end_date_gt: AwareDatetime | None = None
    end_date_lte: AwareDatetime | None = None
    end_date_lt: AwareDatetime | None = None
    order_by: list[
        Literal["id", "-id", "run_after", "-run_after", "start_date", "-start_date", "end_date", "-end_date"]
    ] = []
