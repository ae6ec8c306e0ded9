"""One module for each screen. Those with a `MENU` are listed in the menu."""
