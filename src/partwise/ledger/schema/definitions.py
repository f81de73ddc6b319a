"""The tables of what is deployed, of what was deployed before, and of how each Dag stands."""

from sqlalchemy import Boolean, Column, Text, UniqueConstraint

from partwise.ledger.schema.columns import Number, SortedText, id_column, index_where, refers, required, table

source_sets = table("source_sets", required("digest", SortedText, primary=True), required("content", Text))

files = table(
    "files",
    required("path", SortedText, primary=True),
    Column("document", Text),
    Column("sources", SortedText),
    Column("error", Text),
)

assets = table(
    "assets",
    id_column(),
    required("name", SortedText),
    required("document", Text),
    required("active", Boolean),
    required("created_at", Number),
    Column("horizon", Number),  # release 0.1 may have pruned its events from before this, and kept nothing of them
    UniqueConstraint("name"),
)

dags = table(
    "dags",
    id_column(),
    required("name", SortedText),
    required("document", Text),
    required("fingerprint", Text),
    Column("sources", SortedText),
    required("warnings", Text),
    required("active", Boolean),
    UniqueConstraint("name"),
)

inputs = table(
    "inputs",
    id_column(),
    refers("dag_id", "dags"),
    required("name", SortedText),
    refers("asset_id", "assets"),
    UniqueConstraint("dag_id", "name"),
)

# The columns are described in `definitions.FormerInput`.
former_inputs = table(
    "former_inputs",
    refers("dag_id", "dags", primary=True),
    required("digest", SortedText, primary=True),
    required("asset", Text),  # the input's name
    required("mapper", Text),
    required("generation", Number),
    required("last_event", Number),
    Column("last_date", Number),
)

# The columns are described in `definitions.FormerCode`.
former_code = table(
    "former_code",
    refers("dag_id", "dags", primary=True),
    required("last_start", Number, primary=True),
    required("document", Text),
    required("assets", Text),
    Column("sources", SortedText),
)

# The columns are described in `definitions.FormerReading`.
former_readings = table(
    "former_readings",
    *(required(name, Number, primary=True) for name in ("dag_id", "last_start")),
    required("reading", Text),
)

# The columns are described in `definitions.FormerWriter`.
former_writers = table(
    "former_writers",
    *(required(name, Number, primary=True) for name in ("asset_id", "dag_id")),
    required("last_event", Number),
)

dag_states = table(
    "dag_states",
    refers("id", "dags", primary=True),
    required("paused", Boolean),
    required("generation", Number),
    required("watermarks", Text),
    Column("replay", Text),
    Column("clock_since", Number),
    Column("tick_at", Number),
    Column("due_at", Number),
    Column("owed_ticks", Text),
    Column("timer_error", Text),
    Column("amended", Text),
    Column("renaming", Text),
    Column("retry_at", Number),
    Column("outdating_after", Number),
    Column("catching_up", Text),
    Column("next_rerun", Text),
    Column("unmarked", Text),
    index_where("ix_dag_states_due", "due_at IS NOT NULL", "due_at"),
)

warnings = table(
    "warnings",
    refers("dag_id", "dags", primary=True),
    required("asset", SortedText, primary=True),
    required("code", SortedText, primary=True),
    required("count", Number),
    Column("key", Text),
    required("message", Text),
    required("last_at", Number),
)
