"""What a user can do. The app and the commands reach the store only through this package."""
