"""Extracted facts as JSON Lines or CSV, and the choice of a writer."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_csv, write_jsonl
from modeling_relnoise.extraction.graphs import write_graphml, write_neo4j, write_rdf
from modeling_relnoise.extraction.pooling import ExtractedFact, flattened
from modeling_relnoise.models.schema import InputError

Writer = Callable[[Sequence[ExtractedFact]], None]

_CSV_COLUMNS = [name for name in ExtractedFact.__annotations__ if name != "document"]
_CSV_COLUMNS += ["source", "offset", "head_start", "head_end", "tail_start", "tail_end"]


def writer_for(output: Output, inputs: Iterable[AnyPath | None] = ()) -> Writer:
    """The writer for the format that the file's name asks for."""
    suffix = output.path.suffix.lower()
    if suffix == ".neo4j":
        nodes = Output(output.path.with_suffix(".nodes.neo4j"), "entities", output.overwrite, inputs)
        return partial(write_neo4j, relationships=output, nodes=nodes)
    writers: dict[str, Callable] = {
        ".jsonl": write_jsonl,
        ".csv": _write_table,
        ".graphml": write_graphml,
        ".ttl": write_rdf,
    }
    if suffix not in writers:
        raise InputError(
            f"{output}: the name of the output file must end in one of {', '.join(writers)}, .neo4j, .html"
        )
    return lambda facts: writers[suffix](facts, output)


def _write_table(facts: Sequence[ExtractedFact], output: Output) -> None:
    columns = [*_CSV_COLUMNS, "document"] if any("document" in fact for fact in facts) else _CSV_COLUMNS
    write_csv(map(flattened, facts), output, columns, sentence="evidence")
