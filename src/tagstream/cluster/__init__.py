"""Tag a table on a Ray cluster."""

from tagstream.cluster.job import encode_on_cluster, tag_on_cluster
from tagstream.cluster.session import connected

__all__ = ["connected", "encode_on_cluster", "tag_on_cluster"]
