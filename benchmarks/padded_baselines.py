"""The BiLSTM and the joint model as plain PyTorch has them: padded batches, a packed LSTM and a step-by-step CRF.

Each takes its weights from a relnoise model and gives the same results, so only the speed differs.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from modeling_relnoise import BiLSTMForEntityPairClassification, JointForRelationExtraction
from modeling_relnoise.models.classifier import relation_loss
from modeling_relnoise.models.crf import tagged_spans
from modeling_relnoise.models.processing import Batch
from modeling_relnoise.models.ragged import Ragged


def padded(batch: Batch) -> Batch:
    """A processor's batch with [sentence, token] tensors, and the joint model's spans counted within sentences."""
    layout = Ragged(batch["lengths"])
    batch = batch | {"input_ids": layout.pad(batch["input_ids"]), "mask": layout.mask}
    if "spellings" in batch:
        sentences = layout.rows[batch["spans"][:, 0]]
        batch |= {
            "spellings": layout.pad(batch["spellings"][batch["spelling_ids"]]),
            "tags": layout.pad(batch["tags"]),
            "sentences": sentences,
            "spans": batch["spans"] - layout.starts[sentences, None],
        }
    return batch


class PaddedModel(nn.Module):
    def __init__(self, model: BiLSTMForEntityPairClassification | JointForRelationExtraction) -> None:
        super().__init__()
        self.config = model.config
        self.layers: Any = copy.deepcopy(model)
        ahead, behind = model.lstm.ahead, model.lstm.behind
        self.lstm = nn.LSTM(ahead.input_size, ahead.hidden_size, batch_first=True, bidirectional=True)
        self.lstm.load_state_dict(ahead.state_dict() | {f"{k}_reverse": v for k, v in behind.state_dict().items()})
        del self.layers.lstm

    def words(self, input_ids: Tensor) -> Tensor:
        return self.layers.embedder(input_ids.flatten(), None).unflatten(0, input_ids.shape)

    def recur(self, tokens: Tensor, mask: Tensor, dropout: float) -> Tensor:
        tokens = functional.dropout(tokens, dropout, self.training)
        packed = pack_padded_sequence(tokens, mask.sum(dim=1).cpu(), batch_first=True, enforce_sorted=False)
        states = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]
        return functional.dropout(states, dropout, self.training)


class PaddedBiLSTM(PaddedModel):
    """With attention pooling and no name scorer."""

    def predict(self, batch: Batch) -> Tensor:
        layers, mask, reach = self.layers, batch["mask"], self.config.max_distance
        offsets = torch.arange(mask.shape[1], device=mask.device)[:, None, None] - batch["spans"][:, None]
        buckets = (offsets[..., 0].clamp(max=0) + (offsets[..., 1] + 1).clamp(min=0)).clamp(-reach, reach) + reach
        buckets[..., 1] += 2 * reach + 1
        types = layers.types(batch["entity_types"]).flatten(1)[:, None].expand(-1, mask.shape[1], -1)
        tokens = torch.cat([self.words(batch["input_ids"]), layers.distances(buckets).flatten(2), types], dim=2)
        states = self.recur(tokens, mask, self.config.token_dropout)
        attention = layers.query(states.tanh()).masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
        vectors = (attention * states).sum(dim=1)
        return layers.classifier(functional.dropout(vectors, self.config.dropout, self.training))

    def forward(self, batch: Batch) -> Tensor:
        return relation_loss(self.predict(batch), batch["labels"], self.config.multi_label).mean()


class PaddedJoint(PaddedModel):
    def forward(self, batch: Batch) -> Tensor:
        states = self.encode(batch)
        logits = self.select(states, batch["sentences"], batch["spans"], batch["entity_types"], batch["pairs"])
        tagging = self.tagging_loss(self.layers.emissions(states), batch["tags"], batch["mask"])
        return (tagging + relation_loss(logits, batch["labels"], self.config.multi_label).sum()) / len(states)

    def predict(self, batch: Batch) -> Tensor:
        states, width = self.encode(batch), batch["mask"].shape[1]
        spans, types = tagged_spans(self.best_tags(self.layers.emissions(states), batch["mask"]).flatten())
        sentences = spans[:, 0] // width
        pairs = (sentences[:, None] == sentences).fill_diagonal_(False).nonzero()
        return self.select(states, sentences, spans - sentences[:, None] * width, types, pairs)

    def encode(self, batch: Batch) -> Tensor:
        mask = batch["mask"]
        characters = self.layers.characters(batch["spellings"].flatten(0, 1)).unflatten(0, mask.shape)
        states = self.recur(torch.cat([self.words(batch["input_ids"]), characters], dim=2), mask, self.config.dropout)
        for graph in self.layers.graphs:
            states = graph(states, mask)
        return states

    def select(self, states: Tensor, sentences: Tensor, spans: Tensor, types: Tensor, pairs: Tensor) -> Tensor:
        layers, places = self.layers.selection, torch.arange(states.shape[1], device=states.device)
        inside = ((places >= spans[:, :1]) & (places < spans[:, 1:]))[..., None]
        entities = (states[sentences] * inside).sum(dim=1) / inside.sum(dim=1)
        as_head, as_tail = layers.roles(torch.cat([entities, layers.types(types)], dim=1)).chunk(2, dim=1)
        heads, tails = pairs.unbind(1)
        starts, ends = spans[pairs, 1].amin(dim=1, keepdim=True), spans[pairs, 0].amax(dim=1, keepdim=True)
        between = ((places >= starts) & (places < ends))[..., None]
        words = layers.words(states)[sentences[heads]].masked_fill(~between, -torch.inf).max(dim=1).values
        reach, direction = self.config.max_distance, (spans[tails, 0] - spans[heads, 0]).sign()
        distances = layers.distances((between.sum(dim=(1, 2)) + 1).clamp(max=reach) * direction + reach)
        gap = layers.gap(torch.cat([words.nan_to_num(neginf=0), distances], dim=1))
        return self.layers.classifier((as_head[heads] + as_tail[tails] + gap).tanh())

    def tagging_loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        transitions = self.layers.crf.valid_transitions()
        path = transitions[functional.pad(tags, (1, -1)), tags] + emissions.gather(2, tags[..., None])[..., 0]
        first, *others = emissions.unbind(1)
        scores = transitions[0] + first
        for step, live in zip(others, mask.T[1:, :, None], strict=True):
            scores = torch.where(live, (scores[:, :, None] + transitions).logsumexp(dim=1) + step, scores)
        return scores.logsumexp(dim=1).sum() - (path * mask).sum()

    def best_tags(self, emissions: Tensor, mask: Tensor) -> Tensor:
        transitions = self.layers.crf.valid_transitions()
        scores, pointers = transitions[0] + emissions[:, 0], []
        for step in range(1, mask.shape[1]):
            best, previous = (scores[:, :, None] + transitions).max(dim=1)
            scores = torch.where(mask[:, step, None], best + emissions[:, step], scores)
            pointers.append(previous)
        tags = [scores.argmax(dim=1)]
        for step in reversed(range(1, mask.shape[1])):
            tags.append(torch.where(mask[:, step], pointers[step - 1].gather(1, tags[-1][:, None])[:, 0], tags[-1]))
        return torch.stack(tags[::-1], dim=1) * mask


BASELINES = {"bilstm": PaddedBiLSTM, "joint": PaddedJoint}
