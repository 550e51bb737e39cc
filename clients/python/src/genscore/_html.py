"""The dashboard's view of a result, for files and notebooks."""

import html
import json
import subprocess
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from genscore_cli import MISSING_BINARY_MESSAGE, find_binary

from ._errors import Error
from ._transport import Transport, build_path

_RENDERER_ATTRIBUTE = "_render_html"
_Result = TypeVar("_Result", bound="HTMLView")


class HTMLView:
    """A base of Result. The renderer is no dataclass field, so comparisons, asdict and pickles do not include it."""

    def to_html(self) -> str:
        """Returns one HTML document with the verdict, the evidence and all scores. It works offline."""
        render: Callable[[], str] | None = vars(self).get(_RENDERER_ATTRIBUTE)
        if render is None:
            raise Error("this result has no HTML view, because it is a copy or a pending shard; score again")
        return render()

    def _repr_html_(self) -> str | None:
        """Returns None, which makes a notebook show text, if the view is unavailable."""
        try:
            document = self.to_html()
        except Error:
            return None
        # The sandbox separates the page's styles and scripts from the notebook's.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        source = html.escape(document)
        return f'<iframe title="genscore result" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'

    def __getstate__(self) -> dict[str, Any]:
        # A server's renderer holds the token.
        return {name: value for name, value in vars(self).items() if name != _RENDERER_ATTRIBUTE}


def attach_server_view(result: _Result, result_id: str, transport: Transport) -> _Result:
    if result_id:
        path = build_path("results", result_id, "html")
        vars(result)[_RENDERER_ATTRIBUTE] = lambda: transport.call("GET", path, retry=False, decode=bytes.decode)
    return result


def attach_local_view(result: _Result, reply: Mapping[str, Any], preview: Mapping[str, Any]) -> _Result:
    def render_html() -> str:
        binary = find_binary()
        if binary is None:
            raise Error(MISSING_BINARY_MESSAGE)
        # The reply's evidence may have gained names and thumbnails since the preview was built.
        data = json.dumps({"result": reply, "preview": {**preview, "evidence": reply.get("evidence")}})
        process = subprocess.run([binary, "render-html"], input=data.encode(), capture_output=True, check=False)
        if process.returncode != 0:
            raise Error(process.stderr.decode(errors="replace").strip())
        return process.stdout.decode()

    vars(result)[_RENDERER_ATTRIBUTE] = render_html
    return result
