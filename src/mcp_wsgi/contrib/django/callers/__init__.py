"""Who is calling: Django's users as identities, their tokens and tenants, and a task's caller."""
