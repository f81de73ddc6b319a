"""The watcher against SeaweedFS, which pages its listings and keeps its times as a real store does."""

import subprocess
from contextlib import suppress

import pytest
from botocore.exceptions import BotoCoreError
from s3fs import S3FileSystem

from partwise import OnCommit
from tests.support.folders import Watched
from tests.support.inventories import losses_in
from tests.support.services import free_port, program, wait_for

pytestmark = pytest.mark.slow

MORE_THAN_A_PAGE = 1_005


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    weed, folder = program("weed"), tmp_path_factory.mktemp("seaweed")
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    settings = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": folder, "master.volumeSizeLimitMB": 16, **ports}
    settings |= {"master.telemetry": "false", "s3.port.iceberg": 0}
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in settings.items())]
    keys = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
    given = {"key": "testing", "secret": "testing", "endpoint_url": f"http://127.0.0.1:{ports['s3.port']}"}
    given["client_kwargs"] = {"region_name": "us-east-1"}
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = subprocess.Popen(command, cwd=folder, env=keys, stdout=log, stderr=log)

        def has_a_bucket():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(OSError, BotoCoreError):
                return S3FileSystem(skip_instance_cache=True, **given).call_s3("create_bucket", Bucket="lake")

        try:
            wait_for(has_a_bucket, 120, "SeaweedFS")
            yield given
        finally:
            server.kill()
            server.wait()


@pytest.fixture
def s3(options):
    return S3FileSystem(skip_instance_cache=True, **options)


def test_folders_past_the_first_page_of_a_listing_are_found(s3, options):
    s3.pipe({f"lake/orders/_epoch={1_700_000_000 + number}/_SUCCESS": b"" for number in range(MORE_THAN_A_PAGE)})
    watched = Watched("s3://lake/orders", "{_epoch}", storage_options=options)
    assert watched.poll(now=2e9) == [(str(1_700_000_000 + number), True) for number in range(MORE_THAN_A_PAGE)]
    assert watched.poll(now=2e9) == []
    s3.pipe("lake/orders/_epoch=1800000000/_SUCCESS", b"")
    assert watched.poll(now=2e9) == [("1800000000", True)]


def test_files_past_the_first_page_of_a_folder_count(s3, options):
    s3.pipe({f"lake/clicks/n=1/part-{number:05}": b"1" for number in range(MORE_THAN_A_PAGE)})
    watched, last = (
        Watched("s3://lake/clicks", "{n}", OnCommit(), storage_options=options),
        "lake/clicks/n=1/part-01004",
    )
    assert (watched.poll(), watched.poll()) == ([("1", False)], [])
    s3.pipe(last, b"2")
    assert (watched.poll(), watched.poll()) == ([("1", False)], [])
    s3.rm_file(last)
    assert [record.files for record in losses_in(watched.findings())] == [MORE_THAN_A_PAGE - 1]
