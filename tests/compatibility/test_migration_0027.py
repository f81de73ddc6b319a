"""Runs that read through a custom mapper before each noted that at its start."""

import partwise as pw
from partwise.ledger.migrate import VERSION_TABLE
from tests.compatibility.release_0_2.scenes import Prefixed
from tests.support.databases import connect
from tests.support.pipelines import reader

AS_AT_0026 = [
    "DROP TABLE run_backlog",
    "DROP INDEX ix_runs_oldest",
    "DROP INDEX ix_custom_reads_partition",
    "ALTER TABLE counters DROP COLUMN backlog",
    "ALTER TABLE dag_states DROP COLUMN unmarked",
    "DELETE FROM custom_reads",
]


def test_a_correction_marks_them_after_the_mapper_is_dropped(simulate, database_url):
    files = pw.Asset("files")
    simulate(reader("custom", files, Prefixed())).send("files", ["corrected", "kept"])
    with connect(database_url) as connection:
        for statement in AS_AT_0026:
            connection.exec_driver_sql(statement)
        connection.execute(VERSION_TABLE.update().values(version_num="0026"))
    sim = simulate(files, reader("custom", pw.Asset("other"), pw.IdentityMapper()))
    sim.emit("files", "corrected")
    assert [partition.stale for partition in sim.partitions("custom")] == [True, False]
