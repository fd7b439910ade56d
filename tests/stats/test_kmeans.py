import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from meterlens.stats import kmeans as km

CENTRES = np.array([[0.0, 0.1], [1.0, 0.0], [0.0, 2.0]])


def blobs(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, rows, p=[0.7, 0.2, 0.1])
    return CENTRES[truth] + rng.normal(0, 0.08, (rows, 2)), truth


@pytest.mark.parametrize("cluster", [km.kmeans, km.fuzzy_cmeans])
@pytest.mark.parametrize("most_rows", [None, 1000])
def test_planted_clusters_come_back_numbered_from_zero(cluster, most_rows):
    x, truth = blobs(40_000)
    found = cluster(x, 3, most_rows=most_rows)
    assert (found.labels == truth).all()
    np.testing.assert_allclose(found.centres, CENTRES, atol=0.03)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 5), st.integers(20, 200))
def test_centres_are_means_and_indices_match_scikit_learn(seed, k, rows):
    x = np.random.default_rng(seed).normal(size=(rows, 3))
    found = km.kmeans(x, k, seed)
    means = [x[found.labels == label].mean(0) for label in range(k)]
    np.testing.assert_allclose(found.centres, means, atol=1e-9)
    for ours, theirs in (
        (km.silhouette, metrics.silhouette_score),
        (km.davies_bouldin, metrics.davies_bouldin_score),
        (km.calinski_harabasz, metrics.calinski_harabasz_score),
    ):
        assert ours(x, found.labels) == pytest.approx(theirs(x, found.labels), rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cluster", [km.kmeans, km.fuzzy_cmeans])
def test_identical_points_make_one_cluster_with_no_index(cluster):
    x = np.full((5, 2), 0.3)
    found = cluster(x, 3)
    assert len(found.centres) == 1
    for index in (km.silhouette, km.davies_bouldin, km.calinski_harabasz):
        assert np.isnan(index(x, found.labels))


def test_memberships_follow_the_inverse_squared_distance():
    shares = km.memberships(np.array([[1.0], [0.0]]), np.array([[0.0], [3.0]]))
    np.testing.assert_allclose(shares, [[0.8, 0.2], [1, 0]], atol=1e-12)
