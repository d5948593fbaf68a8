import pytest
import torch
from support import CLEAN, bare, layout_of, small_model
from torch.nn import functional
from torch.testing import assert_close

from modeling_relnoise.models.graph import (
    AttentionGraph,
    GraphConvolution,
    NeighbourAttentionGraph,
    NeighbourGraph,
    RelationGraphConvolution,
)
from modeling_relnoise.models.selection import PairSelection

# Three tokens and one of padding.
MASK = torch.tensor([[True, True, True, False]])


def test_the_plain_graph_weighs_neighbours_equally():
    edges = NeighbourGraph(8, 2)(torch.randn(1, 4, 8), MASK)
    assert_close(edges[0, 0, :3], torch.tensor([[3, 3, 0, 0], [2, 2, 2, 0], [0, 3, 3, 0]]) / 6)


def test_gat_is_additive_attention_over_neighbours():
    graph, states = NeighbourAttentionGraph(8, 2), torch.randn(1, 4, 8)
    edges, ends = graph(states, MASK)[0], graph.ends(states[0])
    for head in range(2):
        for token, linked in enumerate([[0, 1], [0, 1, 2], [1, 2]]):
            expected = torch.zeros(4)
            expected[linked] = functional.leaky_relu(ends[token, head] + ends[linked, 2 + head], 0.2).softmax(0)
            assert_close(edges[head, token], expected)


def test_the_attention_graph_equals_scaled_dot_product_attention():
    graph, states = AttentionGraph(8, 2), torch.randn(1, 4, 8)
    queries, keys = graph.queries_and_keys(states[0]).chunk(2, dim=1)
    for head, (query, key) in enumerate(zip(queries.chunk(2, dim=1), keys.chunk(2, dim=1), strict=True)):
        expected = functional.scaled_dot_product_attention(query, key, torch.eye(4), attn_mask=MASK)
        assert_close(graph(states, MASK)[0, head], expected)


@pytest.mark.parametrize("graph", ["attention", "gat", "gcn"])
def test_the_convolution_runs_both_ways_along_each_graph_and_ignores_padding(graph):
    layer, states = GraphConvolution(8, graph, heads=2, dropout=0).eval(), torch.randn(1, 4, 8)
    sentence = states[0, :3]
    graphs = layer.graph(sentence[None], MASK[:, :3])[0].expand(2, 3, 3)
    outgoing, incoming = (half.chunk(2, dim=1) for half in layer.messages(sentence).chunk(2, dim=1))
    received = [part for k in range(2) for part in (graphs[k] @ outgoing[k], graphs[k].T @ incoming[k])]
    assert_close(layer(states, MASK)[0, :3], sentence + torch.cat(received, dim=1).relu())


def test_pair_selection_equals_its_formula_pair_by_pair():

    selection, states = PairSelection(6, 5, types=3, type_size=3, max_distance=4).eval(), torch.randn(12, 6)
    spans, types = torch.tensor([[0, 2], [4, 5], [5, 7], [11, 12], [0, 1]]), torch.tensor([1, 2, 0, 1, 2])
    # Each pair's words between, and its signed distance: apart, reversed, adjacent, past the limit, nested.
    cases = {(0, 1): ([2, 3], 3), (1, 0): ([2, 3], -3), (1, 2): ([], 1), (3, 1): (range(5, 11), -4), (0, 4): ([], 0)}

    def roles(entity):
        start, end = spans[entity]
        return selection.roles(torch.cat([states[start:end].mean(0), selection.types.weight[types[entity]]])).chunk(2)

    expected = []
    for (head, tail), (between, distance) in cases.items():
        words = selection.words(states[list(between)]).amax(0) if between else torch.zeros(5)
        gap = selection.gap(torch.cat([words, selection.distances.weight[distance + 4]]))
        expected.append((roles(head)[0] + roles(tail)[1] + gap).tanh())
    assert_close(selection(states, spans, types, torch.tensor(list(cases))), torch.stack(expected))


def test_the_loss_is_the_crfs_plus_each_pairs_weighted_cross_entropy():
    model, processor = small_model("joint", span_size=0)
    batch = processor(CLEAN[:3])
    layout, weights = layout_of(*batch["lengths"]), torch.rand(len(batch["pairs"]))
    states = model.encode(
        model.eval().embed(batch["input_ids"], layout, batch["spellings"], batch["spelling_ids"]), layout
    )
    tagging = model.crf(model.emissions(states), batch["tags"], layout).mean()
    output, labels = model(**batch, weights=weights), batch["labels"]
    chances = torch.where(labels == 1, output.logits.sigmoid(), 1 - output.logits.sigmoid())
    selection = -(weights[:, None] * chances.log()).sum() / 3
    assert_close(model(**batch, weights=0 * weights).loss, tagging)
    assert_close(output.loss, tagging + selection)


def test_extraction_pairs_entities_within_their_sentence_and_scores_them_as_training_does(monkeypatch):
    model, processor = small_model("joint")
    batch = processor([bare("a b c"), bare("d"), bare("e f")])
    monkeypatch.setattr(model.crf, "decode", lambda *_: torch.tensor([1, 3, 4, 1, 5, 1]))
    text = {name: batch[name] for name in ("input_ids", "lengths", "spellings", "spelling_ids")}
    found = model.eval().extract(**text)
    assert found.spans.tolist() == [[0, 1], [1, 3], [3, 4], [4, 5], [5, 6]]
    assert found.pairs.tolist() == [[0, 1], [1, 0], [3, 4], [4, 3]]
    assert_close(found.logits, model(**text, spans=found.spans, entity_types=found.types, pairs=found.pairs).logits)


def test_the_papers_layer_has_a_graph_for_each_relation_and_an_output_projection():
    layer, states = RelationGraphConvolution(8, relations=3, dropout=0), torch.randn(1, 4, 8)
    sentence = states[0, :3]
    heads = [each.chunk(3, dim=1) for each in layer.attention(sentence).chunk(3, dim=1)]
    attended = [functional.scaled_dot_product_attention(*head) for head in heads]
    graphs = [functional.scaled_dot_product_attention(query, key, torch.eye(3)) for query, key, _ in heads]
    joined = sentence + layer.projection(torch.cat(attended, dim=1))
    outgoing, incoming = layer.messages(joined).chunk(2, dim=1)
    received = sum(torch.cat([graph @ outgoing, graph.T @ incoming], dim=1).relu() for graph in graphs) / 3
    assert_close(layer(states, MASK)[0, :3], joined + received)


def test_the_papers_selection_learns_from_every_pair_of_tokens():
    model, processor = small_model("joint", preset="paper")
    batch = processor(CLEAN[:1])
    layout = layout_of(*batch["lengths"])
    states = model.encode(model.embed(batch["input_ids"], layout, batch["spellings"], batch["spelling_ids"]), layout)
    as_head, as_tail = model.selection.roles(states).chunk(2, dim=1)
    logits = model.classifier((as_head[:, None] + as_tail).tanh())
    heads, tails = (batch["spans"][:, 1] - 1)[batch["pairs"]].T
    targets, counted = torch.zeros_like(logits), torch.arange(logits.shape[2]).expand_as(logits) > 0
    targets[heads, tails], counted[heads, tails] = batch["labels"], True
    selection = functional.binary_cross_entropy_with_logits(logits[counted], targets[counted], reduction="sum")
    assert_close(model(**batch).loss, model.crf(model.emissions(states), batch["tags"], layout)[0] + selection)
