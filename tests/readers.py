"""Stand-ins for a natural language inference model: an untrained one, and a scripted reader of the invented world."""

import re
from zlib import crc32

import numpy as np
import torch
from support import CLEAN
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from modeling_relnoise.data.invented import STATEMENTS, TYPES
from modeling_relnoise.data.words import common_words

TEMPLATES = {relation: f"{sentences[0]}." for relation, sentences in STATEMENTS.items()}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ada", "leeds", "died", "and", "then", "[", "]"]
WORDS = list(dict.fromkeys([*WORDS, *common_words([each["text"] for each in CLEAN])]))
NAME = re.compile("|".join(TYPES))


def save_nli(folder, labels=("contradiction", "neutral", "ENTAILMENT"), seed=0):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(WORDS),
        max_position_embeddings=64,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
        **sizes,
    )
    torch.manual_seed(seed)
    BertForSequenceClassification(config).save_pretrained(folder)
    BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


def direct_log_odds(folder, premise, hypothesis, index=2):
    """What transformers alone makes of a claim."""
    inputs = BertTokenizer.from_pretrained(folder)(premise, hypothesis, return_tensors="pt")
    return BertForSequenceClassification.from_pretrained(folder)(**inputs).logits.softmax(-1)[0, index].logit().item()


class ScriptedReader:
    """Knows every way in which the invented world states a relation. It keeps the claims that it was asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, claims):
        self.asked += claims
        jitter = [crc32(repr(claim).encode()) / 2**32 - 0.5 for claim in claims]
        return np.array([5 if entails(*claim) else -5 for claim in claims], np.float32) + 4 * np.float32(jitter)


def entails(premise, hypothesis):
    names = NAME.findall(hypothesis)
    for head, tail in (names, names[::-1]) if len(names) == 2 else ():
        for sentences in STATEMENTS.values():
            said = [sentence.format(head=head, tail=tail).lower() for sentence in sentences]
            if hypothesis.lower().rstrip(".") == said[0]:
                return any(each in premise.lower() for each in said)
    return False
