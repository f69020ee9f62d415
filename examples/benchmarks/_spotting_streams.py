"""FSDD's digits spliced into noise and other speech, and the tally of what a spotter found."""

import numpy as np
import soundfile
import soxr
from scipy.signal import lfilter

RATE, STEP = 8000, 80


def spelled_utterances(an4):
    """AN4's utterances that hold nothing but letters, less O, which is also a digit's name."""
    return [
        path
        for path, words in zip(an4.data, an4.target, strict=True)
        if all(len(word) == 1 and word != "O" for word in words)
    ]


def read(path):
    samples, rate = soundfile.read(path)
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def noise(rng, seconds):
    """Noise from white to brown, at -70 to -30 dB of full scale."""
    samples = lfilter([1], [1, -rng.uniform(0, 0.98)], rng.normal(size=int(seconds * RATE)))
    return samples / samples.std() * 10 ** (rng.uniform(-70, -30) / 20)


def splice(clips, labels, speech, seed):
    """Return the samples, and each clip's (label, first frame, last frame)."""
    rng = np.random.default_rng(seed)
    parts, truth, n_samples = [], [], 0
    for place, index in enumerate(rng.permutation(len(clips))):
        talk = read(speech[place % len(speech)])
        before = [noise(rng, rng.uniform(1, 5)), talk, noise(rng, rng.uniform(1, 5))]
        clip = read(clips[index])
        n_samples += sum(map(len, before))
        truth.append((labels[index], n_samples // STEP, (n_samples + len(clip)) // STEP))
        n_samples += len(clip)
        parts += [*before, clip]
    return np.concatenate([*parts, noise(rng, 2)]), truth


def tally(detections, truth):
    """Return the scores of hits, one at most for each clip, and those of all other detections."""
    hits, false_alarms = {}, []
    for label, start, end, score in detections:
        middle = (start + end) / 2
        clips = [clip for clip in truth if clip[0] == label and clip[1] <= middle <= clip[2]]
        if clips and clips[0] not in hits:
            hits[clips[0]] = score
        else:
            false_alarms.append(score)
    return np.array(list(hits.values())), np.array(false_alarms)
