"""The keys of every screen. Each has a function key, which works while a text field has the letters."""

from textual.binding import Binding, BindingType

LEAK = Binding("l,f9", "app.leak", "Leak")
HELP = Binding("?,f1", "app.help", "Help")
GLARE = Binding("g,f2", "app.glare", "Glare")
QUIT = Binding("ctrl+c,ctrl+q", "app.quit", show=False)

ON_PAGES: list[BindingType] = [
    LEAK,
    Binding("j,f4", "app.punch", "Punch"),
    Binding("m,f10", "app.menu", "Menu"),
    HELP,
    GLARE,
    Binding("q", "app.quit", "Quit"),
    Binding("f5", "app.sync", "Sync"),
    QUIT,
]
