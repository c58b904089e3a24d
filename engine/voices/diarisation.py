"""Speaker diarisation (diarization): finds whether several people talk, and which speech is the main one's.

No speaker embedding model takes part. Speech is cut into pieces that are short enough to hold one voice. Those are
compared by the means of their frames, whitened by the covariance within pieces (WCCN): what changes from one sound to
the next then counts little, and what stays with a person counts much. MFCCs are cheap enough for an hour, and propose
two clusters. An early layer of wav2vec2, which depends less on the microphone and more on the voice, has to agree.
"""

import math

import numpy as np
import torch
from scipy import fft, linalg, ndimage

from engine.audio.analysis.activity import Span
from engine.audio.analysis.measures import LEVEL_FRAME, at_level, frame_levels_db
from engine.audio.analysis.mel import mel_filters, spectrum
from engine.audio.denoise import denoise
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.recognition.wav2vec2 import FRAME_S, load_wav2vec2
from engine.runtime.progress import Progress, ignore_progress

_MAX_PIECE_S = 2.0
_MIN_CUT_S = 0.7

_MIN_PIECE_S = 0.4
_MIN_GROUP_S = 2.2
_MAX_SPLITS = 4
_FFT_SIZE = 1024
_NUM_MELS = 80
_NUM_MELS_USED = 70  # Up to 8 kHz, which nearly every recording holds.
_NUM_CEPSTRA = 31
_ACTIVE_RANGE = 6.5  # Nats of power, or 28 dB.
_CEPSTRAL_SHRINKAGE = 0.1
_LAYER_SHRINKAGE = 1.0
_PIECES_HEARD = 8  # Of each group, by wav2vec2.
# Cepstra set one person's groups about 0.12 apart, and two people's about 1. A change of microphone can do as much,
# so they count only up to a limit. For wav2vec2 the figures are 0.03 and 0.3.
_MIN_CEPSTRAL_EVIDENCE = 0.18
_MAX_CEPSTRAL_EVIDENCE = 0.6
_MIN_EVIDENCE = 0.045
_LEVEL_DB = -25.0
_SIMILAR_SNR_DB = 5.0
_CLEAN_SNR_DB = 30.0
_STEP = "Checking who is talking"


def find_other_speakers(samples: Samples, speech: list[Span], progress: Progress = ignore_progress) -> list[Span]:
    """Return the pieces of `speech` that are not said by the person who talks most."""
    pieces = split_speech(samples, speech)
    long_pieces = [(start, end) for start, end in pieces if end - start >= _MIN_PIECE_S]
    sounds = [samples[to_samples(start) : to_samples(end)] for start, end in long_pieces]
    cepstra = []
    for number, sound in enumerate(sounds):
        if number % 100 == 0:
            progress(0.5 * number / len(sounds), _STEP)
        cepstra.append(_cepstra(sound))
    lengths_s = np.array([end - start for start, end in long_pieces])

    groups = [np.arange(len(sounds))]
    for number in range(_MAX_SPLITS):
        progress(0.5 + 0.5 * number / _MAX_SPLITS, _STEP)
        largest = groups[-1]
        is_other = _split_speakers([sounds[i] for i in largest], [cepstra[i] for i in largest], lengths_s[largest])
        if is_other is None:
            break
        groups[-1:] = [largest[is_other], largest[~is_other]]
        groups.sort(key=lambda group: lengths_s[group].sum())
    if len(groups) == 1:
        return []
    # A piece that is too short to judge goes with the one nearest to it.
    starts, ends = np.array(long_pieces).T
    main = set(groups[-1].tolist())
    return [(start, end) for start, end in pieces if np.maximum(starts - end, start - ends).argmin() not in main]


def _split_speakers(sounds: list[Samples], cepstra: list[np.ndarray], lengths_s: np.ndarray) -> np.ndarray | None:
    """Return a mask that parts the pieces of two people, or None if one person says them all."""
    if len(sounds) < 4:
        return None
    points = _whitened_means(cepstra, _CEPSTRAL_SHRINKAGE)
    is_other = _best_division(points, lengths_s)
    if is_other is None:
        return None
    gap, scatter = _gap_and_scatter(points, lengths_s, is_other)
    cepstral_evidence = min(gap / math.sqrt(scatter), _MAX_CEPSTRAL_EVIDENCE)
    if cepstral_evidence < _MIN_CEPSTRAL_EVIDENCE:
        return None
    first, second = (_evenly_spaced(np.flatnonzero(side)) for side in (is_other, ~is_other))
    heard = np.concatenate([first, second])
    compared = _with_matched_noise([sounds[index] for index in first], [sounds[index] for index in second])
    points = _whitened_means([_voice_features(sound) for sound in compared], _LAYER_SHRINKAGE)
    gap, scatter = _gap_and_scatter(points, lengths_s[heard], is_other[heard])
    return is_other if cepstral_evidence * gap / scatter > _MIN_EVIDENCE else None


