"""Whether a Hub model's vocabulary is in the script of a text."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from transformers import PreTrainedTokenizerFast

SAMPLE = 2000
# A vocabulary with more than this share in one script was made for that script alone.
ONE_SCRIPT = 0.9
_NAMES = {"CJK": "Chinese", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean"}


def foreign_script(tokenizer: PreTrainedTokenizerFast, texts: Sequence[str]) -> str | None:
    """The name of the texts' main script, if the tokenizer was made for another."""
    sampled_ids = [[each] for each in range(0, len(tokenizer), len(tokenizer) // SAMPLE + 1)]
    own, share = _main_script(tokenizer.batch_decode(sampled_ids))
    written, _ = _main_script(texts[:: len(texts) // SAMPLE + 1])
    return written if written != own and share > ONE_SCRIPT else None


def _main_script(texts: Iterable[str]) -> tuple[str, float]:
    """With its share of the letters."""
    scripts = Counter[str]()
    for letter, count in Counter(filter(str.isalpha, "".join(texts))).items():
        script = unicodedata.name(letter, "unknown").split()[0]
        scripts[_NAMES.get(script, script.title())] += count
    script, count = scripts.most_common(1)[0] if scripts else ("", 0)
    return script, count / max(scripts.total(), 1)
