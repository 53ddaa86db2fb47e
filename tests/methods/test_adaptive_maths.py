"""Each fast path of the default method against a short, obvious version."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tagstream.labels.vocabulary import Label, Vocabulary
from tagstream.methods.adaptive import discriminant, neighbours, words
from tagstream.methods.adaptive.fusion import Clues, margins
from tagstream.methods.adaptive.reading import best_parts
from tagstream.methods.adaptive.weights import TEXT_WEIGHTS
from tagstream.methods.adaptive.wordings import Wordings, spoken
from tagstream.models.runtime import unit

generators = st.integers(0, 2**32).map(np.random.default_rng)


def vectors(rng, *shape):
    return unit(rng.normal(size=shape).astype(np.float32))


@given(generators, st.integers(1, 39))
def test_running_sums_give_the_textbook_discriminant(rng, cut):
    x, weights = vectors(rng, 40, 6), rng.random((40, 3), np.float32) ** 4
    moments = discriminant.Moments()
    moments.add(x[:cut, None], weights[:cut, None])
    moments.add(x[cut:, None], weights[cut:, None])

    centred, covariance = x - x.mean(0), np.cov(x.T, bias=True)
    ridge = discriminant.RIDGE * np.trace(covariance) / 6 * np.eye(6)
    plain = centred @ np.linalg.solve(covariance + ridge, centred.T @ weights / weights.sum(0))
    np.testing.assert_allclose(moments.solve()(x), plain / plain.std(0), atol=1e-3)


def test_a_discriminant_of_one_vector_or_no_weight_is_finite():
    x = vectors(np.random.default_rng(0), 1, 1, 6)
    moments = discriminant.Moments()
    moments.add(x, np.array([[[1, 0]]], np.float32))
    assert np.isfinite(moments.solve()(-x)).all()


@given(generators)
def test_distinct_keeps_the_first_of_each_group(rng):
    x = vectors(rng, 30, 64)[picks := rng.integers(0, 30, neighbours.BLOCK + 50)]
    assert neighbours.distinct(x, 0.9).tolist() == sorted(np.unique(picks, return_index=True)[1])


@given(generators, st.integers(1, 60))
def test_votes_sum_to_one_and_leave_out_the_piece_itself(rng, remembered):
    x = vectors(rng, remembered, 16)
    own, others = neighbours.votes(x, x)
    np.testing.assert_allclose(own[:, 0] + others.sum(axis=1), 1, atol=1e-5)
    assert not others.diagonal().any()
    assert (others.data >= 0).all()


@given(generators)
def test_best_parts_is_the_mean_of_the_top_three(rng):
    scores = rng.normal(size=(2, 9, 4))
    np.testing.assert_allclose(best_parts(scores), np.sort(scores, axis=1)[:, -3:].mean(axis=1))


@given(st.lists(st.lists(st.sampled_from(["cat", "dog", "fish", "bird"])), min_size=1))
def test_tf_idf_matches_scikit_learn(bags):
    texts = ["cat", *map(" ".join, bags)]
    counts = list(map(words.count_words, texts))
    ours = words.tf_idf(counts, words.inverse_frequency(counts))
    theirs = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_words_match_across_case_endings_and_filler():
    assert (words.count_words("The REFUNDS") == words.count_words("refunded")).all()
    assert words.count_words("登录").shape == (2, 2)


@given(generators, st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_a_label_matches_as_well_as_its_best_wording(rng, counts):
    labels = [
        Label(f"l{i}", synonyms=tuple(f"l{i} {k}" for k in range(n))) for i, n in enumerate(counts)
    ]
    wordings = Wordings(Vocabulary(labels))
    matches = rng.random((2, len(wordings.texts)))
    owners = np.array([text.split()[0] for text in wordings.texts])
    plain = np.stack([matches[:, owners == label.name].max(axis=1) for label in labels], axis=1)
    assert (wordings.best(matches) == plain).all()


def test_names_are_spoken_without_breaking_numbers():
    assert [spoken(n) for n in ("direct_debit", "side-channel", "sha-256")] == [
        "direct debit",
        "side channel",
        "sha-256",
    ]


@given(generators)
def test_a_label_with_no_support_keeps_its_prior(rng):
    terms = {name: rng.normal(size=(5, 20)) for name in ("meaning", "words", "discriminant")}
    strong, support = np.full((5, 1), 30.0), np.r_[0, np.full(19, 50)]
    prior = margins(Clues(terms, np.zeros((5, 1)), strong, strong, support, 0, 20), TEXT_WEIGHTS)
    moved = margins(Clues(terms, np.zeros((5, 1)), strong, strong, support, 999, 20), TEXT_WEIGHTS)
    np.testing.assert_allclose(moved[:, 0], prior[:, 0])
    assert (moved[:, 1:] != prior[:, 1:]).all()
