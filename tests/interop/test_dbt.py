"""The dbt example, with the real dbt and DuckDB from the venv that DBT_VENV names."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.services import needs

EXAMPLE = Path(__file__).parents[2] / "examples" / "dbt"
GOOD, BAD = "2026-10-05", "2026-10-06"


@pytest.mark.timeout(600)
def test_a_failing_dbt_test_holds_back_the_report_until_the_day_is_corrected(project):
    venv = os.environ.get("DBT_VENV")
    binaries = needs(venv and Path(venv, "bin/dbt").exists() and Path(venv, "bin"), "dbt (run `make interop`)")
    project.env["PATH"] += f"{os.pathsep}{binaries}"
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)

    def states(dag):
        return {each["key"]: each["state"] for each in project.json("status", dag)["items"]}

    def table():
        query = "import duckdb; print(duckdb.connect('shop.duckdb').sql(QUERY).fetchall()[0][0])"
        rows = "select string_agg(concat_ws(' ', day, product, amount), ', ' order by day, product) from revenue"
        command = [binaries / "python", "-c", query.replace("QUERY", repr(rows))]
        return subprocess.check_output(command, cwd=project.folder, text=True).strip().split(", ")

    project.write(f"asset,key\norders,{GOOD}\norders,{BAD}\n", "events.csv")
    project.run("run", "pipeline.py", "--events", "events.csv", expect=1)
    assert (states("dbt_revenue"), states("report")) == ({GOOD: "success", BAD: "failed"}, {GOOD: "success"})
    (failed,) = project.json("runs", "--state", "failed")["items"]
    assert "exit code 1" in failed["error"]
    assert "revenue_is_not_negative" in project.run("logs", failed["id"]).stdout

    project.write(f"day,product,amount\n{BAD},tea,30.00\n", f"orders/{BAD}.csv")
    project.run("emit", "orders", BAD)
    project.run("run", "pipeline.py")
    assert states("report") == {GOOD: "success", BAD: "success"}
    assert table() == [f"{GOOD} cake 4.00", f"{GOOD} tea 20.00", f"{BAD} tea 30.00"]
