"""Records as a `datasets.Dataset`."""

from datasets import Features, List, Value

FEATURES = Features(
    {
        "text": Value("string"),
        "entities": List(
            {"start": Value("int32"), "end": Value("int32"), "type": Value("string"), "id": Value("string")}
        ),
        "relations": List(
            {"head": Value("int32"), "tail": Value("int32"), "label": Value("string"), "reviewed": Value("bool")}
        ),
        "all_pairs": Value("bool"),
        "source": Value("string"),
        "offset": Value("int64"),
    }
)
