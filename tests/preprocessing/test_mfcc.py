import os
import pickle
import sys

import kaldi_native_fbank as kaldi
import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.io import wavfile
from scipy.signal import resample_poly
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from sk_hidden.preprocessing import MFCC, make_front_end


def noise(n_samples=4000):
    return np.random.default_rng(0).normal(0, 0.1, n_samples)


@pytest.fixture
def write(tmp_path):
    def write(name, samples, rate=8000, subtype=None):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return tmp_path / name

    return write


@pytest.mark.parametrize("output", ["cepstrum", "filterbank"])
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_matches_kaldi(output, rate):
    samples = noise(3 * rate)
    options = kaldi.MfccOptions() if output == "cepstrum" else kaldi.FbankOptions()
    options.use_energy = True
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    options.frame_opts.window_type = "hamming"
    options.mel_opts.num_bins = 24
    options.mel_opts.low_freq, options.mel_opts.high_freq = 100, 3500
    if output == "cepstrum":
        options.cepstral_lifter = 0
    reference = (kaldi.OnlineMfcc if output == "cepstrum" else kaldi.OnlineFbank)(options)
    reference.accept_waveform(rate, samples.tolist())
    expected = [reference.get_frame(frame) for frame in range(reference.num_frames_ready)]
    mfcc = MFCC(output=output, n_filters=24, sample_rate=rate, fmin=100, fmax=3500)
    assert_allclose(mfcc.fit_transform([samples])[0], expected, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "subtype", "channels", "rate"),
    [
        ("a.flac", "PCM_16", 1, 8000),
        ("a.flac", "PCM_24", 2, 8000),
        ("ünï côde.WAV", "PCM_24", 1, 8000),
        ("a.wav", "FLOAT", 2, 16000),
        ("a.wav", "PCM_16", 1, 44100),
    ],
)
def test_formats_agree(write, name, subtype, channels, rate):
    original = write("original.wav", noise())
    samples = resample_poly(noise(), rate, 8000, window=("kaiser", 2.0))
    copy = write(name, np.tile(samples[:, None], channels), rate, subtype)
    first, second = MFCC().fit([original]).transform([original, copy])
    assert np.abs(first - second).mean() < 0.05 * first.std(axis=0).mean()


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_32", "PCM_U8"])
def test_integer_arrays_are_pcm(write, subtype):
    path = write("a.wav", noise(), subtype=subtype)
    from_file, from_array = MFCC(sample_rate=8000).fit_transform([path, wavfile.read(path)[1]])
    assert_allclose(from_array, from_file, atol=1e-9)


def test_layouts_of_paths_and_waveforms(write):
    paths = [str(write("a.wav", noise(), subtype="DOUBLE"))] * 2
    expected = MFCC().fit_transform(paths)
    for X in (
        iter(paths),
        np.array(paths),
        pd.Series(paths, index=[7, 3]),
        pd.DataFrame({"file": paths}),
    ):
        assert_allclose(MFCC().fit_transform(X), expected)
    rows = np.stack([noise(), noise()])
    for X in (rows, rows[..., None], rows.tolist(), pd.DataFrame(rows)):
        assert_allclose(MFCC(sample_rate=8000).fit_transform(X), expected)


def test_silence_and_short_clips_are_finite(write):
    clips = [np.zeros(800), np.array([0.5]), noise(199), write("a.wav", [0.5], 48000)]
    outputs = MFCC(sample_rate=8000).fit_transform(clips)
    assert [len(output) for output in outputs] == [8, 1, 1, 1]
    assert np.isfinite(np.vstack(outputs)).all()
    assert np.isfinite(MFCC(sample_rate=8000).fit_transform(clips[:1])).all()


def test_faint_signals_are_not_lost_in_the_floor():
    loud, faint = (MFCC(sample_rate=8000).fit_transform([gain * noise()])[0] for gain in (1, 1e-7))
    assert_allclose(faint[:, 1:], loud[:, 1:], atol=0.01)


def test_the_lowest_training_rate_is_used(write):
    paths = [write("a.wav", noise(), 16000), write("b.wav", noise(), 8000)]
    assert MFCC().fit(paths).sample_rate_ == 8000
    assert MFCC(sample_rate=16000).fit_transform(paths)[1].shape == (48, 13)


def test_a_lower_rate_is_refused_only_if_it_loses_sound(write):
    narrow = write("narrow.wav", noise())
    with pytest.raises(ValueError, match=r"narrow.wav.*sample_rate=8000"):
        MFCC().fit([write("wide.wav", noise(), 16000)]).transform([narrow])
    upsampled = write("upsampled.wav", resample_poly(noise(), 2, 1), 16000)
    assert MFCC().fit([upsampled]).transform([narrow])[0].shape == (48, 13)


