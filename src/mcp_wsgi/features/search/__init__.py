"""Deferred tools: left out of the listing, found by a search, and called through two others."""
