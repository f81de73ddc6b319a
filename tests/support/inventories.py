"""Stands in for the ledger, for tests of one source alone."""

import json


class Memory:
    """A source's cursor and inventory, which go through JSON between polls. A loss is kept as decided."""

    def __init__(self):
        self.cursor, self.records = None, {}

    def inventory(self, prefix):
        return {name: record for name, record in self.records.items() if name.startswith(prefix)}

    def ask(self, source, now):
        found = source.poll(self.cursor, now, self.inventory)
        self.cursor = json.loads(json.dumps(found.cursor))
        for name, record in found.records.items():
            self.records.pop(name, None)
            if record:
                self.records[name] = json.loads(json.dumps(record._replace(loss=None).to_json()))
        return found


def losses_in(found):
    return [record for record in found.records.values() if record and record.loss]
