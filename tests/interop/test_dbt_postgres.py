"""`dbt_project` with the real dbt on PostgreSQL, where several models are built at once."""

import psycopg
import pytest

from tests.support.dbt import SETTINGS, dbt_python, write_files
from tests.support.services import needs, wait_for

pytestmark = pytest.mark.timeout(600)

PROFILE = """
shop:
  target: dev
  outputs:
    dev: {{type: postgres, host: 127.0.0.1, port: {port}, user: partwise, password: "", dbname: {name}, schema: shop}}
"""
PIPELINE = """
from partwise.integrations.dbt import dbt_project

dbt_project(".", python="{python}")
"""


@pytest.fixture
def database(project, postgres, tmp_path_factory):
    """A connection to an empty database, for which `project` has a dbt project with no models."""
    python = dbt_python()
    needs(any(python.parents[1].glob("lib/*/site-packages/dbt/adapters/postgres")), "dbt-postgres")
    project.env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    project.write(PIPELINE.format(python=python))
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        profile = PROFILE.format(port=postgres.port, name=connection.info.dbname)
        write_files(project.folder, {"dbt_project.yml": SETTINGS, "profiles.yml": profile})
        yield connection


def rows(database, statement):
    return database.execute(statement).fetchall()


def test_a_changed_seed_reaches_a_snapshot_an_incremental_model_and_the_views_that_were_dropped(project, database):
    files = {
        "seeds/orders.csv": "id,status\n1,placed\n",
        "models/staged.sql": "select * from {{ ref('orders') }}",
        "snapshots/history.yml": """snapshots:
          - {name: history, relation: "ref('staged')", config: {unique_key: id, strategy: check, check_cols: all}}""",
        "models/first_seen.sql": """{{ config(materialized='incremental') }} select * from {{ ref('staged') }}
            {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
        "models/total.sql": "{{ config(materialized='table') }} select count(*) from {{ ref('first_seen') }}",
        "models/shown.sql": "{{ config(schema='reports') }} select * from {{ ref('total') }}",
    }
    write_files(project.folder, files)
    project.run("run", "pipeline.py")
    write_files(project.folder, {"seeds/orders.csv": "id,status\n1,shipped\n2,placed\n"})
    project.run("run", "pipeline.py")
    history = rows(database, "select id, status, dbt_valid_to is null from shop.history order by 1, 2")
    assert history == [(1, "placed", False), (1, "shipped", True), (2, "placed", True)]
    assert rows(database, "select * from shop.first_seen order by 1") == [(1, "placed"), (2, "placed")]
    assert rows(database, "select * from shop_reports.shown") == [(2,)]


def test_a_run_goes_on_when_another_has_created_its_schema_meanwhile(project, postgres, database):
    write_files(project.folder, {"models/one.sql": "select 1 as number"})
    with psycopg.connect(postgres.url(database.info.dbname)) as other:
        other.execute("create schema shop")
        server = project.serve()
        wait_for(lambda: rows(database, "select from pg_locks where not granted"), seconds=300)
    wait_for(lambda: server.runs("one")[0]["ended_at"])
    assert server.runs("one")[0]["error"] is None
    assert rows(database, "select * from shop.one") == [(1,)]


@pytest.mark.parametrize("end", ["cancel", "kill"])
def test_a_query_ends_with_its_task(project, database, end):
    sql = "{{ config(materialized='table') }} select pg_sleep(3600)::text as slept"
    write_files(project.folder, {"models/endless.sql": sql})

    def queries():
        return rows(database, "select from pg_stat_activity where wait_event = 'PgSleep'")

    server = project.serve()
    wait_for(queries, seconds=300)
    if end == "kill":
        server.kill()
    else:
        (run,) = server.runs("endless")
        project.run("cancel", run["id"])
    assert wait_for(lambda: not queries())
