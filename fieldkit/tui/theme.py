"""The two themes. Everything is drawn in these few colours, so glare can swap them all."""

from textual.theme import Theme


def _theme(name: str, *, dark: bool, page: str, ink: str, surface: str, panel: str, **tones: str) -> Theme:
    return Theme(
        name,
        primary=tones["accent"],
        accent=tones["accent"],
        success=tones["good"],
        warning=tones["warn"],
        error=tones["fail"],
        foreground=ink,
        background=page,
        surface=surface,
        panel=panel,
        dark=dark,
        text_alpha=1,
        variables={"pass": tones.pop("good"), **tones},
    )


DARK = _theme(
    "fieldkit",
    dark=True,
    page="#0e131a",
    ink="#e8edf3",
    surface="#18202b",
    panel="#27344a",
    accent="#7ab8ff",
    good="#5fd994",
    fail="#ff7373",
    warn="#ffc65c",
    live="#5cdbe6",
    muted="#93a1b3",
    line="#3b4859",
)
GLARE = _theme(
    "fieldkit-glare",
    dark=False,
    page="#ffffff",
    ink="#000000",
    surface="#ededed",
    panel="#cfdcf0",
    accent="#00318f",
    good="#005a1e",
    fail="#a80000",
    warn="#6e3d00",
    live="#004d5c",
    muted="#333333",
    line="#8c8c8c",
)

# Each role's ANSI number on a console of sixteen colours, in DARK and in GLARE. The nearest colours would
# lose the cursor's row. Dark yellow (3) is left out, because PowerShell's window shows it as white.
_NUMBERS = {
    "background": (0, 15),
    "surface": (0, 15),
    "panel": (4, 7),
    "foreground": (15, 0),
    "muted": (7, 0),
    "line": (8, 8),
    "accent": (14, 4),
    "live": (14, 4),
    "pass": (10, 2),
    "fail": (9, 1),
    "warn": (11, 5),
}
SIXTEEN: dict[str, int] = {
    theme.variables.get(role) or getattr(theme, role): number
    for role, numbers in _NUMBERS.items()
    for theme, number in zip((DARK, GLARE), numbers, strict=True)
}
