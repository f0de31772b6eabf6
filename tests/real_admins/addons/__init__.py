"""A model for each of the common add-ons, set up as its own manual says."""
