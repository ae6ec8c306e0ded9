"""Pure rules: no screens, SQL, serial ports or files."""
