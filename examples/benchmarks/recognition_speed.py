"""Training and decoding speed on AN4, on one thread, from the audio files.

Needs pocketsphinx, whose package also holds CMUdict. It decodes with its own US English model.
The large trigram is synthetic: AN4's transcripts, among sentences of random words.
"""

import resource
import sys
import tempfile
from pathlib import Path

import _an4
import numpy as np
import pocketsphinx
import soundfile
from _an4 import language_models, lexicon, test, train
from _common import report, timed

from sk_hidden.recognition import Lexicon, NGramModel, word_error_rate

N_WORDS, N_SENTENCES = 20_000, 70_000

X_few = _an4.features(test)[:20]  # compiles the kernels
_an4.recognizer().set_params(units="word").fit(X_few, test.target[:20]).predict(X_few)
seconds, model = timed(lambda: _an4.recognizer().fit(_an4.features(train), train.target), repeats=1)
print(f"Training: {seconds:.1f} s, {_an4.duration(train) / seconds:.0f}x real time", flush=True)


def ours():
    return model.predict(_an4.features(test))


def hear(decoder, path):
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    return decoder.hyp().hypstr if decoder.hyp() else ""


with tempfile.TemporaryDirectory() as folder:
    arpa = Path(folder) / "model.arpa"
    for name, language_model in language_models.items():
        language_model.to_arpa(arpa)
        peer = pocketsphinx.Decoder(lm=str(arpa), dict=train.lexicon, loglevel="FATAL")
        their_time, theirs = timed(lambda peer=peer: [hear(peer, path) for path in test.data], 1)
        model.set_params(language_model=language_model)
        our_time, heard = timed(ours, repeats=2)
        errors = [word_error_rate(test.target, words) for words in (heard, theirs)]
        note = "word error {:.1%} and {:.1%}".format(*errors)
        report(f"Decoding the test set, {name}", our_time, their_time, "PocketSphinx", note)

    rng = np.random.default_rng(0)
    cmudict = Lexicon.from_file(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
    trained = set(lexicon.phones)
    usable = [
        word
        for word in cmudict
        if word.upper() not in lexicon and all(trained.issuperset(way) for way in cmudict[word])
    ]
    others = rng.choice(usable, N_WORDS - len(lexicon), replace=False).tolist()
    large = Lexicon({**lexicon.pronunciations, **{word: cmudict[word] for word in others}})
    zipf = 1 / np.arange(10, 10 + len(others))
    text = rng.choice(others, (N_SENTENCES, 8), p=zipf / zipf.sum()).tolist() + 5 * train.target
    NGramModel.from_text(text, vocabulary=large).to_arpa(arpa)
    seconds, trigram = timed(lambda: NGramModel.from_arpa(arpa), repeats=1)

print(f"Reading {trigram}: {seconds:.1f} s")
model.set_params(lexicon=large, language_model=trigram)
seconds, vocabulary = timed(lambda: model.vocabulary_, repeats=1)
print(f"Building the tree of {len(vocabulary)} words: {seconds:.1f} s")
seconds, heard = timed(ours, repeats=1)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
    1e9 if sys.platform == "darwin" else 1e6
)
print(
    f"Decoding: {_an4.duration(test) / seconds:.0f}x real time, word error "
    f"{word_error_rate(test.target, heard):.1%}; the whole script peaked at {peak:.2f} GB"
)
