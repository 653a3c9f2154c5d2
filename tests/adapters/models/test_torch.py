import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss, r2_score

import permview
from tests import naive

torch = pytest.importorskip("torch")


@pytest.fixture
def images():
    torch.manual_seed(0)
    layers = [
        torch.nn.Flatten(),
        torch.nn.Linear(12, 8),
        torch.nn.BatchNorm1d(8),
        torch.nn.Dropout(),
    ]
    net = torch.nn.Sequential(*layers, torch.nn.Tanh(), torch.nn.Linear(8, 3))
    X = 4 * torch.randn(60, 3, 2, 2)
    with torch.no_grad():
        y = net.eval()(X).argmax(axis=1)
    return net, X, y


def outputs(net, table):
    with torch.no_grad():
        return net(torch.from_numpy(table).reshape(-1, 3, 2, 2))


def test_channels_equal_a_naive_loop(images):
    net, X, y = images
    result = permview.importance(net, X, y, scoring=["accuracy", "neg_log_loss"], n_repeats=3)
    hits = naive.importances(lambda t: accuracy_score(y, outputs(net, t).argmax(1)), X.numpy(), 3)
    loss = naive.importances(lambda t: -log_loss(y, outputs(net, t).softmax(1)), X.numpy(), 3)
    np.testing.assert_allclose(result.importances, hits, atol=1e-12)
    np.testing.assert_allclose(result["neg_log_loss"].importances, loss, atol=1e-5)


def test_a_mask_and_a_chosen_output_give_each_rows_change(images):
    net, X, _ = images
    mask, flat = torch.tensor([[[[0, 0], [1, 2]]]]), X.numpy().reshape(60, 12)
    options = {"scoring": "prediction", "target": 2, "per_row": True, "n_repeats": 1}
    result = permview.importance(net, X, groups=mask, **options)
    [rows] = naive.donors(60, 1)
    for group in range(3):
        cells = np.flatnonzero(mask.expand(1, 3, 2, 2) == group)
        change = outputs(net, flat) - outputs(net, naive.shuffled(flat, cells, rows))
        np.testing.assert_allclose(result.per_row[str(group)], change[:, 2], atol=1e-5)


@pytest.mark.parametrize(
    "run", [permview.importance, lambda *given: list(permview.stream(*given))[-1]]
)
def test_a_module_runs_without_gradients_and_keeps_its_mode(images, run):
    net, X, y = images
    expected = permview.importance(net, X, y)
    net.train()
    net[2].eval()
    tracked = []
    net.register_forward_hook(lambda *_: tracked.append(torch.is_grad_enabled()))
    np.testing.assert_array_equal(run(net, X.requires_grad_(), y).importances, expected.importances)
    assert [layer.training for layer in net] == [True, True, False, True, True, True]
    assert set(tracked) == {False}


def test_a_regression_module_takes_a_float64_array():
    torch.manual_seed(0)
    net, X = torch.nn.Linear(3, 1), np.random.default_rng(0).normal(size=(50, 3))

    def predict(table):
        return net(torch.from_numpy(table).float()).detach().numpy()[:, 0]

    y = predict(X) + 0.1
    expected = naive.importances(lambda table: r2_score(y, predict(table)), X, 2)
    result = permview.importance(net, X, y, n_repeats=2)
    np.testing.assert_allclose(result.importances, expected, atol=1e-5)
