import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.kernel import blocks, calls, products, torch_blocks
from tests.kernel.checks import FLOAT_ERROR, INTEGER_ERROR, check_convolution, check_product, relative_error

convolutions = given(st.integers(1, 4000), st.sampled_from([3, 7, 11]), st.sampled_from([1, 3, 5]))


@pytest.fixture(scope="module")
def integers(compiled):
    if calls.layout().factor != torch.int16:
        pytest.skip("needs AVX2")


@settings(max_examples=40)
@convolutions
def test_the_compiled_convolution_is_the_plain_one(compiled, length, taps, dilation):
    check_convolution(blocks, length, taps, dilation, INTEGER_ERROR)


@pytest.mark.parametrize("has_onednn", [True, False])
@settings(max_examples=15)
@convolutions
def test_the_convolution_in_torch_is_the_plain_one(has_onednn, length, taps, dilation):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", has_onednn)
        check_convolution(torch_blocks, length, taps, dilation, FLOAT_ERROR)


@given(st.integers(1, 900), st.integers(1, 200), st.integers(1, 150))
def test_a_product_of_any_shape_is_the_plain_one(compiled, rows, width, columns):
    check_product(rows, width, columns, INTEGER_ERROR)


def test_rows_of_any_size_neither_overflow_nor_spoil_each_other(compiled):
    shapes = torch.stack([torch.ones(3000), torch.eye(3000)[7]])  # The largest sum, and the largest single factor.
    x = torch.cat([size * shapes for size in (1e-12, 1.0, -1e12, 0.0, torch.nan)])
    found = products.multiply(x, products.pack(shapes), 2)
    torch.testing.assert_close(found, x @ shapes.T, rtol=3e-3, atol=0, equal_nan=True)


@pytest.mark.parametrize(("taps", "stride", "padding"), [(1, 1, 0), (3, 1, 1), (3, 2, 0), (12, 6, 3)])
def test_a_convolution_and_its_gradient_are_the_plain_ones(integers, taps, stride, padding):
    generator = torch.Generator().manual_seed(taps)
    x, weight, bias = (torch.randn(*s, generator=generator) for s in [(101, 50), (70, 50, taps), [70]])
    plain = torch.conv1d(x.requires_grad_().T, weight, bias, stride, padding).T
    found = products.convolve(x, weight, bias, stride, padding)
    assert FLOAT_ERROR < relative_error(found, plain) < INTEGER_ERROR
    slope = torch.randn(plain.shape, generator=generator)
    assert relative_error(*(torch.autograd.grad(y, x, slope)[0] for y in (found, plain))) < INTEGER_ERROR


def test_a_layer_follows_its_weights_when_they_change_or_are_trained(integers):
    layer = products.Linear(64, 64, bias=False).requires_grad_(False)
    x = torch.ones(2, 3, 64)
    before = layer(x)
    layer.weight.neg_()
    assert relative_error(layer(x), -before) < INTEGER_ERROR
    layer.requires_grad_()(x).sum().backward()
    assert layer.weight.grad.eq(6).all()


def test_a_tensor_that_c_would_misread_is_refused(compiled):
    with pytest.raises(ValueError, match="cannot take x"):
        blocks.measure(torch.zeros(64, 64).T)
    with pytest.raises(ValueError, match="cannot take out"):
        blocks.activate(torch.zeros(9, 64), torch.ones(3, 64), torch.zeros(8, 64))
    with pytest.raises(ValueError, match="not those of 64 channels and 11 taps"):
        blocks.convolve(torch.zeros(9, 64), blocks.pack(torch.zeros(64, 64, 3)), 11, 1)
    with pytest.raises(ValueError, match="cannot multiply"):
        products.multiply(torch.zeros(2, 99), products.pack(torch.zeros(64, 64)), 64)
