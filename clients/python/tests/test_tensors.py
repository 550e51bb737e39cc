import numpy as np
import pytest
from conftest import get_dataset_id, import_optional

import genscore

torch = import_optional("torch")
# PyTorch warns when a prototype or deprecated kind of tensor is created.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning")

VALUES = np.arange(12, dtype="f4").reshape(3, 4)

CONVERTIBLE = {
    "requires_grad": lambda x: x.requires_grad_() * 1,
    "parameter": torch.nn.Parameter,
    "transposed": lambda x: x.T.contiguous().T,
    "float16": lambda x: x.half(),
    "bfloat16": lambda x: x.bfloat16(),
    "float8": lambda x: x.to(torch.float8_e4m3fn),
    "uint16": lambda x: x.to(torch.uint16),
    "sparse_coo": lambda x: x.to_sparse(),
    "sparse_csr": lambda x: x.to_sparse_csr(),
    "sparse_bfloat16": lambda x: x.bfloat16().to_sparse_csr(),
    "sparse_float8": lambda x: x.to_sparse().to(torch.float8_e4m3fn),
    "quantized": lambda x: torch.quantize_per_tensor(x, 0.5, 3, torch.quint8),
    "negated_view": lambda x: torch.complex(x, -x).conj().imag,
    "nested": lambda x: torch.nested.nested_tensor(list(x)),
    "nested_jagged": lambda x: torch.nested.nested_tensor(list(x), layout=torch.jagged),
    "list_of_rows": lambda x: list(x.requires_grad_()),
    "list_of_mixed_rows": lambda x: [x[0].tolist(), x[1].bfloat16(), x[2].requires_grad_()],
    "lists_of_scalars": lambda x: [list(row) for row in x.requires_grad_()],
    "batches": lambda x: x.requires_grad_().split(2),
}

UNCONVERTIBLE = {
    "meta": (lambda x: x.to("meta"), "meta device"),
    "conjugate_view": (lambda x: torch.complex(x, x).conj(), "complex"),
    "complex32": (lambda x: torch.complex(x.half(), x.half()), "complex32"),
    "packed_bits": (lambda x: x.to(torch.uint8).view(torch.bits8), "bits8"),
    "ragged_nested": (lambda x: torch.nested.nested_tensor([x[0], x[1, :2]]), "item 1 has shape"),
    "masked": (lambda x: torch.masked.masked_tensor(x, x > 0), "plain tensor"),
    "uninitialized": (lambda x: torch.nn.UninitializedParameter(), "plain tensor"),
}


@pytest.mark.parametrize("kind", CONVERTIBLE)
def test_tensor_values_arrive_intact(client, kind):
    assert get_dataset_id(client, CONVERTIBLE[kind](torch.tensor(VALUES))) == get_dataset_id(client, VALUES)


@pytest.mark.parametrize("kind", UNCONVERTIBLE)
def test_other_tensors_get_an_error_that_names_the_input(client, kind):
    create_tensor, cause = UNCONVERTIBLE[kind]
    with pytest.raises((TypeError, ValueError, genscore.ServerError), match=f"(?s)^real: .*{cause}"):
        client.score(create_tensor(torch.tensor(VALUES)), VALUES)


def test_scalar_tensors_as_options_and_logged_values(client):
    assert client.score(VALUES, VALUES, "precision_recall", k=torch.tensor(2))["precision_recall.k"] == 2
    with client.run("tensors", VALUES, "frechet") as run:
        run.log(torch.tensor(7), VALUES, logged={"loss": torch.tensor([1.5], requires_grad=True).bfloat16()})
        with pytest.raises(ValueError, match=r"logged\['loss'\]: has shape \(2,\)"):
            run.log(8, VALUES, logged={"loss": torch.ones(2)})
    assert [(point["step"], point["logged"]) for point in run.points()] == [(7, {"loss": 1.5})]
