"""All the sound in a file is read, or the file is named."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from sk_hidden import HMMClassifier, stream
from sk_hidden.preprocessing import MFCC
from sk_hidden.preprocessing._audio import list_recordings

pytestmark = pytest.mark.filterwarnings("error")
RATE = 16000
NOISE = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)


def by_libsndfile(format, samples=NOISE, rate=RATE, **options):
    soundfile.write(file := io.BytesIO(), samples, rate, format=format, **options)
    return file.getvalue()


class Pipe:
    def __init__(self):
        self.content = b""

    def write(self, data):
        self.content += data
        return len(data)

    def getvalue(self):
        return self.content


def by_ffmpeg(format, codec, samples=NOISE, File=io.BytesIO, **options):
    with av.open(file := File(), "w", format=format, options=options) as container:
        track = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return file.getvalue()


def read(content, rate=RATE):
    return list_recordings([content])[0].read(rate)[0]


def with_size(size, content=None):
    content = content or by_libsndfile("WAV")
    return content[:40] + struct.pack("<I", size) + content[44:]


LOSSLESS = [
    (format, subtype)
    for format in ["WAV", "AIFF", "AU", "FLAC", "NIST", "CAF", "W64", "RF64", "HTK", "MAT5", "VOC"]
    for subtype in ["PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW", "ALAW"]
    if soundfile.check_format(format, subtype)
]


@pytest.mark.parametrize(("format", "subtype"), LOSSLESS)
def test_the_samples_are_those_of_libsndfile(format, subtype):
    content = by_libsndfile(format, NOISE[:3001], subtype=subtype)
    samples, rate = soundfile.read(io.BytesIO(content))
    assert_array_equal(read(content, rate), samples)


RECORDERS = [
    ("ipod", "aac"),
    ("ipod", "alac"),
    ("webm", "libopus"),
    ("ogg", "libopus"),
    ("adts", "aac"),
    ("mp3", "libmp3lame"),
    ("flac", "flac"),
    ("wav", "pcm_s16le"),
    ("aiff", "pcm_s16be"),
    ("au", "pcm_s16be"),
    ("caf", "pcm_s16be"),
]


@pytest.mark.parametrize("File", [io.BytesIO, Pipe])
@pytest.mark.parametrize(("format", "codec"), RECORDERS)
def test_what_recorders_write_is_read_whole(format, codec, File):
    options = {"movflags": "empty_moov"} if (format, File) == ("ipod", Pipe) else {}
    tone = 0.3 * np.sin(0.2 * np.arange(2 * RATE))
    samples = read(by_ffmpeg(format, codec, tone, File, **options))
    assert 0 <= len(samples) - len(tone) < 2400
    spectrum = abs(np.fft.rfft(samples[4000:20000]))
    assert spectrum.argmax() == round(0.2 * RATE / (2 * np.pi))
    assert 0.25 < samples[4000:20000].max() < 0.35


@pytest.mark.parametrize("size", [0, 20_000, 2 * len(NOISE) + 44, 0x7FFFF000, 2**32 - 1])
def test_a_wav_file_with_the_wrong_size(size):
    assert_array_equal(read(with_size(size)), read(by_libsndfile("WAV")))


@pytest.mark.parametrize(
    "tail", [b"ID3\3\0\0\0\0\x10\0" + 2048 * b"\xa7", b"TAG" + bytes(125), bytes(4096)]
)
def test_a_tag_after_the_sound_is_not_sound(tail):
    assert len(read(by_libsndfile("WAV") + tail)) == len(NOISE)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [("OGG", "VORBIS"), ("OGG", "OPUS"), *((name, None) for name in ["MP3", "WAV", "FLAC", "AU"])],
)
def test_files_joined_end_to_end(format, subtype):
    first, second = (by_libsndfile(format, subtype=subtype) for _ in range(2))
    for joined in (first + second, first + first):
        assert len(read(joined)) == pytest.approx(2 * len(NOISE), abs=4000)


def test_joined_flac_files_keep_their_samples_and_rates():
    first = by_libsndfile("FLAC")
    assert_array_equal(read(first + first), np.tile(read(first), 2))
    assert len(read(first + by_libsndfile("FLAC", rate=RATE // 2))) == 3 * len(NOISE)


@pytest.mark.parametrize("first_is_loud", [False, True])
def test_a_variable_rate_mp3_without_its_length(first_is_loud):
    samples = np.r_[NOISE, np.zeros(RATE)][:: 1 if first_is_loud else -1]
    content = by_libsndfile("MP3", samples, bitrate_mode="VARIABLE", compression_level=0.1)
    assert len(read(content.replace(b"Xing", bytes(4), 1))) >= len(samples)


@pytest.mark.parametrize(
    "make",
    [
        *(
            pytest.param(lambda format=format: by_libsndfile(format), id=format)
            for format in ["WAV", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC", "MP3", "OGG"]
        ),
        pytest.param(lambda: by_ffmpeg("webm", "libopus"), id="webm"),
        pytest.param(lambda: by_ffmpeg("ipod", "aac"), id="m4a"),
        pytest.param(lambda: by_ffmpeg("adts", "aac"), id="aac"),
    ],
)
def test_a_file_that_is_cut_short_is_named(make, tmp_path):
    content = make()
    (path := tmp_path / "partial").write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(ValueError, match=r"Recording 0 .*partial"):
        MFCC().fit([path])


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(by_libsndfile("WAV"))
    with pytest.raises(ValueError, match="cannot be read as audio"):
        read(b"ffconcat version 1.0\nfile other.wav\n")


def test_bytes_and_open_files(tmp_path):
    (path := tmp_path / "a.flac").write_bytes(content := by_libsndfile("FLAC"))
    expected = MFCC().fit_transform([path])[0]
    (written := io.BytesIO()).write(content)
    with open(path, "rb") as file:
        X = [content, bytearray(content), memoryview(content), written, file]
        assert_array_equal(MFCC().fit(X).transform(X), [expected] * 5)
    with open(path) as file, pytest.raises(ValueError, match=r"a\.flac.*binary mode"):
        MFCC().fit([file])
    with pytest.raises(ValueError, match="frombuffer"):
        MFCC().fit([bytes(1000)])


def test_channels_are_averaged_unless_they_would_cancel():
    other = np.roll(NOISE, 100)
    assert_allclose(read(np.c_[NOISE, other]), (NOISE + other) / 2)
    assert_allclose(read(np.c_[NOISE, -0.5 * NOISE]), 0.75 * NOISE)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (NOISE, 2**15 * NOISE),
        (NOISE, (2**15 * NOISE).astype(np.int32)),
        (2**15 * NOISE, NOISE),
        (2**15 * NOISE, (2**15 * NOISE).astype(np.int16)),
        ((2**15 * NOISE).astype(np.int32), NOISE),
    ],
)
def test_other_units_than_in_training_are_refused(trained, given):
    mfcc = MFCC(sample_rate=RATE).fit([trained])
    with pytest.raises(ValueError, match="another scale"):
        mfcc.transform([given])
    assert len(mfcc.transform([trained, 0 * trained])) == 2


def test_quiet_and_loud_recordings_are_in_the_same_units():
    mfcc = MFCC(sample_rate=RATE).fit([NOISE / 100])
    faint, loud = mfcc.transform([1e-6 * NOISE, 5 * NOISE])
    assert faint[:, 0].max() < loud[:, 0].min()


@pytest.mark.parametrize("rate", [11025, 22050])
def test_frames_keep_to_the_clock(rate):
    samples = np.zeros(61 * rate)
    samples[60 * rate :] = NOISE[:rate]
    energy = MFCC(sample_rate=rate).fit_transform([samples])[0][:, 0]
    assert np.argmax(energy > energy[0] + 1) == 5998  # the first 25 ms that reach past 60 s


def test_a_stream_of_opposed_channels_at_an_odd_rate():
    X = [NOISE[:4000], np.cumsum(NOISE[:4000]) / 50] * 2
    model = make_pipeline(MFCC(sample_rate=22050), HMMClassifier(2)).fit(X, [0, 1] * 2)
    stereo, stage = np.c_[NOISE[:9000], -NOISE[:9000]], model[0]._stage()
    chunks = [stage(chunk, False) for chunk in np.split(stereo, [1, 3, 700, 701, 5000])]
    assert_allclose(np.vstack(chunks), model[0].transform([NOISE[:9000]])[0], atol=1e-9)
    (live := stream(model)).update(stereo)
    assert_allclose(live.finish(), model.predict_proba([stereo])[0])
