import numpy as np
import pandas as pd
import pytest

from sk_hidden import Sequences
from sk_hidden.preprocessing import TrimSilence

LOG_ENERGY = np.log([1e-9, 1e-9, 0.9e-4, 1.1e-4, 1.0, 1e-9, 0.5, 1e-9])


@pytest.mark.parametrize(("margin", "kept"), [(0, range(3, 7)), (2, range(1, 8)), (9, range(8))])
def test_only_the_quiet_ends_go(margin, kept):
    table = pd.DataFrame({"frame": range(8), "energy": LOG_ENERGY + 5})
    (output,) = TrimSilence(40, margin=margin, energy_feature=1).fit_transform([table])
    assert output["frame"].tolist() == output.index.tolist() == list(kept)


def test_silence_alone_is_kept():
    assert len(TrimSilence().fit_transform([np.full(9, -20.0)])[0]) == 9


def test_a_view_keeps_the_trimmed_frames_as_its_past():
    view = Sequences.from_arrays([LOG_ENERGY[:, None]]).cut([0], [1], [6])
    output = TrimSilence(margin=0).fit_transform(view)
    assert output[0].ravel().tolist() == LOG_ENERGY[3:5].tolist()
    assert output.pack(3).buffer.ravel().tolist() == LOG_ENERGY[:5].tolist()


def test_the_column_must_exist():
    with pytest.raises(ValueError, match="energy_feature=1"):
        TrimSilence(energy_feature=1).fit([LOG_ENERGY])
