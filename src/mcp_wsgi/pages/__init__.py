"""The pages that a site's users see, apart from any framework: their text, style and decisions.

Django's and Flask's views only say who is signed in, and send what these modules return.
"""
