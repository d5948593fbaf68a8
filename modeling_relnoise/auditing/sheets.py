"""Review sheets: the verdicts that people filled in, each with the row that it was given on."""

from collections.abc import Mapping
from typing import NamedTuple

from modeling_relnoise.auditing.rows import CORRECT, SUGGESTED, SWAP, UNSURE, WRONG, row_id
from modeling_relnoise.data.files import Place
from modeling_relnoise.data.tables import Column
from modeling_relnoise.data.writing import unguarded
from modeling_relnoise.models.fields import entity, pair_record, whole_number
from modeling_relnoise.models.names import canonical_label, keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record

_SYNONYMS = {"yes": CORRECT, "ok": CORRECT, "true": CORRECT, "no": WRONG, "false": WRONG, "?": UNSURE}
_SPANS = ("head_start", "head_end", "tail_start", "tail_end")
COLUMNS = [
    Column("id"),
    Column("verdict"),
    Column("text", required=False, keep_spaces=True),
    *(Column(name, required=False) for name in ("suggested", "relation", "head_type", "tail_type", *_SPANS)),
]


class Verdict(NamedTuple):
    """A line of a sheet. `record` is the row that it shows, if the sheet has all of it as it was written."""

    id: str
    text: str
    suggested: str
    relation: str
    record: Record | None
    line: Place

    @classmethod
    def of(cls, line: Place, cells: Mapping[str, str]) -> "Verdict":
        key = cells["id"].lower()
        text, suggested, relation = (unguarded(cells.get(name, "")) for name in ("verdict", "suggested", "relation"))
        if text and not key:
            raise InputError(f"the verdict {text!r} has no id; delete the line if it is not a row")
        return cls(key, text, suggested, relation, _record(cells, key, relation) if text else None, line)

    @property
    def word(self) -> str:
        return _SYNONYMS.get(self.text.casefold(), self.text.casefold())

    def label(self, shown: str, labels: Mapping[str, str]) -> str:
        """What it makes of the label that was `shown`. `labels` maps the data's keywords to its labels."""
        if self.word in (WRONG, SWAP) and shown == NO_RELATION:
            # Keeping NA and marking it reviewed would do the opposite of what was meant.
            raise InputError(f"{self.text!r} on a row labelled NA; write the relation it states, or 'correct'")
        if self.word in (WRONG, SWAP):
            return NO_RELATION
        if self.word == CORRECT:
            return shown
        if self.word == SUGGESTED and not self.suggested:
            raise InputError("the verdict is 'suggested', but the row has no suggested label")
        name = canonical_label(self.suggested if self.word == SUGGESTED else self.text) or NO_RELATION
        if name in labels.values():
            return name
        if keyword(name) in labels or self.word == SUGGESTED or name == self.suggested:
            return labels.get(keyword(name), name)
        choices = ", ".join([CORRECT, WRONG, SUGGESTED, SWAP, UNSURE])
        raise InputError(
            f"unknown verdict {self.text!r}; write one of {choices}, or the name of a relation in the data"
        )

    def check_unedited(self, label: str) -> None:
        """A correction typed over the label would be lost in silence."""
        if self.relation and keyword(label) != keyword(str(canonical_label(self.relation))):
            raise InputError(
                f"the relation was changed from {label!r} to {self.relation!r}. Only verdicts count: "
                "write each new label in the verdict column, and delete the relation column"
            )


def _record(cells: Mapping[str, str], key: str, relation: str) -> Record | None:
    text = unguarded(cells.get("text", ""))
    # The apostrophe that keeps a spreadsheet from running the text counts in the spans, whether or not it survived.
    for shift in (0, 1):
        bounds = [(whole_number(cells.get(name)) or 0) - shift for name in _SPANS]
        head, tail = (bounds[0], bounds[1]), (bounds[2], bounds[3])
        if row_id(text, head, tail, relation) == key:
            types = [unguarded(cells.get(f"{role}_type", "")) for role in ("head", "tail")]
            return pair_record(text, entity(head, types[0]), entity(tail, types[1]), relation)
    return None
