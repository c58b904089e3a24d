"""Turns a corpus into codec tokens. Running it again resumes where it stopped, on any number of ranks."""

import contextlib
import dataclasses
import io
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from engine.audio.io.decode import TooLong
from engine.audio.spec import Recording, Samples
from engine.codecs.codec import Codec, load_codec
from engine.codecs.manifest import Entry, Journal, claim_folder, token_path, write_manifest
from engine.codecs.options import TokenOptions
from engine.codecs.sources import Clip, IndexedSource, StreamedSource, open_source
from engine.errors import Cancelled, SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.runtime.ranks import Ranks
from engine.storage.atomic import replacing
from engine.storage.holds import holding
from engine.text.quoting import counted

_BATCHES_PER_ROUND = 4  # This many batches' worth of clips are read together, so that like lengths share a batch.
_NUM_READERS = 4
_HEADER_SLACK_S = 0.5  # A header's length can be a little over the true one.


@dataclass(frozen=True)
class TokenizingResult:
    """What the folder holds once tokenising has ended."""

    num_clips: int
    num_speakers: int
    hours: float
    skipped: dict[str, int]
    audio_s_per_s: float  # Of what was encoded this time.

    def describe(self, out: Path) -> str:
        speakers = counted(self.num_speakers, "speaker")
        sentences = [f"{out} has {self.num_clips:,} clips of {speakers}, {self.hours:,.2f} hours."]
        if self.audio_s_per_s:
            sentences.append(f"Encoding ran at {self.audio_s_per_s:,.1f} times real time.")
        if self.skipped:
            causes = "; ".join(f"{count:,} {cause}" for cause, count in self.skipped.items())
            sentences.append(f"Skipped: {causes}.")
        return " ".join(sentences)


def tokenize(given: str, out: Path, options: TokenOptions, ranks: Ranks, progress: Progress) -> TokenizingResult | None:
    """Write the tokens of the corpus `given` into `out`, with their manifest. Ranks after the first return None."""
    model_folder = Path(options.model).expanduser()
    if options.model and model_folder.is_dir():
        options = dataclasses.replace(options, model=str(model_folder.resolve()))
    source = open_source(given, options, progress_span(progress, 0.0, 0.02), ranks)
    codec = load_codec(options.codec, options.model, progress)
    journal = Journal(out, ranks.rank)
    with contextlib.ExitStack() as held:
        if isinstance(source, IndexedSource):
            held.enter_context(holding(source.dataset.folder, "tokenising"))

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
        speakers, skipped = write_manifest(out, journal, options.min_speaker_hours)
    if source.num_bad_rows:
        skipped["bad row or missing file"] = source.num_bad_rows
    result = TokenizingResult(
        num_clips=sum(speaker.num_clips for speaker in speakers),
        num_speakers=len(speakers),
        hours=sum(speaker.hours for speaker in speakers),
        skipped=dict(skipped.most_common()),
        audio_s_per_s=rate,
    )
    if not result.num_clips:
        raise SwaraError(f"No clip was kept. {result.describe(out)}")
    return result


