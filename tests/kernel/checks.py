"""What every build of the kernel must get right."""

import torch

from engine.kernel import blocks, calls, products, recurrent

# By the bits of a factor. Integer products are good to about 70 dB and 32 dB.
ERRORS = {32: 1e-5, 16: 1e-3, 8: 4e-2}


def relative_error(found, wanted):
    return float(torch.as_tensor(found - wanted).detach().norm() / torch.as_tensor(wanted).detach().norm())


def error_for(bits):
    return ERRORS[calls.instructions().bits_for(bits)]


def check_convolution(length, taps, dilation, bits, channels=128):
    generator = torch.Generator().manual_seed(length)
    shapes = [(length, channels), (length, channels), (channels, channels, taps), [channels], (3, channels)]
    x, added, weight, bias, activation = (torch.randn(*shape, generator=generator) for shape in shapes)
    scale, shift, alpha = activation.mul_(2)
    z = (x * scale + shift).requires_grad_()
    activated = z + (alpha * z).sin() ** 2 / alpha
    plain = torch.conv1d(activated.T, weight, bias, 1, taps // 2 * dilation, dilation).T + added
    packed = products.pack(blocks.spectra(weight), bits)
    found, sums = blocks.convolve(x, packed, taps, dilation, bias, activation, added)
    assert relative_error(found, plain) < error_for(bits) * (1 if length > 100 else 3)
    assert relative_error(sums, torch.stack([found.sum(dim=0), found.square().sum(dim=0)])) < ERRORS[32]
    assert relative_error(blocks.measure(found), sums) < ERRORS[32]
    assert relative_error(blocks.activate(x, activation), activated) < ERRORS[32]
    (gradient,) = torch.autograd.grad(activated, z, added)
    sums = blocks.apply_slope(x, activation, added)
    assert relative_error(added, gradient) < ERRORS[32]
    assert relative_error(sums, torch.stack([gradient.sum(dim=0), (gradient * x).sum(dim=0)])) < 10 * ERRORS[32]


def check_product(rows, width, columns, bits):
    generator = torch.Generator().manual_seed(rows)
    x, weight, bias = (torch.randn(*s, generator=generator) for s in [(rows, width), (columns, width), [columns]])
    found = products.multiply(x, products.pack(weight, bits), columns, bias)
    scale = x.norm(dim=1, keepdim=True) * weight.norm(dim=1) / width**0.5 + bias.abs()
    assert ((found - (x @ weight.T + bias)) / scale).abs().max() < 3 * error_for(bits)


def check_extremes(bits):
    """Rows of any size neither overflow nor spoil each other."""
    places = torch.arange(3000)
    # The largest sums, of a whole word and of each of its halves, and the largest single factor and pair.
    shapes = [
        places >= 0,
        places == 7,
        *(places // n % 2 == 0 for n in (8, 16, 32)),
        *(places % n == 0 for n in (4, 8)),
    ]
    shapes = torch.stack(shapes).float()
    x = torch.cat([size * shapes for size in (1e-12, 1.0, -1e12, 0.0, torch.nan)])
    found = products.multiply(x, products.pack(shapes, bits), len(shapes))
    torch.testing.assert_close(found, x @ shapes.T, rtol=max(3e-3, 2 * error_for(bits)), atol=0, equal_nan=True)


def check_lstm(frames, gain=1.0):
    torch.manual_seed(frames)
    lstm, x = torch.nn.LSTM(70, 128, bidirectional=True).requires_grad_(False), gain * torch.randn(frames, 70)
    assert relative_error(recurrent.bilstm(x, lstm.all_weights), lstm(x)[0]) < error_for(16) * gain**0.5


def check_build():
    check_lstm(40)
    for bits in (8, 16):
        check_convolution(300, 3, 1, bits)
        check_convolution(700, 11, 3, bits)
        check_convolution(150, 7, 5, bits, channels=256)
        check_product(200, 175, 90, bits)
        check_extremes(bits)
