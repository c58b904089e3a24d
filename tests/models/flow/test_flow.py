import copy
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.audio.analysis.mel import levelled_mel
from engine.audio.finishing import finish
from engine.errors import SwaraError
from engine.models import attention
from engine.models.attention import Packing
from engine.models.flow.aligner import monotonic_alignment_search
from engine.models.flow.network import FlowNetwork
from engine.models.flow.prosody import Prosody
from engine.models.vocoder import griffin_lim, overlap_add, waveform
from engine.text.tokenizer import Tokenizer, spell
from engine.training.config import load_preset
from engine.training.tasks.flow.objective import Draws, FlowBatch, FlowObjective
from engine.training.tasks.registry import Start


@pytest.fixture(scope="module")
def network():
    """Many layers start at zero, and would hide a leak."""
    torch.manual_seed(0)
    network = FlowNetwork(load_preset("flow-debug").task_options(), 20).eval()
    for value in network.parameters():
        value.data += 0.1 * torch.randn_like(value)
    return network


def batch_of(sizes, padding=0):
    """Items with (tokens, patches, reference frames), each drawn from its own seed. The padding is loud noise."""
    longest = np.max(sizes, axis=0) + padding
    items = []
    for own in sizes:
        generator = torch.Generator().manual_seed(sum(own))
        token_mask, mask, reference_mask = (torch.arange(n) < count for n, count in zip(longest, own, strict=True))

        def filled(axis, *shape, own=own, generator=generator):
            real = torch.randn(own[axis], *shape, generator=generator)
            return torch.cat([real, 30 * torch.randn(longest[axis] - own[axis], *shape)])

        tokens = (filled(0).abs() * 8).long() % 20
        reference = filled(2, 80), torch.stack([filled(2), filled(2) > 0], dim=1), reference_mask
        item = (tokens, token_mask, filled(1, 160), mask, mask, filled(1), filled(1), *reference)
        time = torch.rand((), generator=generator)
        items.append((*item, filled(1, 160), time, torch.tensor(sum(own) != 19), filled(0, 3)))
    *fields, noise, time, is_conditioned, prosody_noise = map(torch.stack, zip(*items, strict=True))
    attended = torch.cat([fields[-1][:, ::8] & is_conditioned[:, None], fields[3]], dim=1)
    return FlowBatch(*fields, Draws(noise, time, is_conditioned, prosody_noise, time), Packing.of(attended))


@torch.no_grad()
def first_items_output(network, batch):
    _, path = FlowObjective(network, 0).align(batch, 1)
    text, heard = (
        network.encode_text(batch.tokens, batch.token_mask),
        network.encode_reference(batch.reference, batch.reference_pitch, batch.reference_mask),
    )
    predicted, _ = network.prosody(text, batch.token_mask, heard)
    condition = network.coarse_decoder(text, predicted, path, batch.mask, heard)
    velocity = network.velocity(
        batch.patches, torch.full([len(path)], 0.4), condition, torch.ones(len(path), dtype=bool)
    )
    return predicted.durations[0][batch.token_mask[0]], velocity[0][batch.mask[0]]


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize("item", [(5, 17, 21), (2, 2, 1), (9, 30, 64)])
def test_padding_and_other_items_change_neither_an_items_losses_nor_its_output(network, item, step):
    alone, among = batch_of([item]), batch_of([item, (12, 40, 90), (3, 9, 7)], padding=5)
    with torch.no_grad():
        first, second = (FlowObjective(network, 300).item_losses(batch, step) for batch in (alone, among))
    torch.testing.assert_close(
        {n: x[0] for n, x in second.items()}, {n: x[0] for n, x in first.items()}, rtol=1e-4, atol=1e-4
    )
    torch.testing.assert_close(
        first_items_output(network, among), first_items_output(network, alone), rtol=1e-3, atol=1e-3
    )


