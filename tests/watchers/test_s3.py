import uuid

import pytest
from s3fs import S3FileSystem

from partwise.watchers.directory import DirectorySource
from partwise.watchers.inventory import empty_inventory
from partwise.watchers.source import WatcherError
from tests.support.commands import python
from tests.support.folders import Watched

pytestmark = pytest.mark.slow

NINE, KEY = "dt=2026-03-10/hour=9", "2026-03-10T09"


@pytest.fixture
def options(aws_url):
    keys = {"key": "testing", "secret": "testing"}
    return {**keys, "endpoint_url": aws_url, "client_kwargs": {"region_name": "us-east-1"}}


class Bucket:
    def __init__(self, options):
        self.name, self._s3 = uuid.uuid4().hex, S3FileSystem(skip_instance_cache=True, **options)
        self._s3.call_s3("create_bucket", Bucket=self.name)
        self.watched = Watched(f"s3://{self.name}/orders/", storage_options=options)

    def put(self, *keys, body=b""):
        for key in keys:
            self._s3.call_s3("put_object", Bucket=self.name, Key=f"orders/{key}", Body=body)

    def delete(self, *keys):
        for key in keys:
            self._s3.call_s3("delete_object", Bucket=self.name, Key=f"orders/{key}")


@pytest.fixture
def bucket(options):
    return Bucket(options)


def test_the_life_of_a_folder(bucket):
    bucket.put("", "dt=2026-03-10/", f"{NINE}/", f"{NINE}_$folder$", f"{NINE}/_temporary/0/a")
    assert (bucket.watched.poll(), bucket.watched.warning) == ([], None)
    for name, body, marked in [("a", b"1", False), ("_SUCCESS", b"", True), ("a", b"2", False)]:
        bucket.put(f"{NINE}/{name}", body=body)
        assert bucket.watched.poll() == [(KEY, marked)]
        assert bucket.watched.poll() == []
    bucket.delete(f"{NINE}/", f"{NINE}/_temporary/0/a", f"{NINE}/a", f"{NINE}/_SUCCESS")
    assert bucket.watched.poll() == []
    bucket.put(f"{NINE}/a", f"{NINE}/_SUCCESS")
    assert bucket.watched.poll() == [(KEY, True)]


def test_one_source_sees_each_new_object_even_if_told_to_cache(bucket):
    document = bucket.watched.document
    source = DirectorySource(document | {"options": document["options"] | {"use_listings_cache": True}})
    bucket.put(f"{NINE}/a")
    cursor = source.poll(None, 0, empty_inventory).cursor
    bucket.put(f"{NINE}/_SUCCESS", "dt=2026-03-10 09%3A05/hour=1/a")
    changes = source.poll(cursor, 0, empty_inventory).changes
    assert {each.values["dt"]: each.marked for each in changes} == {"2026-03-10": True, "2026-03-10 09:05": False}
    assert f"s3://{bucket.name}/orders/{NINE}" in [each.extra["path"] for each in changes]


def test_a_missing_prefix_or_bucket_is_an_error(bucket, options):
    for watched in (bucket.watched, Watched("s3://no-such-bucket/orders", storage_options=options)):
        with pytest.raises(WatcherError, match="There is no folder 's3://"):
            watched.poll()


def test_without_the_extra_the_error_says_how_to_install_it(bucket):
    script = f"import partwise.watchers.directory as d; d.DirectorySource({bucket.watched.document!r})"
    failed = python(script, without=["s3fs"])
    assert "WatcherError: A DirectoryWatcher on S3 needs the s3 extra" in failed.stderr
    assert "[s3]" in failed.stderr
