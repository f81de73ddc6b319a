"""The real dbt, from the venv that DBT_VENV names, and small projects for it."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.services import needs

SETTINGS = "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n"

_QUERY = """
import duckdb, json, sys
database = duckdb.connect(sys.argv[1])
print(json.dumps([database.execute(statement).fetchall() for statement in sys.argv[2:]], default=str))
"""


def dbt_python():
    venv = os.environ.get("DBT_VENV")
    return needs(venv and Path(venv, "bin/dbt").exists() and Path(venv, "bin/python"), "dbt (run `make interop`)")


def query(database, *statements):
    """Run statements on a DuckDB file, in another process, and return the rows of each."""
    return json.loads(subprocess.check_output([dbt_python(), "-c", _QUERY, database, *statements]))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
