"""An action that a page shows with the counts of its dry run, and then carries out."""

from typing import NamedTuple, assert_never

from partwise.errors import PartwiseError
from partwise.service.operations import BackfillWanted, Operations
from partwise.views import shapes
from partwise.views.incidents.remedies import Action, Verb

_DRY_RUN = "a dry run"
_NEEDING_A_REASON = (Verb.WAIVE_STRETCH, Verb.WAIVE_MEMBER, Verb.RETRACT)
_BUTTONS = {
    Verb.WAIVE_STRETCH: "Waive",
    Verb.UNWAIVE_STRETCH: "Undo the waiver",
    Verb.WAIVE_MEMBER: "Waive",
    Verb.RETRACT: "Retract",
    Verb.BACKFILL: "Run",
    Verb.REPEAT_RUN: "Re-run",
    Verb.RESUME: "Resume",
    Verb.FORGET: "Stop expecting it",
}


class Proposal(NamedTuple):
    action: Action
    counts: shapes.Affected | None = None  # None if the action has no dry run
    notes: tuple[str, ...] = ()
    is_possible: bool = True

    @property
    def button(self) -> str:
        return _BUTTONS[self.action.verb]

    @property
    def needs_reason(self) -> bool:
        return self.action.verb in _NEEDING_A_REASON


def propose(operations: Operations, action: Action) -> Proposal:
    try:
        if action.verb is Verb.BACKFILL:
            preview = operations.preview_backfill(action.dag, **_selection(action))
            left = f"Not ready, and so left out: {preview['not_ready']:,}. Each one's page says why, and can force it."
            return Proposal(action, preview, (left,) if preview["not_ready"] else (), preview["total"] > 0)
        if action.verb is Verb.WAIVE_MEMBER:
            return Proposal(action, operations.preview_waive(action.dag, action.key, action.keys, action.asset))
        effect = _amend(operations, action, _DRY_RUN, dry_run=True)
    except PartwiseError as error:
        return Proposal(action, None, (str(error),), is_possible=False)
    return Proposal(action, effect, tuple(effect["warnings"])) if effect else Proposal(action)


def carry_out(operations: Operations, action: Action, reason: str) -> None:
    match action.verb:
        case Verb.WAIVE_STRETCH | Verb.UNWAIVE_STRETCH | Verb.RETRACT:
            _amend(operations, action, reason, dry_run=False)
        case Verb.WAIVE_MEMBER:
            operations.waive(action.dag, action.key, reason, action.keys, action.asset)
        case Verb.BACKFILL:
            operations.backfill(action.dag, **_selection(action))
        case Verb.REPEAT_RUN:
            operations.repeat_run(action.run)
        case Verb.RESUME:
            operations.resume(action.dag)
        case Verb.FORGET:
            operations.forget(action.asset, action.key or None)
        case _:
            assert_never(action.verb)


def _amend(operations: Operations, action: Action, reason: str, *, dry_run: bool) -> shapes.Effect | None:
    asset, start, end = action.asset, action.start, action.end
    if action.verb is Verb.WAIVE_STRETCH:
        return operations.waive_asset(asset, start, end, reason, dry_run, action.keys or None)
    if action.verb is Verb.UNWAIVE_STRETCH:
        return operations.unwaive_asset(asset, start, end, reason or None, dry_run, action.keys or None)
    if action.verb is Verb.RETRACT:
        return operations.retract(asset, reason, dry_run, keys=action.keys or None, start=start, end=end)
    return None


def _selection(action: Action) -> BackfillWanted:
    return {"keys": action.keys or None, "which": action.which}
