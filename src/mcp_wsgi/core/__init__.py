"""What every feature shares: the caller, the request, running one call, and listing."""
