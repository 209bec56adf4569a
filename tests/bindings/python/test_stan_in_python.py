"""Stan programs through the Python package."""

import numpy as np
import pytest

import jaunt
from stan_models import CACHE_DIRECTORY, DATA, requires_cmdstan, write_stan_model

pytestmark = requires_cmdstan


@pytest.fixture(autouse=True)
def stan_files(cli, monkeypatch):
    monkeypatch.setenv("JAUNT_CACHE", CACHE_DIRECTORY)
    write_stan_model(cli)


def test_data_from_arrays_a_file_and_a_run_file_give_equal_draws():
    arrays = {name: np.array(value) for name, value in DATA.items()}
    models = [jaunt.Compiled("model.stan", data=arrays), jaunt.Compiled("model.stan", data="data.json")]
    first, *others = [jaunt.sample(model, ess=1000) for model in [*models, "run.toml"]]
    for posterior in [*others, jaunt.load("run.h5")]:
        assert np.array_equal(posterior["noise"], first["noise"])
        assert np.array_equal(posterior["position"], first["position"])
    assert first.log_evidence is None
    assert np.array_equal(first["position"][:, 1, 0], first["position[2,1]"])
    assert first["position[2,1]"].mean() == pytest.approx(10, abs=0.3)


def test_arviz_coordinates_start_at_one():
    pytest.importorskip("arviz")
    posterior = jaunt.sample("run.toml", ess=500).to_arviz().posterior
    assert posterior["position"].sel(position_dim_0=2, position_dim_1=3).mean() == pytest.approx(12, abs=0.3)


def test_priors_are_rejected():
    with pytest.raises(jaunt.InputError, match="defines its own"):
        jaunt.sample(jaunt.Compiled("model.stan", data=DATA), {"rate": "exponential(1)"})
