"""Whether a waiver is for one partition or for all the readers of an asset."""

from partwise.errors import InvalidValue


def waiver_target(
    dag: str | None, key: str | None, asset: str | None, *, is_stretch: bool, names_members: bool
) -> tuple[str, str] | str:
    """Return what a waiver is for: a Dag and a key, or else an asset."""
    if dag is not None and key is not None and not is_stretch:
        return dag, key
    if dag is None and key is None and asset is not None and not names_members:
        return asset
    raise InvalidValue(
        "A waiver is either for one partition (a Dag, a key and perhaps members), or for all the readers of an asset "
        "(--asset, --start, --end and perhaps --value). Give one of the two.",
        field="dag",
    )
