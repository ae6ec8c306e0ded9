from typing import Literal

from fieldkit.cli import console
from fieldkit.cli.parser import parser


def command(shell: Literal["bash", "zsh", "fish", "powershell"], /) -> None:
    """Print a completion script. For bash: `eval "$(fieldkit completion bash)"`."""
    script = parser().generate_completion(prog_name="fieldkit", shell=shell)
    console.emit({"script": script}, script)
