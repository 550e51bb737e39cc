"""ArviZ data and other named MCMC draws, as a table with one row per draw and Stan's sampler columns."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import Array, convert_to_numbers
from ._tables import Column, Table, build_table, list_columns

_SAMPLE_DIMS = ("chain", "draw")
# The server's sampler column for each of ArviZ's sample statistics.
_SAMPLER_COLUMNS = {
    "diverging": "divergent__",
    "reached_max_treedepth": "reached_max_treedepth__",
    "energy": "energy__",
    "lp": "lp__",
}


def is_arviz_data(value: Any) -> bool:
    """Reports whether value is an InferenceData, a DataTree, or an xarray object with chains and draws."""
    if hasattr(type(value), "groups") and isinstance(value, Mapping):
        return True
    return hasattr(type(value), "coords") and set(_SAMPLE_DIMS) <= {*value.coords, *value.dims}


def convert_draws(name: str, value: Any) -> Table:
    """Converts ArviZ data, or a mapping of parameter names to arrays of chains × draws × …"""
    posterior, sample_stats = value, {}
    if isinstance(value, Mapping) and isinstance(value.get("posterior"), Mapping):
        posterior, sample_stats = value["posterior"], value.get("sample_stats", {})
    elif not isinstance(value, Mapping):
        posterior = {value.name or name: value}
    parameters = _get_variables(posterior)
    if not parameters or any(isinstance(variable, Mapping) for variable in parameters.values()):
        raise ValueError(f"{name}: has no posterior group with variables; pass the group to score, such as idata.prior")
    statistics = _get_variables(sample_stats)
    parameters |= {column: statistics[key] for key, column in _SAMPLER_COLUMNS.items() if key in statistics}

    variables = {key: _convert_variable(f"{name}[{key!r}]", variable) for key, variable in parameters.items()}
    # A scalar parameter with one axis shows that no array has a chain axis.
    if any(values.ndim == 1 for values, _ in variables.values()):
        variables = {key: (values[None], coordinates) for key, (values, coordinates) in variables.items()}
    chain_count, draw_count = _get_sample_shape(name, {key: values for key, (values, _) in variables.items()})
    has_named_axes = all(coordinates is not None for _, coordinates in variables.values())
    if chain_count > draw_count and not has_named_axes:
        raise ValueError(
            f"{name}: has {chain_count} chains of {draw_count} draws; add the chain axis with array[None], "
            "or name the axes with arviz.from_dict if there really are more chains than draws"
        )
    columns: list[Column] = [("chain__", np.repeat(np.arange(chain_count), draw_count))]
    for key, (values, coordinates) in variables.items():
        columns += _flatten_variable(key, values, coordinates)
    return build_table(name, columns)


def convert_draws_frame(name: str, frame: Any) -> Table:
    """Converts a data frame, whose `chain` and `draw` columns or index levels are no parameters."""
    if set(_SAMPLE_DIMS) <= set(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(list(_SAMPLE_DIMS))
    columns = list_columns(frame)
    by_name = dict(columns)
    if not set(_SAMPLE_DIMS) <= set(by_name):
        table = build_table(name, columns)
        return Table(table.values, None) if table.has_default_names() else table
    chain, draw = (np.unique(np.asarray(by_name[dim]), return_inverse=True)[1] for dim in _SAMPLE_DIMS)
    if len(set(zip(chain.tolist(), draw.tolist(), strict=True))) < len(chain):
        raise ValueError(f"{name}: has several rows for one chain and draw; pass the ArviZ data, not a long table")
    table = build_table(name, [("chain__", chain), *(column for column in columns if column[0] not in _SAMPLE_DIMS)])
    return Table(table.values[np.lexsort((draw, chain))], table.column_names)


def _get_variables(group: Any) -> dict[str, Any]:
    return {str(key): variable for key, variable in (getattr(group, "data_vars", None) or group).items()}


def _convert_variable(name: str, variable: Any) -> tuple[Array, list[Any] | None]:
    """Returns the values, with chains and draws first, and the coordinates of the other axes if there are any."""
    if not hasattr(type(variable), "coords"):
        return np.atleast_1d(convert_to_numbers(name, variable)), None
    # arviz.extract stacks chains and draws into one dimension.
    if "sample" in variable.dims and "draw" in variable.coords:
        variable = variable.unstack("sample")
    if "draw" not in variable.dims:
        raise ValueError(f"{name}: has the dimensions {variable.dims}; name the sample dimensions 'chain' and 'draw'")
    if "chain" not in variable.dims:
        variable = variable.expand_dims("chain")
    variable = variable.transpose(*_SAMPLE_DIMS, ...)
    return convert_to_numbers(name, variable.values), [variable[dim].values for dim in variable.dims[2:]]


def _get_sample_shape(name: str, variables: Mapping[str, Array]) -> tuple[int, int]:
    first_key, first = next(iter(variables.items()))
    for key, values in variables.items():
        if values.shape[:2] != first.shape[:2]:
            raise ValueError(
                f"{name}: {key!r} has {values.shape[:2]} chains and draws, but {first_key!r} has {first.shape[:2]}; "
                "give every array the shape chains × draws × …"
            )
    chain_count, draw_count = first.shape[:2]
    return chain_count, draw_count


def _flatten_variable(key: str, values: Array, coordinates: list[Any] | None) -> Iterator[Column]:
    """Yields one column per scalar, named as in ArviZ's summaries: mu, theta[Choate], beta[0, 1]."""
    if values.ndim == 2:
        yield key, values.ravel()
        return
    axes = coordinates or [range(length) for length in values.shape[2:]]
    for index, labels in zip(np.ndindex(values.shape[2:]), itertools.product(*axes), strict=True):
        yield f"{key}[{', '.join(map(str, labels))}]", values[(..., *index)].ravel()
