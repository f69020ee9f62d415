"""From a sound file to all of its samples, or to an error that names it.

libsndfile reads the plain formats, and is several times as fast on them. It stops where a header
says the sound ends, so FFmpeg takes over wherever that may be wrong, and for all other formats.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from .._utils.extras import require
from .._utils.typing import Array

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer
    from soundfile import SoundFile

Source = str | os.PathLike[str] | bytes  # a file's path, or its content

# libsndfile guesses an MP3's length, and doesn't compare a SPHERE file with its header.
_BETTER_IN_FFMPEG = {"MP3", "NIST"}
# Of several such files joined end to end, it reads only the first.
_JOINABLE = {"AU", "FLAC", "OGG"}
# libsndfile reads what is left of a file that was cut short, and only notes it in its log.
_WRONG_SIZE = re.compile(
    r"^ *(?:data|SSND|BODY|Data Size|Data length|riff|Riff size)[ :]+(\d+) \(?should be", re.M
)
_STRAY_BYTES = re.compile(r"(?:Unknown chunk marker \S+|Have 0 marker) at position (\d+)")
_TAG_OR_PADDING = re.compile(rb".{0,9}(ID3|TAG|APETAGEX).*|\0*|.{0,512}", re.DOTALL)
_UNKNOWN_SIZE = 0x7F000000  # programs that write to a pipe declare about this much, or more
_UNKNOWN_LENGTH = 2**62
_WITH_LENGTH = {"aiff", "au", "flac", "matroska", "mp4", "nistsphere"}  # by FFmpeg's names
_ENCODER_PADDING = 2 * 1152 + 1105  # samples that an MP3 may declare and not hold; others, fewer


class Stretch(NamedTuple):
    """Samples at one rate. A file has several if it was joined from unlike recordings."""

    samples: Array  # (n_samples, n_channels), in the decoder's own type
    rate: int


def sample_rate(source: Source, name: str) -> int:
    """Return the rate that a file was recorded at, without decoding it."""
    with _open_libsndfile(source, name) as file:
        if file is not None:
            return int(file.samplerate)
    with _open_ffmpeg(source, name) as container:
        return int(container.streams.audio[0].codec_context.sample_rate)


def decode(source: Source, name: str) -> tuple[list[Stretch], int]:
    """Return all the sound in a file, and the rate that it was recorded at."""
    with _open_libsndfile(source, name) as file:
        # FFmpeg gives Opus at 48 kHz, whatever went into the encoder.
        rate = None if file is None else file.samplerate
        samples = None if file is None else _read_if_trusted(file, source, name)
    if samples is not None and rate is not None:
        return [Stretch(samples, rate)], rate
    stretches = _decode_with_ffmpeg(source, name)
    return stretches, rate or min(stretch.rate for stretch in stretches)


def _open_binary(source: Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


@contextmanager
def _open_libsndfile(source: Source, name: str) -> Iterator[SoundFile | None]:
    """Open a file, or give None if libsndfile doesn't know its format."""
    soundfile = require("soundfile", "audio")
    try:
        if isinstance(source, bytes):
            file = soundfile.SoundFile(io.BytesIO(source))
        else:
            # As bytes where that is what names are, since they need not be valid UTF-8.
            file = soundfile.SoundFile(source if os.name == "nt" else os.fsencode(source))
    except (soundfile.SoundFileError, TypeError):  # TypeError: headerless .raw
        if not isinstance(source, bytes) and not os.path.exists(source):
            raise FileNotFoundError(f"{name} does not exist.") from None
        if not isinstance(source, bytes) and os.path.isdir(source):
            raise ValueError(
                f"{name} is a folder. List its files with load_audio_folder."
            ) from None
        file = None
    try:
        yield file
    finally:
        if file is not None:
            file.close()


