"""Runs one attempt in this process."""

import json
import traceback
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import partwise.authoring
from partwise.authoring.assets import Asset, ByAsset
from partwise.authoring.context import DagRun, InputSpans, PartitionInfo, TimeSpan, running_with
from partwise.authoring.dags import DAG
from partwise.authoring.outlets import OutletEvents, checks_in
from partwise.authoring.params import Params
from partwise.errors import InvalidValue, PartwiseError, shown
from partwise.execution.job_calls import call_job, job_token_of
from partwise.execution.missing import WithLongMissing, fetch_missing
from partwise.execution.payloads import payloads
from partwise.execution.results import as_json, result_of
from partwise.execution.triggering import FetchPage, TriggeringEvents
from partwise.execution.wire import Assignment, Report
from partwise.partitions.periods import Period
from partwise.partitions.zones import zone_of
from partwise.secrets.known import current_environment, known_secrets
from partwise.secrets.masking import MASK, masked
from partwise.secrets.recognizing import secret_fields_of
from partwise.secrets.references import REFERENCE, Referrer, resolved

_OWN_FRAMES = (str(Path(__file__).parent), str(Path(partwise.authoring.__file__).parent))


class CheckFailed(PartwiseError):
    """A task has returned, and one of its blocking checks has failed."""


def run_attempt(
    assignment: Assignment,
    dags: Mapping[str, DAG],
    fetch: FetchPage,
    on_error: Callable[[BaseException], None] = lambda _: None,
) -> Report:
    report = Report.on(assignment)
    outlets = OutletEvents(())
    try:
        dag = dags.get(assignment.dag)
        if dag is None or assignment.task not in dag.task_dict:
            raise InvalidValue(
                f"Importing the definitions here gave no task {assignment.task!r} in a Dag {assignment.dag!r}. "
                "A file must define the same Dags and tasks each time that it is imported."
            )
        assets = {name: _asset(document) for name, document in assignment.assets.items()}
        # Another project's code may still use an asset's former name.
        assets = {asset.renamed_from: asset for asset in assets.values() if asset.renamed_from} | assets
        outlets = OutletEvents(assets[name] for name in assignment.outlets)
        triggering = TriggeringEvents([assets[name] for name in assignment.inputs], assignment.assets, fetch)
        context = _context(assignment, outlets, triggering, fetch) | {"params": _params(assignment, dag)}
        # Only these variables are sure to be set for the tasks that read this one's output.
        environment = current_environment()
        task = dag.task_dict[assignment.task]
        if task.job:
            with running_with(context := context | {"job_token": job_token_of(assignment)}):
                call_job(task.job, assignment, context, report)
        else:
            with running_with(context):
                result = result_of(task.body, context, resolved(assignment.results), assets)
            if task.multiple_outputs and not isinstance(result, dict | None):
                raise InvalidValue(f"With multiple_outputs, a task returns a dict, not {shown(result)}.")
            report.result = as_json(result) if assignment.keeps_result else None
        if report.job_has_ended or not task.job:
            _raise_if_blocked(checks_in(outlets))
            report.events = payloads(outlets, assignment)
        _refer_to_secrets(report, environment)
    except (Exception, SystemExit) as error:
        _print_traceback(error)
        report.error = masked(f"{type(error).__name__}: {error}")
        report.spent = isinstance(error, MemoryError)
        on_error(error)
    report.checks = checks_in(outlets)
    return report


def _raise_if_blocked(checks: list[dict[str, Any]]) -> None:
    failed = [
        f"{check['name']} of {check['asset']}" + (f" ({check['detail']})" if check["detail"] else "")
        for check in checks
        if check["blocking"] and not check["passed"]
    ]
    if failed:
        raise CheckFailed("; ".join(failed))


def _params(assignment: Assignment, dag: DAG) -> Params:
    """Return the run's params with their real values, and have the secrets among them masked."""
    params = assignment.params | assignment.conf
    for name, default in (dag.params or {}).items():
        stored = json.dumps(assignment.params.get(name))
        if name not in assignment.conf and (MASK in stored or REFERENCE.search(stored)):
            params[name] = resolved(default)
    known_secrets.remember(secret_fields_of(params))
    return params


def _refer_to_secrets(report: Report, environment: Mapping[str, str]) -> None:
    """Put references in the place of the secrets in what a task hands on. The tasks that read it resolve them."""
    with_extra = [payload for payload in report.events if payload["extra"]]
    if with_extra or report.result is not None or report.outlets_so_far:
        referrer = Referrer(environment)
        report.result = referrer.in_output(report.result)
        report.outlets_so_far = referrer.in_output(report.outlets_so_far)
        for payload in with_extra:
            payload["extra"] = referrer.in_output(payload["extra"])


def _asset(document: dict[str, Any]) -> Asset:
    period = Period(**document["period"]) if "period" in document else None
    options = {name: resolved(document.get(name)) for name in ("uri", "group", "owner", "extra", "writers")}
    return Asset(document["name"], period=period, renamed_from=document.get("renamed_from"), **options)


def _context(
    assignment: Assignment, outlets: OutletEvents, triggering: TriggeringEvents, fetch: FetchPage
) -> dict[str, Any]:
    zone = zone_of(assignment.timezone)
    key = assignment.partition_key

    def moment(instant: int | None) -> datetime | None:
        return None if instant is None else zone.moment(instant)

    def info(key: str | None, told: Mapping[str, Any]) -> PartitionInfo:
        spans = {
            asset: {how: TimeSpan(*map(zone.moment, span)) for how, span in told["spans"].get(asset.name, {}).items()}
            for asset in triggering
        }
        read = InputSpans(ByAsset(spans, "is not an input of this Dag."))
        start = moment(told["start"])
        end = moment(told["end"])
        made = PartitionInfo(key, start, end, told["missing"], told["partial"], told["revision"], read)
        if not assignment.missing_is_cut:
            return made
        keys = [part["key"] for part in assignment.batch] if key is None else [key]
        return WithLongMissing.like(made, partial(fetch_missing, fetch, keys))

    date = moment(assignment.date)
    whole = info(key, vars(assignment))
    logical_date = moment(assignment.logical_date)
    run_id = assignment.run_name or str(assignment.run)
    interval = whole.start or logical_date, whole.end or logical_date
    run_after = moment(assignment.run_after)
    return {
        "dag_run": DagRun(assignment.dag, run_id, key, date, assignment.conf, logical_date, run_after, *interval),
        "run_id": run_id,
        "logical_date": logical_date,
        "ds": logical_date and logical_date.date().isoformat(),
        "data_interval_start": interval[0],
        "data_interval_end": interval[1],
        "partition_key": key,
        "partition_date": date,
        "partition": whole,
        "partitions": [whole] if key is not None else [info(part["key"], part) for part in assignment.batch],
        "outlet_events": outlets,
        "triggering_asset_events": triggering,
    }


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_FRAMES):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
