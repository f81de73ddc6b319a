"""What release 0.2 had deployed when `secrets.sql` was dumped. An earlier deploy had a Dag and an asset more."""

import os

import partwise as pw

watcher = pw.DirectoryWatcher(
    f"shares/{os.environ['SHARE_TOKEN']}",
    key="{dt}",
    complete=pw.OnMarker(),
    storage_options={"secret": os.environ["STORE_SECRET"]},
)
raw = pw.Asset("raw", watchers=[watcher])


class Signed(pw.PartitionMapper):
    def __init__(self, token):
        super().__init__()
        self.token = token

    def serialize(self):
        return {"token": self.token}

    def to_downstream(self, key):
        return key


@pw.asset(
    schedule=pw.PartitionedAssetTimetable(raw, None, Signed(os.environ["MAPPER_TOKEN"])),
    params={"url": f"https://app:{os.environ['DB_PASS']}@db/shop"},
)
def load():
    pass
