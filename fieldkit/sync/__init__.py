"""Packs of records, and the remotes (folders and S3 buckets) that they are synced through."""
