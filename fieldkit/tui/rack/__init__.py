"""The rack screen, where one step at a time is worked, and the pages that open from it."""
