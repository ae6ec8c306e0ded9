"""The verifier: one HTML page, put together from assets/verifier/, that checks documents offline."""

import json
from base64 import b64encode
from hashlib import sha256
from string import Template
from types import NoneType
from typing import Any

from fieldkit import __version__, file_marks
from fieldkit.files import asset
from fieldkit.rules.model.record_schema import key_types
from fieldkit.rules.records.kinds import Kind
from fieldkit.writers.asbuilt import manifest

# In order: each uses those before it.
_SCRIPTS = "bytes signatures pdf zip records trust signoffs witnesses documents page"
_JSON_TYPES = {"null": NoneType, "boolean": bool, "number": int, "string": str, "array": list, "object": dict}


def page() -> bytes:
    """The page. One release always writes the same bytes, so two copies can be compared by their hash."""
    release = f'"use strict";\nconst RELEASE = {json.dumps(_release())};\n'
    script = "\n".join(("", release, *(_source(f"{name}.js") for name in _SCRIPTS.split())))
    style = "\n" + _source("page.css")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    html = Template(_source("page.html"))
    return file_marks.seal_html(
        html.substitute(policy=policy, style=style, script=script, version=__version__).encode()
    )


def _release() -> dict[str, Any]:
    """What the page takes from this release, so that the two cannot disagree about it."""
    kinds = {
        name: {
            "ofRack": kind.of_rack,
            "keys": [(key, _json_types(cls), required) for key, cls, required in key_types(name)],
        }
        for name, kind in Kind.known.items()
    }
    return {"kinds": kinds, "litter": manifest.LITTER.pattern}


def _json_types(cls: Any) -> list[str]:
    return [name for name, read_as in _JSON_TYPES.items() if issubclass(read_as, cls)]


def _source(name: str) -> str:
    # Read as text: a browser hashes line feeds, whatever line ends a Windows checkout has.
    return asset("verifier", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
