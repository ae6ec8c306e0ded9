"""Files that ship with fieldkit. Read them through fieldkit.files.asset."""
