"""A form of the admin, as a browser has it.

A form is rendered, and read from two sides. The view's context gives the names and the types. The
HTML says what is on the page and what a browser would send back: a template may hide a field, add a
hidden input, or have no Save button.
"""