@dataclass(frozen=True)
class _Encoder:
    codec: Codec
    out: Path
    options: TokenOptions
    journal: Journal

    def encode(self, clips: list[Clip]) -> tuple[int, float]:
        """Write the clips' tokens, then their entries. Return how many are kept, and the seconds that were encoded."""
        earlier = self.journal.earlier(clip.entry.key for clip in clips)
        with ThreadPoolExecutor(_NUM_READERS) as pool:
            decoded = list(pool.map(lambda clip: self._read(clip, earlier.get(clip.entry.key)), clips))
        entries = [entry for entry, samples in decoded if samples is None]
        new = [(entry, samples) for entry, samples in decoded if samples is not None]
        encoded = self.codec.encode([samples for _, samples in new], self.options.batch_size)
        for (entry, _), tokens in zip(new, encoded, strict=True):
            file = io.BytesIO()
            np.save(file, np.ascontiguousarray(tokens), allow_pickle=False)
            with replacing(self.out / token_path(entry.key), remember=False) as partial:
                partial.write_bytes(file.getvalue())
            entries.append(entry._replace(num_codebooks=tokens.shape[0], num_tokens=tokens.shape[1]))
        self.journal.record(entries, [clip.entry.shard for clip in clips if clip.ends_shard])
        num_kept = sum(not entry.cause for entry in entries)
        return num_kept, sum(entry.duration_s for entry, _ in new)

    def _read(self, clip: Clip, earlier: Entry | None) -> tuple[Entry, Samples | None]:
        """Return a clip's entry, and its samples if it has to be encoded."""
        entry = clip.entry
        if entry.cause or clip.read is None:
            return entry, None
        if earlier and earlier.stamp == entry.stamp and self._has_tokens(earlier):
            reused = entry._replace(
                duration_s=earlier.duration_s, num_tokens=earlier.num_tokens, num_codebooks=earlier.num_codebooks
            )
            return reused, None
        try:
            recording = clip.read(self.codec.sample_rate, self.options.max_duration_s + _HEADER_SLACK_S)
        except TooLong:
            return entry._replace(cause="too long"), None
        except SwaraError:
            return entry._replace(cause="unreadable"), None
        entry = entry._replace(cause=self._why_skipped(recording), duration_s=recording.duration_s)
        return entry, None if entry.cause else recording.samples

    def _has_tokens(self, entry: Entry) -> bool:
        return entry.num_tokens > 0 and (self.out / token_path(entry.key)).exists()

    def _why_skipped(self, recording: Recording) -> str:
        if recording.truncated or not len(recording.samples):
            return "unreadable"
        if recording.duration_s < self.options.min_duration_s:
            return "too short"
        if recording.duration_s > self.options.max_duration_s:
            return "too long"
        return ""


@dataclass
class _Round:
    """What one rank did in a round."""

    num_kept: int = 0
    encoded_s: float = 0.0
    has_more: bool = False
    failure: SwaraError | None = None


def _encode_all(source: IndexedSource | StreamedSource, encoder: _Encoder, ranks: Ranks, progress: Progress) -> float:
    """Encode this rank's clips in rounds, and return the seconds of audio that all ranks encoded each second.

    Ranks synchronise after each round, to share what is left of `max_samples` and to stop together.
    """
    max_samples = encoder.options.max_samples
    started = time.perf_counter()
    clips = source.clips(ranks, encoder.journal)
    has_more = [True] * ranks.world_size
    total_kept = 0
    total_s = 0.0
    fraction = 0.0
    while any(has_more) and (not max_samples or total_kept < max_samples):
        num_wanted = _round_size(encoder.options, total_kept, has_more, ranks.rank)
        if max_samples:
            fraction = max(fraction, total_kept / max_samples)
        message = f"Tokenising: {total_kept:,} clips so far"
        if total_s:
            message += f", {total_s / (time.perf_counter() - started):,.1f} times real time"

        own = _Round()
        try:
            progress(fraction, message)
            taken = list(itertools.islice(clips, num_wanted))
            own.num_kept, own.encoded_s = encoder.encode(taken)
            own.has_more = has_more[ranks.rank] and len(taken) == num_wanted
            if taken:
                fraction = source.share_done(taken[-1].entry)
        except SwaraError as error:
            own.failure = error
        num_kept, encoded_s, has_more = _all_reduce(ranks, own)
        total_kept += num_kept
        total_s += encoded_s
    return total_s / (time.perf_counter() - started)


def _round_size(options: TokenOptions, num_kept: int, has_more: list[bool], rank: int) -> int:
    """Return how many clips a rank takes next. What is left of `max_samples` is dealt to the ranks that have more."""
    if not has_more[rank]:
        return 0
    size = _BATCHES_PER_ROUND * options.batch_size
    if not options.max_samples:
        return size
    own_turns = range(sum(has_more[:rank]), options.max_samples - num_kept, sum(has_more))
    return min(size, len(own_turns))


def _all_reduce(ranks: Ranks, own: _Round) -> tuple[int, float, list[bool]]:
    """Return the clips kept and the seconds encoded by all ranks, and which have more. If any failed, all raise."""
    own_slot = [rank == ranks.rank and own.has_more for rank in range(ranks.world_size)]
    num_kept, encoded_s, num_failed, num_cancelled, *has_more = ranks.sum(
        [own.num_kept, own.encoded_s, own.failure is not None, isinstance(own.failure, Cancelled), *own_slot]
    )
    if own.failure:
        raise own.failure
    if num_cancelled:
        raise Cancelled
    if num_failed:
        raise SwaraError("Another rank failed. Its output names the cause.")
    return int(num_kept), encoded_s, [bool(value) for value in has_more]
