"""Who is calling: authenticators, and the description of an OAuth protected resource."""
