"""What a server can offer, one feature to a file or folder.

A feature adds its entries to the engine's method table when it is first used. Until then it is not
advertised, and not even imported.
"""