def test_a_wav_file_written_to_a_pipe_is_whole(write):
    path = write("piped.wav", noise())
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert len(MFCC().fit_transform([path])[0]) == 48


def test_bad_files_are_named(write, tmp_path):
    good = write("good.wav", noise())
    mfcc = MFCC().fit([good])
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "bare.raw").write_bytes(bytes(100))
    cut = write("cut.flac", noise(40_000))
    cut.write_bytes(cut.read_bytes()[:20_000])
    half = write("half.wav", noise())
    half.write_bytes(half.read_bytes()[:4000])
    nan = write("nan.wav", [0.0, np.nan], subtype="FLOAT")
    for path in (
        tmp_path / "text.wav",
        tmp_path / "bare.raw",
        cut,
        half,
        nan,
        write("empty.wav", []),
    ):
        with pytest.raises(ValueError, match=rf"Recording 1 .*{path.name}"):
            mfcc.transform([good, path])
    mfcc = MFCC()
    with pytest.raises(FileNotFoundError, match=r"gone\.wav"):
        mfcc.fit([good, tmp_path / "gone.wav"])
    with pytest.raises(NotFittedError):
        mfcc.transform([good])


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"sample_rate": None}, [noise()], "Give MFCC a sample_rate"),
        ({}, noise(), "Wrap it in a list"),
        ({}, "a.wav", "Wrap a single one"),
        ({}, [], "no recordings"),
        ({}, [noise().reshape(2, -1)], "transpose"),
        ({}, [(noise(), 8000)], "Recording 0"),
        ({}, [np.nan, "a.wav"], "Recording 0 is neither"),
        ({"fmax": 5000}, [noise()], "at most 4000"),
        ({"fmin": 3900}, [noise()], "fmin=3900"),
        ({"n_filters": 200}, [noise()], "cover no frequency"),
        ({"n_mfcc": 40}, [noise()], "below n_filters"),
        ({"frame_length": 400}, [noise()], "in seconds"),
        ({"frame_step": 10}, [noise()], "in seconds"),
    ],
)
def test_refusals(options, X, message):
    with pytest.raises(ValueError, match=message):
        MFCC(**{"sample_rate": 8000, **options}).fit(X)


def test_slow_signals_such_as_a_heartbeat():
    time = np.arange(2000) / 100
    mfcc = MFCC(output="filterbank", energy=False, n_filters=8, sample_rate=100, fmin=0)
    mfcc.set_params(frame_length=2, frame_step=1)
    slow, fast = mfcc.fit_transform([np.sin(2 * np.pi * hertz * time) for hertz in (5, 42)])
    assert (slow.mean(axis=0).argmax(), fast.mean(axis=0).argmax()) == (0, 7)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_transformers_unfitted,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_scikit_learn_checks_that_need_no_table(check):
    check("MFCC", MFCC())


def test_pickle():
    mfcc = MFCC(sample_rate=8000).fit([noise()])
    assert_allclose(
        pickle.loads(pickle.dumps(mfcc)).transform([noise()]), mfcc.transform([noise()])
    )


def test_the_papers_front_ends():
    def features(paper):
        front_end = make_front_end(paper, sample_rate=8000).set_output(transform="pandas")
        return front_end.fit_transform([noise(8000)])[0]

    cepstra = [f"c{number}" for number in range(1, 9)]
    table = features("hidden-control")
    assert list(table) == [*cepstra, "delta_log_energy", *(f"delta_{name}" for name in cepstra)]
    assert len(table) == 1 + (1000 - 32) // 16
    assert features("partly-hidden").shape == (1 + (1000 - 25) // 10, 26)


def test_integers_of_unknown_scale_are_refused():
    pcm = (noise() * 2**15).astype(np.int16)
    with pytest.raises(ValueError, match=r"Recording 0 .* full scale is unknown"):
        MFCC(sample_rate=8000).fit([pcm]).transform([pcm.tolist()])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse the name")
def test_a_file_name_in_a_legacy_encoding(write):
    path = write("take.wav", noise())
    expected = MFCC().fit_transform([path])
    path = path.rename(path.with_name(os.fsdecode(b"caf\xe9.wav")))
    assert_allclose(MFCC().fit_transform([path]), expected)


def test_the_front_end_does_not_drop_c1_for_the_energy():
    with pytest.raises(ValueError, match="need the energy"):
        make_front_end("hidden-control", energy=False)
