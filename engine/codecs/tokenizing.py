"""Turns a corpus into codec tokens. Running it again goes on where it stopped, on any number of ranks."""

import contextlib
import dataclasses
import io
import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from engine.audio.io.decode import TooLong
from engine.audio.spec import Samples
from engine.codecs.codec import Codec, load_codec
from engine.codecs.journal import Entry, Journal
from engine.codecs.manifest import claim_folder, token_path, write_manifest
from engine.codecs.options import TokenOptions
from engine.codecs.sources import Clip, IndexedSource, StreamedSource, open_source
from engine.errors import Cancelled, SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.runtime.ranks import Ranks
from engine.storage.atomic import write_bytes

_LOT_BATCHES = 4  # This many batches' worth of clips are read together, so that like lengths can be batched.
_NUM_READERS = 4
_HEADER_SLACK_S = 0.5  # A header's length can be a little over the true one.


@dataclass(frozen=True)
class Outcome:
    num_clips: int
    num_speakers: int
    hours: float
    skipped: dict[str, int]
    audio_s_per_s: float  # Of what was encoded this time.

    def describe(self, out: Path) -> str:
        causes = "; ".join(f"{count:,} {cause}" for cause, count in self.skipped.items())
        rate = f" Encoding ran at {self.audio_s_per_s:,.1f} times real time." if self.audio_s_per_s else ""
        speakers = f"{self.num_speakers:,} speaker{'s' * (self.num_speakers != 1)}"
        held = f"{out} has {self.num_clips:,} clips of {speakers}, {self.hours:,.2f} hours."
        return held + rate + (f" Skipped: {causes}." if causes else "")


def tokenize(given: str, out: Path, options: TokenOptions, ranks: Ranks, progress: Progress) -> Outcome | None:
    """Ranks other than the first return None."""
    if (folder := Path(options.model).expanduser()).is_dir() and options.model:
        options = dataclasses.replace(options, model=str(folder.resolve()))
    source = open_source(given, options, progress_span(progress, 0.0, 0.02), ranks)
    codec, journal = load_codec(options.codec, options.model, progress), Journal(out, ranks.rank)
    with contextlib.ExitStack() as held:

        def begin() -> None:
            claim_folder(out, {"source": source.name, "sample_rate": codec.sample_rate, **options.fixed()})
            try:
                held.enter_context(FileLock(out / ".lock", timeout=0))
            except Timeout as error:
                raise SwaraError(f"{out} is being tokenised into already. Wait for that to end.") from error
            journal.start_pass()

        ranks.decide(begin)
        rate = _encode_all(source, _Encoder(codec, out, options, journal), ranks, progress_span(progress, 0.02, 1.0))
        if not ranks.is_first:
            return None
        journal.merge()
        num_clips, num_speakers, hours, skipped = write_manifest(out, journal, options.min_speaker_hours)
    skipped.update({"bad row or missing file": source.num_bad_rows})
    outcome = Outcome(num_clips, num_speakers, hours, dict((+skipped).most_common()), rate)
    if not num_clips:
        raise SwaraError(f"No clip was kept. {outcome.describe(out)}")
    return outcome


class _Encoder:
    def __init__(self, codec: Codec, out: Path, options: TokenOptions, journal: Journal) -> None:
        self.codec, self.out, self.options, self.journal = codec, out, options, journal

    def take(self, clips: list[Clip]) -> tuple[int, float]:
        """Return how many are kept, and the seconds that had to be encoded. Tokens are on disk before their entry."""
        earlier = self.journal.earlier(clip.entry.key for clip in clips)
        with ThreadPoolExecutor(_NUM_READERS) as pool:
            read = list(pool.map(lambda clip: self._read(clip, earlier.get(clip.entry.key)), clips))
        entries, new = [entry for entry, samples in read if samples is None], [x for x in read if x[1] is not None]
        encoded = self.codec.encode([samples for _, samples in new if samples is not None], self.options.batch_size)
        for (entry, _), tokens in zip(new, encoded, strict=True):
            np.save(file := io.BytesIO(), np.ascontiguousarray(tokens), allow_pickle=False)
            write_bytes(self.out / token_path(entry.key), file.getvalue())
            entries.append(entry._replace(num_codebooks=tokens.shape[0], num_tokens=tokens.shape[1]))
        self.journal.record(entries, (clip.entry.shard for clip in clips if clip.ends_shard))
        return sum(not entry.cause for entry in entries), sum(entry.duration_s for entry, _ in new)

    def _read(self, clip: Clip, earlier: Entry | None) -> tuple[Entry, Samples | None]:
        entry, options = clip.entry, self.options
        if entry.cause or clip.read is None:
            return entry, None
        if (
            earlier
            and earlier.stamp == entry.stamp
            and earlier.num_tokens
            and (self.out / token_path(entry.key)).exists()
        ):
            sizes = {name: getattr(earlier, name) for name in ("duration_s", "num_tokens", "num_codebooks")}
            return entry._replace(**sizes), None
        try:
            recording = clip.read(self.codec.sample_rate, options.max_duration_s + _HEADER_SLACK_S)
        except SwaraError as error:
            return entry._replace(cause="too long" if isinstance(error, TooLong) else "unreadable"), None
        causes = {
            "unreadable": recording.truncated or not len(recording.samples),
            "too short": recording.duration_s < options.min_duration_s,
            "too long": recording.duration_s > options.max_duration_s,
        }
        cause = next((cause for cause, holds in causes.items() if holds), "")
        return entry._replace(cause=cause, duration_s=recording.duration_s), None if cause else recording.samples


def _encode_all(source: IndexedSource | StreamedSource, encoder: _Encoder, ranks: Ranks, progress: Progress) -> float:
    """Ranks meet after each lot, to share what is left of `max_samples` and to stop together."""
    options, started = encoder.options, time.perf_counter()
    clips: Iterator[Clip] = source.clips(ranks, encoder.journal)
    has_more, kept, encoded_s, fraction = [True] * ranks.world_size, 0, 0.0, 0.0
    while any(has_more) and not 0 < options.max_samples <= kept:
        wanted = _LOT_BATCHES * options.batch_size * has_more[ranks.rank]
        if options.max_samples:
            turns = range(sum(has_more[: ranks.rank]), options.max_samples - kept, sum(has_more))
            wanted, fraction = min(wanted, len(turns)), max(fraction, kept / options.max_samples)
        lot, taken, failure = [], (0, 0.0), None
        try:
            rate = f", {encoded_s / (time.perf_counter() - started):,.1f} times real time" if encoded_s else ""
            progress(fraction, f"Tokenising: {kept:,} clips so far{rate}")
            lot = list(itertools.islice(clips, wanted))
            taken, fraction = encoder.take(lot), source.share_done(lot[-1].entry) if lot else fraction
        except SwaraError as error:
            failure = error
        own = [rank == ranks.rank and has_more[rank] and len(lot) == wanted for rank in range(ranks.world_size)]
        count, seconds, failed, stopped, *more = ranks.sum(
            [*taken, bool(failure), isinstance(failure, Cancelled), *own]
        )
        if failed:
            raise failure or (
                Cancelled() if stopped else SwaraError("Another rank failed. Its output names the cause.")
            )
        has_more, kept, encoded_s = list(map(bool, more)), kept + int(count), encoded_s + seconds
    return encoded_s / (time.perf_counter() - started)
