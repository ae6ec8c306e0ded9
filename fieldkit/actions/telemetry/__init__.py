"""Reading BMCs: logins, pinned certificates, a whole rack at once, and the watch during power-up."""
