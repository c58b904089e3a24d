"""What every build of the kernel, and its twin in torch, must get right."""

import torch

from engine.kernel import products

# Integer products are good to about 70 dB.
INTEGER_ERROR = 1e-3
FLOAT_ERROR = 1e-5


def relative_error(found, wanted):
    return float(torch.as_tensor(found - wanted).detach().norm() / torch.as_tensor(wanted).detach().norm())


def check_convolution(backend, length, taps, dilation, error):
    generator = torch.Generator().manual_seed(length)
    x, added, weight, bias = (torch.randn(*s, generator=generator) for s in [(length, 64)] * 2 + [(64, 64, taps), [64]])
    scale, shift, alpha = activation = 2 * torch.randn(3, 64, generator=generator)
    z = (x * scale + shift).requires_grad_()
    activated = z + (alpha * z).sin() ** 2 / alpha
    plain = torch.conv1d(activated.T, weight, bias, 1, taps // 2 * dilation, dilation).T + added
    found, sums = backend.convolve(x, backend.pack(weight), taps, dilation, bias, activation, added)
    assert relative_error(found, plain) < error
    assert relative_error(sums, torch.stack([plain.sum(dim=0), plain.square().sum(dim=0)])) < error
    assert relative_error(backend.measure(found), sums) < FLOAT_ERROR
    assert relative_error(backend.activate(x, activation), activated) < FLOAT_ERROR
    (gradient,) = torch.autograd.grad(activated, z, added)
    sums = backend.apply_slope(x, activation, added)
    assert relative_error(added, gradient) < FLOAT_ERROR
    assert relative_error(sums, torch.stack([gradient.sum(dim=0), (gradient * x).sum(dim=0)])) < 10 * FLOAT_ERROR


def check_product(rows, width, columns, error):
    generator = torch.Generator().manual_seed(rows)
    x, weight, bias = (torch.randn(*s, generator=generator) for s in [(rows, width), (columns, width), [columns]])
    found = products.multiply(x, products.pack(weight), columns, bias)
    scale = x.norm(dim=1, keepdim=True) * weight.norm(dim=1) / width**0.5 + bias.abs()
    assert ((found - (x @ weight.T + bias)) / scale).abs().max() < 3 * error
