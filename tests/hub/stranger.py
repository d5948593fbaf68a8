"""Uses shared models without relnoise, and writes down what they say."""

import json
import re
import sys
from pathlib import Path

import loopback  # noqa: F401

sys.modules["modeling_relnoise"] = None

from transformers import AutoModel, AutoProcessor, pipeline  # noqa: E402
from transformers.utils import cached_file  # noqa: E402

inputs, answers = json.loads(Path("inputs.json").read_text()), {}
AutoModel.from_pretrained("me/pcnn", trust_remote_code=True).save_pretrained("resaved")
for name in sys.argv[1:]:
    answers[name] = pipeline("relation-extraction", model=name, trust_remote_code=True)(inputs)
answers["labels"] = AutoProcessor.from_pretrained("me/joint", trust_remote_code=True).relations
Path("answers.json").write_text(json.dumps(answers))

for card in (cached_file("me/pcnn", "README.md"), cached_file("me/joint", "README.md")):
    exec(re.search(r"```python\n(.*?)```", Path(card).read_text(encoding="utf-8"), re.DOTALL)[1])
