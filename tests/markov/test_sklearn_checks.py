from sklearn.utils.estimator_checks import parametrize_with_checks

from sk_hidden import HiddenMarkovModel, SequenceTagger

# A 2-D X is one sequence here, and a 1-D X is one too.
EXPECTED_FAILURES = {
    "check_methods_sample_order_invariance": "The order of frames is what the model is about.",
    "check_methods_subset_invariance": "A frame's answer depends on its neighbours.",
    "check_fit1d": "A 1-D X is a sequence of one feature.",
}


@parametrize_with_checks(
    [HiddenMarkovModel(2, n_init=2), SequenceTagger(context=0)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
