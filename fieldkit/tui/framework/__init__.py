"""What the app adds to Textual."""
