"""Flags that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Force = Annotated[bool, Parameter(help="Replace the file although it is not as fieldkit wrote it.")]
Code = Annotated[str, Parameter(allow_leading_hyphen=True)]  # `-` is standard input