def _with_matched_noise(first: list[Samples], second: list[Samples]) -> list[Samples]:
    """Return the sounds of two groups, with the background of the noisier one added to the other.

    Otherwise a fan that is switched on would make two people of one.
    """
    groups = [first, second]
    joined = [at_level(np.concatenate(group), _LEVEL_DB) for group in groups]
    denoised = [denoise(samples) for samples in joined]
    noisier, cleaner = np.argsort([each.snr_db for each in denoised])
    if denoised[noisier].snr_db < min(denoised[cleaner].snr_db - _SIMILAR_SNR_DB, _CLEAN_SNR_DB):
        background = np.resize(joined[noisier] - denoised[noisier].samples, len(joined[cleaner]))
        edges = np.cumsum([len(sound) for sound in groups[cleaner]])[:-1]
        groups[cleaner] = np.split(joined[cleaner] + background, edges)
    return groups[0] + groups[1]


def _evenly_spaced(indices: np.ndarray) -> np.ndarray:
    """Return at most `_PIECES_HEARD` of the indices, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(len(indices), _PIECES_HEARD)).round().astype(int)]


def _active_mels(sound: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return mel powers at wav2vec2's frame rate, [frames, mels], and which frames are loud enough to be speech."""
    frames = spectrum(torch.from_numpy(sound), _FFT_SIZE, to_samples(FRAME_S))
    mels = (frames.abs().square() @ mel_filters(_FFT_SIZE, _NUM_MELS)).numpy() + 1e-12
    levels = np.log(mels.sum(axis=1))
    return mels, levels > np.quantile(levels, 0.9) - _ACTIVE_RANGE


def _cepstra(sound: Samples) -> np.ndarray:
    """Return the MFCCs of the speech, without c0: [frames, cepstra]. The higher ones also show its pitch."""
    mels, is_active = _active_mels(sound)
    return fft.dct(np.log(mels[is_active, :_NUM_MELS_USED]), norm="ortho")[:, 1 : 1 + _NUM_CEPSTRA]


def _voice_features(sound: Samples) -> np.ndarray:
    features = load_wav2vec2().early_features(sound).numpy()
    return features[_active_mels(sound)[1][: len(features)]]


def _whitened_means(pieces: list[np.ndarray], shrinkage: float) -> np.ndarray:
    """Return the mean of each piece's frames, in units of the spread within pieces: [pieces, features]."""
    means = np.stack([frames.mean(axis=0) for frames in pieces])
    deviations = np.concatenate([frames - mean for frames, mean in zip(pieces, means, strict=True)])
    covariance = deviations.T @ deviations / len(deviations)
    covariance += np.diag(shrinkage * np.diag(covariance) + 1e-8)
    whitened = linalg.solve_triangular(np.linalg.cholesky(covariance), means.T, lower=True).T
    return whitened.astype(np.float64) / math.sqrt(means.shape[1])


def _best_division(points: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """Bisect the points along whichever of two PCA axes explains more variance. Return a mask of one cluster."""
    centred = points - np.average(points, axis=0, weights=weights)
    _, axes = np.linalg.eigh((centred.T * weights) @ centred)
    best_variance = 0.0
    best = None
    for axis in axes.T[-2:]:
        order = np.argsort(centred @ axis)
        below = np.cumsum(weights[order])[:-1]
        above = weights.sum() - below
        sums = np.cumsum((centred * weights[:, None])[order], axis=0)[:-1]
        variances = np.square(sums).sum(axis=1) / (below * above)
        variances[np.minimum(below, above) < _MIN_GROUP_S] = 0  # That is at least two pieces.
        if variances.max() > best_variance:
            best_variance = variances.max()
            best = np.isin(np.arange(len(points)), order[: variances.argmax() + 1])
    return best


def _gap_and_scatter(points: np.ndarray, weights: np.ndarray, is_other: np.ndarray) -> tuple[float, float]:
    """Return how much larger the mean squared distance is between two groups than within them, and the latter."""
    centres = []
    between = 0.0
    within = 0.0
    for side in (is_other, ~is_other):
        shares = weights[side] / weights[side].sum()
        centres.append(shares @ points[side])
        variance = shares @ np.square(points[side] - centres[-1]).sum(axis=1)
        between += variance
        within += variance / (1 - shares @ shares)  # A piece is not compared with itself.
    between += np.square(centres[0] - centres[1]).sum()
    return float(between - within), float(within) + 1e-9


def split_speech(samples: Samples, speech: list[Span]) -> list[Span]:
    """Cut each long span at its quietest moments, where one person is likeliest to give way to another."""
    pieces = []
    for start, end in speech:
        while end - start > _MAX_PIECE_S:
            cut = _quietest_s(samples, start + _MIN_CUT_S, min(start + _MAX_PIECE_S, end - _MIN_CUT_S))
            pieces.append((start, cut))
            start = cut
        pieces.append((start, end))
    return pieces


def _quietest_s(samples: Samples, start_s: float, end_s: float) -> float:
    levels = ndimage.uniform_filter1d(frame_levels_db(samples[to_samples(start_s) : to_samples(end_s)])[:-1], 5)
    return start_s + (int(np.argmin(levels)) + 0.5) * LEVEL_FRAME / SAMPLE_RATE
