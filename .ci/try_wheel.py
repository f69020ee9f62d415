"""Use the installed package as a new user would."""

from importlib.resources import files

import sk_hidden
from sk_hidden.datasets import load_japanese_vowels

assert "site-packages" in sk_hidden.__file__
assert files("sk_hidden").joinpath("py.typed").is_file()
model = sk_hidden.PHMMClassifier().fit(*load_japanese_vowels(split="train", return_X_y=True))
sk_hidden.save(model, "vowels.skh")
accuracy = sk_hidden.load("vowels.skh").score(*load_japanese_vowels(split="test", return_X_y=True))
print(f"Accuracy from the wheel: {accuracy:.3f}")
assert accuracy > 0.98
