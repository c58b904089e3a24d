import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.kernel import blocks, calls, products
from engine.kernel.code.fft import irfft, rfft
from tests.kernel.checks import ERRORS, check_convolution, check_lstm, check_product, relative_error

any_bits = st.sampled_from([8, 16])


@pytest.fixture(scope="module")
def integers():
    if 16 not in calls.instructions().integers:
        pytest.skip("needs AVX2")


@given(st.sampled_from([2, 4, 16, 64]).flatmap(lambda n: st.lists(st.floats(-9, 9), min_size=n, max_size=n)))
def test_the_fft_runs_on_plain_numbers_too(signal):
    first, *others, last = np.fft.rfft(signal)
    wanted = [first.real, last.real, *(part for x in others for part in (x.real, x.imag))]
    assert rfft(signal) == pytest.approx(wanted, abs=1e-9)
    assert irfft(wanted) == pytest.approx([len(signal) * x for x in signal], abs=1e-9)


@settings(max_examples=40)
@given(st.integers(1, 3000), st.sampled_from([3, 7, 11]), st.sampled_from([1, 3, 5]), any_bits)
def test_the_compiled_convolution_is_the_plain_one(length, taps, dilation, bits):
    check_convolution(length, taps, dilation, bits)


@given(st.integers(1, 900), st.integers(1, 400), st.integers(1, 150), any_bits)
def test_a_product_of_any_shape_is_the_plain_one(rows, width, columns, bits):
    check_product(rows, width, columns, bits)


@settings(max_examples=15)
@given(st.integers(1, 300), st.sampled_from([1.0, 30.0, 1000.0]))
def test_the_compiled_lstm_is_the_plain_one_even_with_saturated_gates(frames, gain):
    check_lstm(frames, gain)


@pytest.mark.parametrize(("taps", "stride", "padding"), [(1, 1, 0), (3, 1, 1), (3, 2, 0), (12, 6, 3)])
def test_a_convolution_and_its_gradient_are_the_plain_ones(integers, taps, stride, padding):
    generator = torch.Generator().manual_seed(taps)
    x, weight, bias = (torch.randn(*s, generator=generator) for s in [(101, 50), (70, 50, taps), [70]])
    plain = torch.conv1d(x.requires_grad_().T, weight, bias, stride, padding).T
    found = products.convolve(x, weight, bias, stride, padding)
    assert ERRORS[32] < relative_error(found, plain) < ERRORS[16]
    slope = torch.randn(plain.shape, generator=generator)
    assert relative_error(*(torch.autograd.grad(y, x, slope)[0] for y in (found, plain))) < ERRORS[16]


def test_a_layer_follows_its_weights_when_they_change_or_are_trained(integers):
    layer = products.Linear(64, 64, bias=False).requires_grad_(False)
    x = torch.ones(2, 3, 64)
    before = layer(x)
    layer.weight.neg_()
    assert relative_error(layer(x), -before) < ERRORS[16]
    layer.requires_grad_()(x).sum().backward()
    assert layer.weight.grad.eq(6).all()


def test_a_channels_first_convolution_is_the_plain_one(integers):
    torch.manual_seed(0)
    layer, x = torch.nn.Conv1d(40, 50, 7, padding=3).requires_grad_(False), torch.randn(1, 40, 90)
    plain = layer(x)
    products.use_kernel(layer, with_convolutions=True)
    assert ERRORS[32] < relative_error(layer(x), plain) < ERRORS[16]


def test_a_tensor_that_the_kernel_would_misread_is_refused():
    with pytest.raises(ValueError, match="cannot take x"):
        blocks.measure(torch.zeros(64, 64).T)
    with pytest.raises(ValueError, match="cannot take out"):
        blocks.activate(torch.zeros(9, 64), torch.ones(3, 64), torch.zeros(8, 64))
    with pytest.raises(ValueError, match="not those of 128 channels and 11 taps"):
        blocks.convolve(torch.zeros(9, 128), products.pack(blocks.spectra(torch.zeros(128, 128, 3))), 11, 1)
    with pytest.raises(ValueError, match="cannot multiply"):
        products.multiply(torch.zeros(2, 99), products.pack(torch.zeros(64, 64)), 64)
