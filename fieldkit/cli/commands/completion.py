from typing import Literal

from fieldkit.cli import console
from fieldkit.cli.parser import parser


def command(shell: Literal["bash", "zsh", "fish", "powershell"], /) -> None:
    """Print a completion script. For bash: `eval "$(fieldkit completion bash)"`."""
    script = parser().generate_completion(prog_name="fieldkit", shell=shell)
    if shell == "powershell":  # it goes by the name as typed, and the kit's launcher is a .cmd file
        script = script.replace(
            "'fieldkit.exe'", r"'fieldkit.exe', 'fieldkit.cmd', '.\fieldkit', '.\fieldkit.cmd'"
        )
    console.emit({"script": script}, script)
