"""Writes the Avro files in this folder. Needs fastavro, cramjam and, before Python 3.14, backports.zstd."""
from datetime import datetime, time, timezone
from decimal import Decimal
from uuid import UUID

import fastavro


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


schema = record(
    "shop.Order",
    size={"type": "enum", "name": "Size", "symbols": ["S", "M"]},
    id={"type": "string", "logicalType": "uuid"},
    price={"type": "fixed", "name": "Price", "size": 12, "logicalType": "decimal", "precision": 24, "scale": 2},
    at={"type": "long", "logicalType": "timestamp-micros"},
    local={"type": "long", "logicalType": "local-timestamp-millis"},
    clock={"type": "long", "logicalType": "time-micros"},
    either=["int", "null", "string"],
    lists={"type": "map", "values": {"type": "array", "items": ["float", "null"]}},
    chain=["null", record("Link", next=["null", "Link"], n="int")],
    again="Size",
)
rows = [
    dict(size="M", id=UUID("00112233-4455-6677-8899-aabbccddeeff"), price=Decimal("-12345678901234567890.12"), at=-1,
         local=datetime(2024, 3, 1, 12), clock=time(12, 30), either=7, lists={"a": [1.5, None]},
         chain=dict(n=1, next=dict(n=2, next=None)), again="S"),
    dict(size="S", id=UUID(int=1), price=Decimal("0.01"), at=datetime(2024, 3, 1, tzinfo=timezone.utc),
         local=datetime(2024, 3, 1), clock=time(0), either="x", lists={}, chain=None, again="M"),
]
for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]:
    with open(codec + ".avro", "wb") as file:
        fastavro.writer(file, schema, rows, codec=codec, sync_interval=1, sync_marker=b"0123456789abcdef")
