"""dbt stays set up between runs. Each run must still see the project, its environment and its database as they are."""

import shutil
from datetime import timedelta

import pytest

from partwise import Secret
from partwise.integrations.dbt import dbt_project
from partwise.testing import Simulation
from tests.support.dbt import SETTINGS, dbt_python, query, write_files

pytestmark = pytest.mark.timeout(600)

PROFILE = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}"
SET_UP = "Running with dbt"


class Shop:
    """Holds a project whose table `result` is built again at each event of a source."""

    def __init__(self, folder, sql, files=None, **options):
        self.folder = folder
        self.database = folder / "shop.duckdb"
        usual = {
            "dbt_project.yml": SETTINGS + "models: {+materialized: table}",
            "profiles.yml": PROFILE,
            "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
        }
        write_files(folder, usual | (files or {}))
        self.edit(sql)
        self.sim = Simulation(*dbt_project(folder, python=dbt_python(), **options).definitions)

    def edit(self, sql):
        write_files(self.folder, {"models/result.sql": "-- {{ source('raw', 'orders') }}\n" + sql})

    def run(self):
        before = len(self.sim.runs("result"))
        self.sim.emit("raw.orders")
        self.sim.advance(timedelta(minutes=10))
        (run,) = self.sim.runs("result")[before:]
        return run

    def build(self):
        assert self.run().error is None
        return query(self.database, "from result")[0]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made = []

    def make(*arguments, **options):
        made.append(Shop(tmp_path / f"shop{len(made)}", *arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.sim.close()


def test_runs_share_one_set_up_and_nothing_that_a_run_has_made(shop, capfd):
    sql = """{% do var('seen').append(1) %} {% do graph.update(seen=graph.get('seen', 0) + 1) %}
        select '{{ invocation_id }}', '{{ run_started_at }}', {{ var('seen') | length }} a, {{ graph.seen }} b"""
    own = shop(sql, vars={"seen": []})
    (first,), (second,) = own.build(), own.build()
    assert capfd.readouterr().out.count(SET_UP) == 1
    assert first[0] != second[0]
    assert first[1] < second[1]
    assert first[2:] == second[2:] == [1, 1]


def test_a_run_sees_what_others_have_done_to_the_database_and_its_files(shop, capfd):
    sql = "{{ config(materialized='incremental') }} select {{ is_incremental() }} as again, * from 'rows.parquet'"
    own = shop(sql)  # its first run fails, since there is no file
    capfd.readouterr()

    def write_row(number):
        query(own.database, f"copy (select {number} as number) to '{own.folder}/rows.parquet'")

    write_row(1)
    assert own.build() == [[False, 1]]
    shutil.copy(own.database, own.folder / "backup")
    write_row(2)
    assert own.build() == [[False, 1], [True, 2]]
    query(own.database, "drop table result")
    assert own.build() == [[False, 2]]
    (own.folder / "backup").replace(own.database)
    assert own.build() == [[False, 1], [True, 2]]
    own.database.unlink()
    assert own.build() == [[False, 2]]
    assert capfd.readouterr().out.count(SET_UP) == 1


def test_a_run_sees_a_changed_model_macro_secret_and_profile(shop, monkeypatch):
    monkeypatch.setenv("SHOP_RATE", "1111")
    macro = "{%% macro fee() %%} %d {%% endmacro %%}"
    own = shop("select 1", {"macros/fee.sql": macro % 5}, vars={"rate": Secret("SHOP_RATE")})
    own.edit("select {{ fee() }} as fee, {{ var('rate') }} as rate")
    assert own.build() == [[5, 1111]]
    write_files(own.folder, {"macros/fee.sql": macro % 6})
    monkeypatch.setenv("SHOP_RATE", "2222")
    assert own.build() == [[6, 2222]]
    write_files(own.folder, {"profiles.yml": PROFILE.replace("shop.duckdb", "moved.duckdb")})
    own.database = own.folder / "moved.duckdb"
    assert own.build() == [[6, 2222]]


def test_a_run_sees_a_changed_variable_whose_name_is_computed(shop, monkeypatch):
    monkeypatch.setenv("SHOP_DEV", "old")
    name = "env_var('SHOP_' ~ target.name | upper, 'unset')"
    own = shop("{{ config(meta={'at_parse': NAME}) }} select '{{ model.config.meta.at_parse }}'".replace("NAME", name))
    assert own.build() == [["old"]]
    monkeypatch.delenv("SHOP_DEV")
    assert own.build() == [["unset"]]


def test_a_project_sees_nothing_of_another(shop, monkeypatch):
    sql = """select '{{ var("key", "none") }}' as a, '{{ env_var("SHOP_KEY", "none") }}' as b"""
    monkeypatch.setenv("SHOP_KEY", "private")
    first = shop(sql, vars={"key": Secret("SHOP_KEY")})
    assert first.build() == [["private", "private"]]
    monkeypatch.delenv("SHOP_KEY")
    assert shop(sql).build() == [["none", "none"]]


def test_a_timeout_stops_dbt_and_frees_the_file_for_the_next_run(project, tmp_path_factory):
    project.env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    endless = """{{ config(meta={'partwise': {'execution_timeout': '5s'}}) }}
        select sum(hash(range)) as total from range(1000000000000000) -- {{ ref('first') }}"""
    files = {
        "dbt_project.yml": SETTINGS + "models: {+materialized: table}",
        "profiles.yml": PROFILE,
        "models/first.sql": "select 1 as number",
        "models/endless.sql": endless,
        "models/second.sql": "from {{ ref('first') }}",
        "models/third.sql": "from {{ ref('second') }}",
    }
    write_files(project.folder, files)
    project.write(f"""
        from partwise import Pool
        from partwise.integrations.dbt import dbt_project

        dbt_project(".", python="{dbt_python()}", pool=Pool("duckdb", 1))
    """)
    project.run("run", "pipeline.py", expect=1)
    (failed,) = project.json("runs", "--state", "failed")["items"]
    assert failed["dag"] == "endless"
    assert "ran past its execution_timeout" in failed["error"]
    assert query(project.folder / "shop.duckdb", "show tables") == [[["first"], ["second"], ["third"]]]
