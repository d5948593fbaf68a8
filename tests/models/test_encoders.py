import pytest
import torch
from support import layout_of, pair, small_model
from torch.nn.utils.rnn import pack_sequence, unpack_sequence
from torch.testing import assert_close
from transformers import AutoModel

from modeling_relnoise import PCNNConfig
from modeling_relnoise.models.dropout import Dropout
from modeling_relnoise.models.embedders import WordEmbedder
from modeling_relnoise.models.recurrent import BiLSTM

PAIRS = [pair("a b c d e f g", "b c", "f", "born_in"), pair("h i j k", "k", "j", "NA")]
GUIDES = [torch.tensor([0, 1, 1, 1, 1, 1, 0]) / 5, torch.tensor([0, 0, 1, 1]) / 2]


def test_distances_count_from_an_entitys_nearest_edge_up_to_the_limit():
    model, processor = small_model("pcnn", max_distance=3, context_tokens=8)
    seen = []
    model.distances.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0].T))
    model(**processor(PAIRS))
    # The head's seven rows of the table come first, then the tail's.
    assert (seen[0] - 3).tolist() == [-1, 0, 0, 1, 2, 3, 3, -3, -2, -1, 0]
    assert (seen[1] - 10).tolist() == [-3, -3, -3, -2, -1, 0, 1, -2, -1, 0, 1]


def test_the_bilstm_equals_a_packed_bidirectional_lstm():
    ours, reference = BiLSTM(3, 4), torch.nn.LSTM(3, 4, bidirectional=True)
    reversed_weights = {f"{name}_reverse": value for name, value in ours.behind.state_dict().items()}
    reference.load_state_dict(ours.ahead.state_dict() | reversed_weights)
    tokens, lengths = torch.randn(10, 3), [3, 6, 1]
    expected = unpack_sequence(reference(pack_sequence(tokens.split(lengths), enforce_sorted=False))[0])
    assert_close(ours(tokens, layout_of(*lengths)), torch.cat(expected))


def states_and_output(**settings):
    model, processor = small_model("bilstm", context_tokens=8, **settings)
    states = []
    model.lstm.register_forward_hook(lambda *call: states.extend(call[2].split([7, 4])))
    return model, states, model.eval()(**processor(PAIRS))


def test_attention_and_its_divergence_from_the_guide():
    model, states, output = states_and_output(pooling="attention")
    for row, (state, guide) in enumerate(zip(states, GUIDES, strict=True)):
        attention = (state.tanh() @ model.query.weight[0]).softmax(0)
        assert_close(output.attentions.split([7, 4])[row], attention)
        assert_close(output.vectors[row], attention @ state)
        assert_close(output.divergence[row], (guide * (guide / attention).log())[guide > 0].sum())


def test_max_pooling():
    _, states, output = states_and_output(pooling="max")
    assert_close(output.vectors, torch.stack([state.amax(0) for state in states]))
    assert output.attentions is None


def test_only_guided_rows_pay_for_their_divergence():
    model, processor = small_model("bilstm", pooling="attention")
    model.set_denoising_head("attention_guide")
    model.eval().denoising_head.beta.fill_(3)
    plain, guided = (model(**processor(PAIRS), guided=torch.tensor([first, False])) for first in (False, True))
    assert_close(guided.loss - plain.loss, 3 * plain.divergence[0] / 2)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    dropout, ones = Dropout(rate), torch.ones(999, 401)
    assert (dropout(ones) == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert dropout(ones).mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(dropout.eval()(ones), ones)


def test_only_the_commonest_words_move_from_their_vectors():
    embedder, ids = WordEmbedder(PCNNConfig(vocab_size=5, word_size=2, trainable_words=2)), torch.arange(5)
    embedder.reset_parameters()
    embedder.look_up(ids).sum().backward()
    torch.optim.SGD(embedder.parameters(), lr=1).step()
    assert_close(embedder.look_up(ids), embedder.vectors - torch.tensor([[1], [1], [0], [0], [0]]))


def test_a_backbone_reads_each_sentence_framed_and_a_long_one_in_parts(tiny_bert):
    model, processor = small_model("pcnn", backbone=str(tiny_bert))
    bert, ids = AutoModel.from_pretrained(tiny_bert), torch.arange(10, 34)
    start, end = (torch.tensor([each]) for each in (processor.tokenizer.cls_token_id, processor.tokenizer.sep_token_id))
    expected = [bert(torch.cat([start, part, end])[None]).last_hidden_state[0, 1:-1] for part in ids.split([3, 16, 5])]
    assert_close(model.eval().embedder(ids, layout_of(3, 21)), torch.cat(expected))
