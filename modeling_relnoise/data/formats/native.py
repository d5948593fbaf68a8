"""The layouts that the pipeline takes too: OpenNRE's rows, our own records, and bare text."""

import re

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.models.fields import Remarks, Row
from modeling_relnoise.models.rows import from_opennre, from_record
from modeling_relnoise.models.schema import InputError, Record

_LABEL_BEARING = re.compile(
    r"label|relation|tripl|entit(y|ies)|annotation|mention|(\b|_)(spo|spans?|ner|rels?|facts?|head|tail|e[12])(\b|_)",
    re.IGNORECASE,
)


def from_text_or_record(row: Row, remarks: Remarks) -> Record:
    """Refuses a row whose labels seem to be under a key that is not read: it would pass for one with no relations."""
    if row.get("relations") is None:
        for key, value in row.items():
            nested = isinstance(value, list) and any(isinstance(item, dict | list) for item in value)
            if key != "entities" and value and (nested or _LABEL_BEARING.search(str(key))):
                raise InputError(
                    f"no known format has the fields {', '.join(map(repr, row))[:200]}: {key!r} seems to hold labels, "
                    "which would be lost; convert it to 'entities' and 'relations', or delete it"
                )
    return from_record(row, remarks)


LAYOUTS = [
    RowLayout.having({"h", "t"}, from_opennre),
    RowLayout.having({"text", "entities", "relations"}, from_text_or_record)._replace(rank=3),
]