def _read_if_trusted(file: SoundFile, source: Source, name: str) -> Array | None:
    """Read a file whose header can be trusted with its length, and otherwise return None."""
    if file.format in _BETTER_IN_FFMPEG and file.subtype != "PCM_S8":
        return None
    log = file.extra_info
    if declared := _WRONG_SIZE.search(log):
        size = len(source) if isinstance(source, bytes) else os.path.getsize(source)
        # Some recorders declare the size of the whole file, header and all.
        if size < int(declared[1]) < _UNKNOWN_SIZE:
            raise ValueError(f"{name} is cut short: it has {size} of {declared[1]} bytes.")
    if "Junk after the last page" in log and "lacks an end-of-stream bit" in log:
        raise ValueError(f"{name} is cut short: its last page is incomplete.")
    if not 0 < file.frames < _UNKNOWN_LENGTH or _has_sound_after_its_end(source, log):
        return None
    if file.format in _JOINABLE and _begins_again(source):
        return None
    try:
        return file.read(file.frames, always_2d=True)
    except require("soundfile", "audio").SoundFileError as error:
        raise ValueError(f"{name} is damaged or cut short: {error}") from error


def _has_sound_after_its_end(source: Source, log: str) -> bool:
    """Whether a recorder stopped before it could write the final size into the header."""
    if (stray := _STRAY_BYTES.search(log)) is None:
        return False
    with _open_binary(source) as file:
        file.seek(int(stray[1]))
        return not _TAG_OR_PADDING.fullmatch(file.read())


def _begins_again(source: Source) -> bool:
    """Whether the signature that opens a file comes a second time."""
    with _open_binary(source) as file:
        return file.read(7) in file.read()


@contextmanager
def _open_ffmpeg(source: Source, name: str) -> Iterator[InputContainer]:
    av = require("av", "audio")
    # Given an open file and no protocol, FFmpeg cannot follow a playlist to other files or hosts.
    options = {"protocol_whitelist": "none"}
    with _open_binary(source) as file:
        if file.read(4) == b"RIFF" and file.read(8)[4:] == b"WAVE":
            options["ignore_length"] = "1"  # only WAV files with a wrong header come here
    try:
        with (
            _open_binary(source) as file,
            av.open(file, mode="r", container_options=options) as container,
        ):
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise ValueError(f"{name} has no sound track that can be decoded.")
            yield container
    except (av.FFmpegError, OSError) as error:
        advice = " For bare samples, pass numpy.frombuffer(data, numpy.int16)."
        raise ValueError(
            f"{name} cannot be read as audio: {error.strerror}."
            + (advice if isinstance(source, bytes) else "")
        ) from error


def _decode_with_ffmpeg(source: Source, name: str) -> list[Stretch]:
    stretches, end = [], 0.0
    with _open_ffmpeg(source, name) as container:
        for (rate, n_channels, _), frames in groupby(_frames(container), _format):
            blocks = []
            for frame in frames:
                block = frame.to_ndarray()
                blocks.append(block.T if frame.format.is_planar else block.reshape(-1, n_channels))
            stretches.append(Stretch(np.concatenate(blocks), rate))
            end = (frame.time or 0.0) + frame.samples / rate
        declared = _declared_seconds(container)
    if not stretches:
        raise ValueError(f"{name} is empty.")
    # A live recording may pause, so its clock can run ahead of its samples.
    found = max(end, sum(len(samples) / rate for samples, rate in stretches))
    if declared - found > max(0.1, _ENCODER_PADDING / stretches[0].rate):
        raise ValueError(f"{name} is cut short: it has {found:.2f} of {declared:.2f} s.")
    return stretches


def _frames(container: InputContainer) -> Iterator[AudioFrame]:
    av = require("av", "audio")
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # Tags may lie between an MP3's frames, and any other file may end in half a sample.
            if container.format.name != "mp3" and not packet.is_corrupt:
                raise


def _format(frame: AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, len(frame.layout.channels), frame.format.name


def _declared_seconds(container: InputContainer) -> float:
    """Return the length of the sound according to the file, or 0 if it doesn't say."""
    stream = container.streams.audio[0]
    if container.format.name == "caf" and stream.codec_context.name.startswith("pcm"):
        return stream.frames / stream.codec_context.sample_rate
    # For other files FFmpeg guesses from the size. An MP3 gives its length and delay together.
    has_length = container.format.name == "mp3" and stream.start_time
    if not has_length and _WITH_LENGTH.isdisjoint(container.format.name.split(",")):
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0
