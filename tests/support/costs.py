"""Counts what the database does for a piece of work."""

ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace
"""


def steps_of(sim, action):
    """Instructions of SQLite's virtual machine, or the rows and index entries that PostgreSQL reads."""
    connection, steps = sim.engine.database._writer, []
    with sim.engine.write() as tx:
        if hasattr(connection, "set_progress_handler"):
            connection.set_progress_handler(lambda: steps.append(1), 1)
            action(tx)
            connection.set_progress_handler(None, 1)
            return len(steps)
        (before,) = connection.execute(ROWS_READ).fetchone()
        action(tx)
        return int(connection.execute(ROWS_READ).fetchone()[0] - before)