@torch.no_grad()
def test_guidance_runs_both_branches_in_one_batch_and_the_free_one_sees_no_text_or_reference(network):
    def speak(batch, cfg_scale):
        text, heard = (
            network.encode_text(batch.tokens, batch.token_mask),
            network.encode_reference(batch.reference, batch.reference_pitch, batch.reference_mask),
        )
        path, ones = torch.arange(12)[None] // 3, torch.ones(1, 4)
        condition = network.coarse_decoder(text, Prosody(3 * ones, ones, ones), path, batch.mask, heard)
        return network.sample(condition, torch.ones(1, 12, 160), 3, cfg_scale)

    first, sizes = batch_of([(4, 12, 30)]), []
    others = [
        first._replace(reference=-first.reference),
        first._replace(tokens=19 - first.tokens),
    ]
    with network.dit.register_forward_hook(lambda _, inputs, __: sizes.append(len(inputs[0]))):
        guided = speak(first, 1.6)
    assert sizes == [2, 2, 2]
    for other in others:
        assert not torch.allclose(guided, speak(other, 1.6), atol=1e-2)
        torch.testing.assert_close(speak(first, 0), speak(other, 0), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_prosody_sees_the_whole_sentence_and_the_references_pitch(network):
    def predicted(batch):
        heard = network.encode_reference(batch.reference, batch.reference_pitch, batch.reference_mask)
        return network.prosody(network.encode_text(batch.tokens, batch.token_mask), batch.token_mask, heard)[0]

    batch = batch_of([(120, 130, 60)])
    other_end = batch.tokens.clone()
    other_end[0, -30:] = 3
    assert abs(predicted(batch._replace(tokens=other_end)).pitch[0, 0] - predicted(batch).pitch[0, 0]) > 1e-4
    higher = batch._replace(reference_pitch=batch.reference_pitch + torch.tensor([1.0, 0.0]))
    assert (predicted(higher).pitch - predicted(batch).pitch).mean() == pytest.approx(1, abs=0.4)


@torch.no_grad()
def test_sampled_prosody_differs_with_its_noise_and_keeps_the_length_and_the_mean_pitch(network):
    expected = Prosody(*(1 + torch.rand(3, 1, 30)))
    features = torch.randn(1, 30, network.sizes.text_width)
    first, second = (network.prosody_sampler.sample(expected, features, torch.randn(1, 30, 3)) for _ in range(2))
    assert (first.pitch - second.pitch).abs().mean() > 0.05 < (first.durations - second.durations).abs().mean()
    torch.testing.assert_close(first.durations.sum(), expected.durations.sum())
    torch.testing.assert_close(first.pitch.mean(), expected.pitch.mean())


@torch.no_grad()
@pytest.mark.parametrize("recipe", [1, 2])
def test_the_order_of_the_references_tokens_matters_only_after_the_first_recipe(network, recipe):
    dit = FlowNetwork(network.sizes, 20, recipe=recipe).dit
    dit.load_state_dict(network.dit.state_dict())
    width = network.sizes.text_width
    inputs = torch.randn(1, 6, 160), torch.randn(1, 6, 160 + width), torch.ones(1, 6, dtype=bool), torch.rand(1)
    tokens, speaker = torch.randn(1, 9, 640), torch.randn(1, width)
    outputs = [dit(*inputs, speaker, (x, torch.ones(1, 9, dtype=bool))) for x in (tokens, tokens.flip(1))]
    assert torch.allclose(*outputs, atol=1e-4) == (recipe == 1)


def test_the_transformer_asks_no_gpu_for_logspace(network, monkeypatch):
    """An Apple GPU has none. The meta device stands in for it."""
    real_logspace = torch.logspace
    devices = []

    def logspace(*arguments, **options):
        result = real_logspace(*arguments, **options)
        devices.append(result.device.type)
        return result

    monkeypatch.setattr(torch, "logspace", logspace)
    sizes = network.sizes
    shapes = [(1, 6, 160), (1, 6, 160 + sizes.text_width), (1, 6), (1,), (1, sizes.text_width), (1, 2, 640), (1, 2)]
    noisy, plan, mask, time, speaker, tokens, token_mask = (torch.ones(shape, device="meta") for shape in shapes)
    copy.deepcopy(network.dit).to("meta")(noisy, plan, mask.bool(), time, speaker, (tokens, token_mask.bool()))
    assert set(devices) == {"cpu"}


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 99))
def test_alignment_search_finds_the_cheapest_path(num_tokens, spare, seed):
    length = num_tokens + spare
    cost = torch.rand(1, length, num_tokens, generator=torch.Generator().manual_seed(seed))
    cuts = itertools.combinations(range(1, length), num_tokens - 1)
    paths = [np.searchsorted(cut, range(length), "right").tolist() for cut in cuts]
    found = monotonic_alignment_search(cost, torch.ones(1, num_tokens, dtype=bool), torch.ones(1, length, dtype=bool))
    assert found[0].tolist() == min(paths, key=lambda path: cost[0, range(length), path].sum())


