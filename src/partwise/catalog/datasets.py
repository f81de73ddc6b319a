"""How OpenLineage's name for a data set and an asset's `uri` map to each other."""

from typing import NamedTuple

from partwise.secrets.masking import masked_uri

PRODUCER = "pkg:generic/partwise"  # names this program in OpenLineage events; "@" and the version follow


class Dataset(NamedTuple):
    namespace: str  # a scheme such as `file` or `bigquery`, or one with a host such as `s3://lake`
    name: str

    @classmethod
    def of(cls, uri: str, default_namespace: str) -> "Dataset":
        """Return the data set whose `uri` this is. Text with no scheme is a name in the default namespace."""
        scheme, _, rest = uri.partition("://")
        if not rest:
            return cls(default_namespace, uri)
        host, _, path = rest.partition("/")
        return cls(f"{scheme}://{host}", path) if host and path else cls(scheme, rest)

    @property
    def uri(self) -> str:
        scheme, _, host = self.namespace.partition("://")
        return f"{scheme}://{host.rstrip('/')}/{self.name.lstrip('/')}" if host else f"{scheme}://{self.name}"


def comparable(uri: str) -> str:
    """Return a URI as it is stored and compared: without a slash at its end, and without its credentials."""
    return masked_uri(uri).rstrip("/")
