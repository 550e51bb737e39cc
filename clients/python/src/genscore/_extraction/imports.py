"""Import of a package's submodules without the cost of its __init__."""

import importlib.util
import sys
from typing import Any


def defer_package_init(name: str) -> None:
    """Registers a package whose __init__ runs only when one of its attributes is first read.

    importlib.util.LazyLoader is unsuitable: importing a submodule reads __path__, which makes it run __init__.
    """
    if name in sys.modules or (spec := importlib.util.find_spec(name)) is None:
        return
    package = importlib.util.module_from_spec(spec)

    def load_attribute(attribute: str) -> Any:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_attribute
    sys.modules[name] = package
