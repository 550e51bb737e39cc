import numpy as np
import pytest
from conftest import import_optional

# ArviZ before 1.0 announces its successor when it is imported.
pytestmark = pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")

RNG = np.random.default_rng(0)
# The chains of mu disagree; those of theta have mixed.
POSTERIOR = {"mu": RNG.normal(size=(4, 200)) + np.arange(4)[:, None], "theta": RNG.normal(size=(4, 200, 2, 3))}
DRAWS = np.concatenate([POSTERIOR["mu"][..., None], POSTERIOR["theta"].reshape(4, 200, 6)], axis=2)
DIVERGING = np.arange(800).reshape(4, 200) % 100 == 0
NAMES = ["mu", *(f"theta[{school}, {index}]" for school in ("Choate", "Deerfield") for index in range(3))]


@pytest.fixture(scope="module")
def idata():
    arviz = import_optional("arviz")
    groups = {"posterior": POSTERIOR, "sample_stats": {"diverging": DIVERGING, "step_size": np.ones((4, 200))}}
    axes = {"coords": {"school": ["Choate", "Deerfield"]}, "dims": {"theta": ["school", "term"]}}
    # ArviZ before 1.0 takes each group as a keyword, and returns an InferenceData.
    return arviz.from_dict(**groups, **axes) if arviz.__version__ < "1" else arviz.from_dict(groups, **axes)


def score_draws(client, draws):
    return client.score(metrics="mcmc", draws=draws)["mcmc"]


def test_arviz_data_gets_the_diagnostics_of_arviz(client, idata):
    arviz = import_optional("arviz")
    scores = score_draws(client, idata)
    assert (scores["parameters"], scores["divergences"]) == (NAMES, 8)
    for field, expected in {"rhat": arviz.rhat(idata), "ess_bulk": arviz.ess(idata)}.items():
        assert scores[field] == pytest.approx([float(expected["mu"]), *expected["theta"].values.ravel()])
    assert score_draws(client, client.store(idata)) == scores


def test_xarray_objects_are_read_by_dimension_name(client, idata):
    dataset = getattr(idata.posterior, "to_dataset", idata.posterior.copy)()
    expected = score_draws(client, DRAWS)["rhat"]
    transposed, stacked = dataset.transpose("school", "draw", ...), dataset.stack(sample=["chain", "draw"])
    for draws in (idata.posterior, dataset, transposed, stacked):
        scores = score_draws(client, draws)
        assert (scores["parameters"], scores["rhat"]) == (NAMES, pytest.approx(expected))
    assert score_draws(client, transposed["theta"])["rhat"] == pytest.approx(expected[1:])
    assert score_draws(client, dataset.sel(chain=0))["chain_count"] == 1
    frame = dataset[["mu"]].to_dataframe(["draw", "chain"])
    for draws in (frame, frame.reset_index()):
        assert score_draws(client, draws)["rhat"] == pytest.approx(expected[:1])
    with pytest.raises(ValueError, match="draws: has several rows for one chain and draw"):
        score_draws(client, dataset.to_dataframe())


def test_arviz_data_without_a_posterior_is_refused(client, idata):
    prior_only = idata.copy()
    del prior_only["posterior"]
    with pytest.raises(ValueError, match="draws: has no posterior group"):
        score_draws(client, prior_only)


def test_a_dict_of_arrays(client):
    scores = score_draws(client, POSTERIOR)
    assert scores["parameters"][:3] == ["mu", "theta[0, 0]", "theta[0, 1]"]
    assert scores["rhat"] == score_draws(client, DRAWS)["rhat"] == score_draws(client, list(DRAWS))["rhat"]
    one_chain = score_draws(client, {name: values[0] for name, values in POSTERIOR.items()})
    assert one_chain["ess_bulk"] == score_draws(client, DRAWS[:1])["ess_bulk"]


def test_a_dict_without_a_clear_chain_axis_is_refused(client):
    with pytest.raises(ValueError, match="draws: has 200 chains of 2 draws"):
        score_draws(client, {"theta": POSTERIOR["theta"][0]})
    with pytest.raises(ValueError, match=r"draws: 'theta' has \(4, 100\) chains and draws"):
        score_draws(client, POSTERIOR | {"theta": POSTERIOR["theta"][:, :100]})


def test_cmdstan_files_are_chains(client, tmp_path):
    paths = [tmp_path / f"output_{chain}.csv" for chain in range(4)]
    for path, draws, diverging in zip(paths, DRAWS, DIVERGING, strict=True):
        header = "# model = example_model\n#     save_warmup = false\nlp__,divergent__,mu,theta.1"
        rows = np.column_stack([-(draws[:, 0] ** 2), diverging, draws[:, :2]])
        np.savetxt(path, rows, fmt="%.17g", delimiter=",", header=header, comments="")
    scores = score_draws(client, [str(path) for path in paths])
    assert (scores["chain_count"], scores["divergences"]) == (4, 8)
    assert scores["rhat"] == pytest.approx(score_draws(client, DRAWS[..., :2])["rhat"])
    assert score_draws(client, client.store(paths)) == scores