def plain_search(cost):
    """The textbook search, a patch at a time, on one item's cost [patches, tokens]."""
    total = np.full((len(cost), 1 + cost.shape[1]), np.inf)
    total[0, 1] = cost[0, 0]
    for patch in range(1, len(cost)):
        total[patch, 1:] = np.minimum(total[patch - 1, :-1], total[patch - 1, 1:]) + cost[patch]
    path = [cost.shape[1] - 1]
    for before in total[-2::-1]:
        path.append(path[-1] - int(before[path[-1]] < before[path[-1] + 1]))
    return path[::-1]


def test_the_batched_search_gives_the_textbook_alignment_for_clips_of_up_to_30_s():
    sizes = [(450, 1400), (1, 9), (60, 60), (100, 333)]
    cost = 3 * torch.rand(4, 1410, 455, generator=torch.Generator().manual_seed(0))
    token_mask, mask = (torch.arange(n) < torch.tensor(sizes)[:, axis, None] for axis, n in enumerate((455, 1410)))
    found = monotonic_alignment_search(cost, token_mask, mask)
    for item, (num_tokens, length) in enumerate(sizes):
        assert found[item, :length].tolist() == plain_search(cost[item, :length, :num_tokens].numpy())


def attend_segments(query, key, value, offsets, _key_offsets, max_length, _max_key_length):
    """What `varlen_attn` computes, which has no kernel for a CPU."""
    assert offsets[-1] == len(query) and offsets.diff().max() <= max_length
    segments = zip(*(x.transpose(0, 1).split(offsets.diff().tolist(), dim=1) for x in (query, key, value)), strict=True)
    return torch.cat([torch.nn.functional.scaled_dot_product_attention(*x) for x in segments], dim=1).transpose(0, 1)


def test_packing_and_the_compilers_convolutions_give_the_plain_loss_and_gradient(network, monkeypatch):
    batch = batch_of([(5, 17, 21), (12, 40, 90), (3, 9, 7), (4, 14, 16)], padding=5)
    assert batch.draws.is_conditioned.tolist() == [True, True, False, True]
    objective = FlowObjective(network, 0)

    def loss_and_gradient():
        losses = objective(batch, 1)
        return losses, torch.autograd.grad(sum(losses.values()), list(network.parameters()))

    plain = loss_and_gradient()
    objective.flash_attention = True
    monkeypatch.setattr(attention, "varlen_attn", attend_segments)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(loss_and_gradient(), plain, rtol=1e-3, atol=1e-3)


def test_a_gpus_inverse_stft_is_torchs():
    frames = torch.randn(2, 9, 513, dtype=torch.complex64)
    window = torch.hann_window(1024)
    found = overlap_add(torch.fft.irfft(frames) * window) / overlap_add(window.square().expand(9, -1))
    torch.testing.assert_close(found, waveform(frames))


@pytest.mark.parametrize(("preset", "low", "high"), [("flow-200m", 190e6, 210e6), ("flow-small", 40e6, 50e6)])
def test_a_preset_has_its_size_and_the_forecast_knows_it(preset, low, high):
    options = load_preset(preset).task_options()
    with torch.device("meta"):
        count = sum(value.numel() for value in FlowNetwork(options, 120).parameters())
    assert low < count < high
    assert options.needs(Start()).num_parameters == pytest.approx(count, rel=0.05)


def test_a_vocabulary_grows_without_renumbering_and_refuses_what_it_lacks():
    english = Tokenizer("characters").grown(["en"], "")
    words = [symbols for _, symbols in spell("“Don’t” (go)!", "characters")]
    assert words == ["don't", "go!"]
    with pytest.raises(SwaraError, match="é"):
        english.encode(["café"])
    both = english.grown(["hi"], "é")
    assert both.encode(words) == english.encode(words)
    assert len(both.encode([symbols for _, symbols in spell("café ज़रूर।", "characters")])) == 13


def test_griffin_lim_keeps_the_words_whatever_the_level(clip, hear):
    loud, quiet = (levelled_mel(torch.from_numpy(gain * clip["samples"])) for gain in (1, 0.5))
    assert (loud - quiet).abs().mean() < 0.01
    made = griffin_lim(quiet, torch.Generator().manual_seed(0))
    assert (levelled_mel(made) - loud).abs().mean() < 0.06
    assert hear(finish(made.numpy())) == hear(clip["samples"])
