"""Adds expiry as a kind of amendment, and the place of each partition's waiver among the retractions."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    kinds = ("retraction", "set_back", "waiver", "waiver_undone", "expiry")
    with op.batch_alter_table("amendments") as amendments:
        amendments.drop_constraint(op.f("ck_amendments_kind"), type_="check")
        amendments.create_check_constraint(op.f("ck_amendments_kind"), " OR ".join(f"kind = {k!r}" for k in kinds))
    op.add_column("waivers", sa.Column("last_event", Number, nullable=False, server_default="0"))
    # A waiver goes on excusing what it excuses now, so it counts as newer than every stored retraction.
    op.execute("UPDATE waivers SET last_event = (SELECT event FROM counters)")
